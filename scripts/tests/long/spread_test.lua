-- Fabrics whose totals, reboots and bit error rates follow the real spread.
local FABRICS = tonumber(os.getenv("IBTALLY_SCENARIOS")) or 100
local LARGE = os.getenv("IBTALLY_SCENARIOS") ~= nil

local passed = 0
for seed = 1, FABRICS do
  test.case("a healthy fabric has no major finding: " .. seed, function()
    math.randomseed(seed)
    sim.seed { value = seed }
    local rates = { "4xEDR", "4xHDR", "4xNDR" }
    sim.fat_tree {
      leaves = math.random(4, 8),
      spines = math.random(2, 4),
      hosts = math.random(4, 8),
      spare = math.random(0, 2),
      rate = rates[math.random(#rates)],
    }
    sim.model { fec = math.random() < 0.4 }
    sim.traffic { load = 0.1 + 0.6 * math.random(), age = math.floor(17520 ^ math.random()) .. "h" }
    clock.sleep(math.random(3600))
    local result = test.run("health", { "--fail-on", "major" })
    assert(result.status ~= 1, result.output)
    if result.status == 0 and #result.findings == 0 then
      passed = passed + 1
    elseif LARGE then
      print(seed, result.output, result.errors)
    end
  end)
end

test.case("at least 99 in 100 healthy fabrics pass", function()
  print(("%d of %d healthy fabrics gave status 0"):format(passed, FABRICS))
  assert(passed >= 0.99 * FABRICS)
end)

-- Gives the cables that are above NVIDIA's levels for NDR optics, by the rates of a further year.
local function truly_bad(ports)
  local before = phy.sweep(ports)
  clock.sleep("365d")
  local bad = {}
  for port, rise in phy.sweep(ports):since(before):each() do
    local bits = rise.phy_received_bits
    if rise.phy_corrected_bits / bits > 1e-5 or rise.phy_effective_errors / bits > 1e-11 then
      bad[port.link.node.guid .. "/" .. port.link.number] = true
    end
  end
  return bad
end

for seed = 1, LARGE and 3 or 1 do
  test.case("health names every link above NVIDIA's levels and no other, and a watch adds none: " .. seed, function()
    sim.seed { value = seed }
    sim.fat_tree { pods = LARGE and 10 or 3, leaves = 10, spines = 10, hosts = 10, rate = "4xNDR" }
    sim.phy { worst_links = true }
    sim.traffic { age = "60d" }
    local named = {}
    for _, finding in ipairs(test.run("health").findings) do
      named[finding.key:match(" (.*)")] = true
    end
    for _, record in ipairs(test.run("watch", { "--every", LARGE and "30s" or "10m", "--count",
      LARGE and "121" or "7" }).records) do
      assert(record.type ~= "fault" or named[record.key:match(" (.*)")], record.message)
    end
    assert(next(named), "the spread has no bad link")
    test.equal(named, truly_bad(fabric.discover():ports { linked = true }))
  end)
end
