-- Modules that are outside their limits.
local cabling = require "ibtally.common.cabling"
local optics = require "ibtally.measure.optics"

---@param case Case
---@param link Port
---@param alarmed table<string, boolean> what has been said of each module; changed in place
local function judge_modules(case, link, alarmed)
  local ends, modules = { link, link.peer }, {}
  for i, port in ipairs(ends) do
    modules[i] = case:values("phy_module", port)
    if optics.is_absurd(port, modules[i]) then
      local message = "the module gave impossible values, so it is not judged"
      case:doubt { kind = "impossible", port = port, message = message }
    end
  end

  local is_new = false
  for _, suspect in ipairs(optics.examine(ends, modules, case.rules)) do
    local at = suspect.label == link.label and 1 or 2
    local serial = suspect.part == "hot-module" and modules[at].module_serial
    local key = ("%s %s %s"):format(ends[at].node.guid, serial or ends[at].number, suspect.part)
    if suspect.alarm and not alarmed[key] then
      alarmed[key] = true
      is_new = true
    end
  end
  if is_new and not case:find(link, "bit_errors") then
    case:add("module-alarm", { port = link })
  end
end

---@param case Case
---@param ports Port[]
---@return boolean
local function has_any_module(case, ports)
  for _, port in ipairs(ports) do
    if case:values("phy_module", port).module_medium then
      return true
    end
  end
  return false
end

---@param case Case
local function run_optics(case)
  local links = cabling.links(case.after.ports)
  local ends = {}
  for _, link in ipairs(links) do
    table.insert(ends, link)
    table.insert(ends, link.peer)
  end
  case:ask("phy_module", ends)
  if #links > 0 and not has_any_module(case, ends) then
    case:doubt { kind = "no-phy", message = "no port gave its module's data, so the optics were not checked" }
    return
  end
  local alarmed = {}
  for _, link in ipairs(links) do
    judge_modules(case, link, alarmed)
  end
end

---@param case Case
local function run(case)
  -- Modules are read as they are now, which says nothing about a step of a history.
  if case.rules.phy and case.rules.optics and case.after.sweep and not case.is_step then
    run_optics(case)
  end
end

---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  return case.rules.phy and case.rules.optics and case:has_read(finding.subject)
end

---@return string message
---@return string evidence the suspects follow
local function describe_alarm()
  return "a module is outside its limits", "The link has no errors yet."
end

---@type Check
return {
  uses = { "phy_uptime" }, -- it shows which nodes have modules to give
  settings = {
    phy = true,
    optics = false,
    dim_lane_db = 2,
    module_celsius = 70,
  },
  kinds = {
    ["module-alarm"] = {
      severity = "minor",
      rank = 147,
      advice = "Reseat the module; if that stays so, replace it.",
      describe = describe_alarm,
      cable = true,
      present = true,
    },
  },
  run = run,
  judged = judged,
}
