-- Modules that are outside their limits.
local cabling = require "ibtally.common.cabling"
local optics = require "ibtally.measure.optics"
local subjects = require "ibtally.common.subjects"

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

---Chooses the ports whose modules are judged: all, if that is asked for or costs nothing, and otherwise those that
---a watch has found fault with and those whose turn it is.
---@param case Case
---@return Port[]
local function chosen_ports(case)
  if case.rules.optics or not fabric.traits().live or case.after.sweep:having("phy_module") > 0 then
    return case.after.ports
  end
  local ports = {}
  local remembered = case.options.remembered
  for _, key in ipairs(remembered and remembered.parts and remembered.parts:cables_with("module-alarm") or {}) do
    local port = case.after.fabric:find(key)
    for _, one in ipairs { port, port and port.peer } do
      table.insert(ports, one)
    end
  end
  -- These come last, so that a module with two ports keeps its fault at the one that has it.
  for _, port in ipairs(case.options.modules_due or {}) do
    table.insert(ports, port)
  end
  return ports
end

---Tells whether one module alone shows something, so that the far one is worth reading too.
---@param case Case
---@param port Port
---@return boolean
local function stands_out(case, port)
  local module = case:values("phy_module", port)
  return optics.is_absurd(port, module) or #optics.examine({ port }, { module }, case.rules) > 0
end

---@param case Case
local function run(case)
  -- Modules are read as they are now, which says nothing about a step of a history.
  if not case.rules.phy or not case.after.sweep or case.is_step then
    return
  end
  local ports = {}
  for _, port in ipairs(chosen_ports(case)) do
    ports[#ports + 1] = (port.peer or not case.rules.optics) and port or nil -- the memory wants to know of empty cages
  end
  case:ask("phy_module", ports)
  if case.rules.optics and #ports > 0 and not has_any_module(case, ports) then
    case:doubt { kind = "no-phy", message = "no port gave its module's data, so the optics were not checked" }
    return
  end

  local odd, far_ends = {}, {}
  for _, port in ipairs(ports) do
    if port.peer and stands_out(case, port) then
      table.insert(odd, port)
      table.insert(far_ends, port.peer)
    end
  end
  case:ask("phy_module", far_ends)
  local alarmed = {}
  for _, link in ipairs(cabling.links(odd)) do
    judge_modules(case, link, alarmed)
  end
end

---@param case Case
---@param finding Finding
---@return boolean
local function judged(case, finding)
  local port = case.rules.phy and subjects.find(finding.subject, case.after.fabric)
  return port and case:has_read(finding.subject) and has_any_module(case, { port }) or false
end

---@param rules Rules
local function validate(rules)
  if rules.module_seconds < 1 then
    out.reject("module_seconds must be at least 1: to read no modules, set phy = false")
  elseif rules.phy_turns < 1 or rules.phy_turns % 1 ~= 0 then
    out.reject("phy_turns must be a whole number from 1, which reads every counter in every round")
  end
end

---@return string message
---@return string evidence the suspects follow
local function describe_alarm()
  return "a module is outside its limits", "The link's errors, if any, are within their limits."
end

---@type Check
return {
  uses = { "phy_uptime" }, -- it shows which nodes have modules to give
  settings = {
    phy = true,
    optics = false,
    module_seconds = 3600, -- a watch reads each module once in this time
    phy_turns = 10, -- and a quiet node's PHY counters once in this many rounds
    dim_lane_db = 2, -- a lane this far below the best one explains errors
    dark_lane_db = 3, -- and this far below, it is a fault without any
    module_celsius = 70,
  },
  kinds = {
    ["module-alarm"] = {
      severity = "minor",
      rank = 147,
      advice = "Reseat the module; if that stays so, replace it.",
      describe = describe_alarm,
      cable = true,
      by_a_part = true,
      present = true,
    },
  },
  validate = validate,
  run = run,
  judged = judged,
}
