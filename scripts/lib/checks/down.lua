-- A port that somebody asks about by name, and that is down.
local codes = require "ibtally.measure.codes"

---@param case Case
---@param port Port
local function add_down(case, port)
  local message, advice = "the port is down", nil
  local status = case:values("phy_link", port).link_status
  if status and status ~= 0 then
    local reason
    reason, advice = codes.status(status)
    message = message .. ": " .. reason
  end
  case:add("port-down", { port = port, message = message, evidence = message .. ".", advice = advice })
end

---@param case Case
local function run(case)
  case:ask("phy_link", case.after.ports)
  for _, port in ipairs(case.after.ports) do
    if port.state == "Down" then
      add_down(case, port)
    elseif not port.peer then
      case:doubt { kind = "unreachable", port = port, message = "the far end of the cable is not known" }
    end
  end
end

---@type Check
return {
  kinds = {
    ["port-down"] = {
      severity = "major",
      rank = 72,
      advice = "Check that the cable is seated, and that its far end has power.",
    },
  },
  run = run,
}
