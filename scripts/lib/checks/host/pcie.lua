-- A PCIe link on an adapter's path that runs below what its ends allow, and too slowly for the port.
local pcie = require "ibtally.measure.pcie"

---@param case Case
local function run(case)
  for link, adapter in assert(case.after.sweep):rows("adapter") do
    local shortfall = pcie.shortfall(link, adapter)
    local slot_gbps = pcie.slot_limit(link, adapter)
    if shortfall then
      local advice = shortfall.address and "The adapter is not at fault: check the riser or the PCIe switch above it."
      case:add("slow-pcie", { link = link, facts = shortfall, advice = advice })
    elseif slot_gbps then
      local note = "%s: the adapter and its slot allow %.0f of its %g Gb/s. That is no fault."
      table.insert(case.notes, note:format(link.name, slot_gbps, link.gbps))
    end
  end
end

---@param facts PcieShortfall
---@return string message
local function describe(facts)
  local which = facts.address and "the PCIe link above it at " .. facts.address or "its PCIe link"
  local message = "%s runs at %g GT/s x%d (%.0f Gb/s), too slowly for %g Gb/s; both its ends can do %g GT/s x%d"
  return message:format(which, facts.speed, facts.width, facts.gbps, facts.port_gbps,
    facts.best_speed, facts.best_width)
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
