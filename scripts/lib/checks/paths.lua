-- Routes that do not arrive.

---@param case Case
local function run(case)
  for direction, way in pairs(case.options.ways) do
    if way.outcome ~= "arrives" then
      local is_whole_switch = way.last.number == 0
      case:add(way.outcome, {
        port = not is_whole_switch and way.last or nil,
        node = is_whole_switch and way.last.node or nil,
        part = "to " .. way.to.guid,
        message = way.why,
        fields = { direction = direction },
      })
    end
  end
end

---@type Check
return {
  kinds = {
    ["dead-end"] = {
      severity = "critical",
      rank = 30,
      advice = "If a link has just gone down, wait for the subnet manager; otherwise check that one is running.",
    },
    loop = {
      severity = "critical",
      rank = 31,
      advice = "Have the subnet manager route the fabric again, and read its log.",
    },
  },
  run = run,
}
