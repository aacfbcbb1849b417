-- Compares the subnet managers with the `expected_manager` lines of health.conf.
local managers = require "ibtally.measure.managers"
local subjects = require "ibtally.common.subjects"

local expected = {}

---Gives a name as it is compared. A GUID may be written without its leading zeros.
---@param name string
---@return string
local function plain(name)
  return (name:lower():gsub("^0x0*", "0x"))
end

---@param manager Manager
---@param line string
---@return boolean
local function is_named(manager, line)
  local node = manager.node or {}
  for _, name in pairs { manager.guid, node.guid, node.name, node.short_name, node.host } do
    if plain(name) == plain(line) then
      return true
    end
  end
  return false
end

---@param case Case
---@param manager Manager
local function add_unexpected(case, manager)
  case:add("unexpected-manager", {
    subject = subjects.subnet(),
    part = manager.guid,
    message = ("an unexpected subnet manager runs on %s"):format(manager.label),
    evidence = ("health.conf does not expect %s, whose state is %s."):format(managers.names { manager }, manager.state),
    facts = { managers = { manager.guid } },
  })
end

---@param case Case
---@param line string
local function add_missing(case, line)
  case:add("missing-manager", {
    subject = subjects.subnet(),
    part = line,
    message = ("no subnet manager is active on %s"):format(line),
    evidence = ("health.conf expects a subnet manager on %s, and none is active there."):format(line),
  })
end

---@param case Case
---@param now Managers
function expected.judge(case, now)
  local lines = case.rules.expected_manager
  local is_expected = {}
  for _, line in ipairs(lines) do
    local is_there = false
    for _, manager in ipairs(now.all) do
      if is_named(manager, line) then
        is_expected[manager] = true
        is_there = is_there or manager.state ~= "inactive"
      end
    end
    -- A scope may use a saved topology, which does not say where the standbys are.
    if not is_there and not case.after.scope then
      add_missing(case, line)
    end
  end

  for _, manager in ipairs(now.all) do
    if #lines > 0 and not is_expected[manager] and manager.state ~= "unknown" then
      add_unexpected(case, manager)
    end
  end
end

return expected
