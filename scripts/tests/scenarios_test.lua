-- health against seeded scenarios: each busy, aged fabric once clean, and once with one to five faults of mixed kinds.
local SCENARIOS = tonumber(os.getenv("IBTALLY_SCENARIOS")) or 200

local function build(seed)
  math.randomseed(seed)
  local shape = { leaves = math.random(6, 8), spines = math.random(2, 4), hosts = math.random(4, 8), spare = 1,
    rate = ({ "4xEDR", "4xHDR", "4xNDR" })[math.random(3)] }
  sim.seed { value = seed }
  sim.fat_tree(shape)
  sim.model { fec = seed % 3 == 0 }
  sim.model { node = "spine02", error_bits = 32, all_ports = false, fec = false }
  sim.model { node = "gpu002", error_bits = 32, xmit_wait = false, fec = false }
  sim.traffic { load = 0.2 + 0.6 * math.random(), age = math.random(20, 200) .. "d" }
  sim.mads { latency = "200us", loss = 0.001 }
  return shape
end

-- Each fault gets a leaf of its own, and gives the finding that it should cause.
local function faults(shape, leaf_number)
  local leaf, slot = ("leaf%02d"):format(leaf_number), math.random(shape.hosts - 1)
  local function host_at(n) return ("gpu%03d"):format((leaf_number - 1) * shape.hosts + n) end
  local host, neighbour = host_at(slot), host_at(slot + 1)
  local number = math.random(2) == 1 and slot or shape.hosts + math.random(shape.spines)
  local port, during = leaf .. "/" .. number, 1 + 3 * math.random()
  local function on_cable(kind, at) return { kind = kind, node = leaf, port = at } end
  return {
    function()
      local receiver = math.random(3) == 1 and number == slot and host or port
      sim.bad_cable { port = receiver, ber = 10 ^ (-8 - 1.5 * math.random()) }
      return on_cable("bad-cable", number)
    end,
    function() sim.flap { port = port, every = 0.5 + 2 * math.random() } return on_cable("link-flap", number) end,
    function() sim.reboot { node = host, at = during } return on_cable("host-reboot", slot) end,
    function()
      sim.degrade { port = port, rate = ({ "1xEDR", "2xEDR", "4xFDR", "4xSDR" })[math.random(4)] }
      return on_cable("slow-link", number)
    end,
    function() sim.congest { port = host, senders = math.random(3, 8) } return on_cable("congestion", slot) end,
    function() sim.wrong_partition { port = host } return on_cable("partition-mismatch", slot) end,
    function() sim.stuck_in_initialize { port = host } return on_cable("stuck-in-initialize", slot) end,
    function()
      sim.set_guid { node = host, like = neighbour }
      return { kind = "duplicate-guid", names = { host, neighbour } }
    end,
    function()
      sim.set_lid { port = host, like = neighbour }
      return { kind = "duplicate-lid", names = { host, neighbour } }
    end,
    function() sim.silence { node = host } return on_cable("silent-node", slot) end,
    function() sim.silence { node = leaf } return { kind = "silent-node", node = leaf } end,
    function() sim.power_off { node = leaf, at = during } return { kind = "missing-switch", node = leaf } end,
    function() sim.power_off { node = host, at = during } return on_cable("missing-node", slot) end,
    function()
      sim.model { node = leaf, error_bits = 32 }
      sim.set_counters { port = port, counters = { PortRcvErrors = 65535 } }
      return on_cable("blind-spot", number)
    end,
  }
end

local function matches(finding, planted)
  if finding.kind ~= planted.kind then return false end
  if planted.names then
    return finding.evidence:find(planted.names[1], 1, true) and finding.evidence:find(planted.names[2], 1, true)
  end
  return finding.node == planted.node and finding.port == planted.port
    or finding.peer_node == planted.node and finding.peer_port == planted.port
end

local planted_count = 0
for seed = 1, SCENARIOS do
  test.case("scenario " .. seed, function()
    local shape = build(seed)
    local clean = test.run("health")
    test.equal(clean.findings, {}, "the clean fabric's findings")
    test.equal(clean.status, 0)

    -- The first leaf holds the host that ibtally runs on.
    local planted = {}
    for leaf = 2, 1 + math.random(5) do
      local kinds = faults(shape, leaf)
      planted[#planted + 1] = kinds[math.random(#kinds)]()
    end
    local result = test.run("health", { "--all" })
    for _, fault in ipairs(planted) do
      local named = false
      for _, finding in ipairs(result.findings) do named = named or matches(finding, fault) end
      assert(named, "not found: " .. json.encode(fault))
    end
    test.equal(#result.findings, #planted, "the number of findings for " .. json.encode(planted))
    test.equal(result.sets, 0)
    planted_count = planted_count + #planted
  end)
end
print(planted_count .. " planted faults named")
