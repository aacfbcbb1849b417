-- An adapter whose PCIe link runs below what it can do, and too slowly for its port.
local pcie = require "ibtally.measure.pcie"

---@param case Case
local function run(case)
  for link, adapter in assert(case.after.sweep):rows("adapter") do
    local shortfall = pcie.shortfall(link, adapter)
    if shortfall then
      case:add("slow-pcie", { link = link, facts = shortfall })
    end
  end
end

---@param facts PcieShortfall
---@return string message
local function describe(facts)
  local message = "its PCIe link runs at %g GT/s x%d (%.0f Gb/s), too slowly for %g Gb/s; "
    .. "the adapter can do %g GT/s x%d"
  return message:format(facts.speed, facts.width, facts.gbps, facts.port_gbps, facts.best_speed, facts.best_width)
end

---@type Check
return {
  uses = { "adapter" },
  kinds = {
    ["slow-pcie"] = {
      severity = "major",
      rank = 121,
      advice = "Reseat the adapter, and check its slot.",
      describe = describe,
    },
  },
  run = run,
}
