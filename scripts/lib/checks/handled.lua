-- Notices that somebody has worked on a cable: a module has another serial number, or a bad one was reseated.
-- What that work has caused, and what the old module did, are no findings.
local cabling = require "ibtally.common.cabling"
local codes = require "ibtally.measure.codes"
local subjects = require "ibtally.common.subjects"

-- A module that is "pulled" again this soon may be coming loose by itself.
local SHORTEST_BETWEEN_RESEATS = 25 * 3600

---Lists the cables that have gone down or come up in the window.
---@param case Case
---@return table<Port, boolean> by the `link` end
local function relinked(case)
  local links = {}
  if not case.delta or case.delta:having("errors") == 0 then
    return links
  end
  for port, sample in case.delta:each { "LinkDownedCounter" } do
    if port.peer and sample:at_least("LinkDownedCounter") > 0 then
      links[port.link] = true
    end
  end
  for _, link in ipairs(case.before.fabric ~= case.after.fabric and cabling.links(case.after.ports) or {}) do
    local earlier = case.before.fabric:find(link)
    links[link] = links[link] or earlier and not earlier.peer or nil
  end
  return links
end

---@param case Case
---@param link Port
---@return ModuleChange[]
local function changes_at(case, link)
  local changes = {}
  for _, port in ipairs { link, link.peer } do
    local serial = case:values("phy_module", port).module_serial
    local last = serial and case.options.remembered.parts:last_stay(cabling.key(port))
    if last and last.serial ~= serial then
      table.insert(changes, { port = cabling.key(port), label = port.label, old = last.serial, new = serial })
    end
  end
  return changes
end

---Lists the cables with an open fault that a reseat is meant to mend. One that flaps may go down by itself.
---@param case Case
---@return table<string, boolean>
local function awaiting_work(case)
  local awaits = {}
  for _, fault in ipairs(case.options.open or {}) do
    local kind, cable = case:kind_of(fault.seen --[[@as Finding]]), fault.seen.subject.key
    if kind.by_a_part then
      awaits[cable] = not kind.comes_and_goes and awaits[cable] ~= false
    end
  end
  return awaits
end

---@param case Case
---@param port Port
---@return boolean
local function was_pulled(case, port)
  case:ask("phy_link", { port, port.peer })
  for _, one in ipairs { port, port.peer } do
    if case:values("phy_link", one).link_down_reason == codes.PULLED then
      return true
    end
  end
  return false
end

---@param case Case
---@param link Port
---@return boolean
local function was_reseated(case, link)
  local repairs = case.options.remembered.parts:repairs_of(cabling.key(link))
  local last = repairs[#repairs]
  local is_too_soon = last and last.action == "reseated" and case.after.time - last.time < SHORTEST_BETWEEN_RESEATS
  return not is_too_soon and was_pulled(case, link)
end

---@param case Case
---@param is_relinked table<Port, boolean>
---@return Port[]
local function ends_to_read(case, is_relinked)
  local ports = {}
  local function add(port)
    table.insert(ports, port)
    ports[#ports + 1] = port.peer
  end
  for link in pairs(is_relinked) do
    add(link)
  end
  for _, finding in ipairs(case.findings) do
    if finding.port and case:kind_of(finding).cable then
      add(finding.port)
    end
  end
  return ports
end

---@param case Case
---@param finding Finding
---@param repair Repair
---@param is_in_window boolean
---@return boolean
local function is_explained_by(case, finding, repair, is_in_window)
  local kind = case:kind_of(finding)
  if not kind.by_a_part or kind.bottleneck then
    return false
  elseif repair.action == "reseated" then
    return kind.comes_and_goes == true and (finding.value or 1) <= 1
  end
  local is_of_old_module = finding.in_record or kind.shows_after ~= nil
  return is_of_old_module or is_in_window and not kind.present
end

---@param case Case
---@param is_relinked table<string, boolean> by cable
---@param awaits table<string, boolean> likewise
local function withdraw_explained(case, is_relinked, awaits)
  local explained = {}
  for _, finding in ipairs(case.findings) do
    local cable = finding.subject.key
    local repair = case.repairs[cable]
    if repair and is_explained_by(case, finding, repair, is_relinked[cable] == true) then
      table.insert(explained, finding)
    elseif case:kind_of(finding).unplugged and finding.port and awaits[cable] then
      finding.facts.is_in_repair = was_pulled(case, finding.port) or nil
    end
  end
  case:withdraw(explained)
end

---@param case Case
local function run(case)
  local remembered = case.options.remembered
  if not (remembered and remembered.parts) or not case.rules.phy or not case.after.sweep or case.is_step then
    return
  end
  local is_relinked, awaits, by_cable = relinked(case), awaiting_work(case), {}
  case:ask("phy_module", ends_to_read(case, is_relinked))

  for _, link in ipairs(cabling.links(case:asked("phy_module"))) do
    local changes = changes_at(case, link)
    local may_be_reseated = is_relinked[link] and awaits[cabling.key(link)]
    local action = #changes > 0 and "replaced" or may_be_reseated and was_reseated(case, link) and "reseated"
    if action then
      local repair = remembered.parts:new_repair(subjects.cable(link), action, changes)
      case.repairs[repair.cable] = repair
      by_cable[repair.cable] = is_relinked[link]
    end
  end
  withdraw_explained(case, by_cable, awaits)
end

---@type Check
return { run = run }
