-- Groups and ranks the ports of a loaded sweep, in SQL and in a Lua loop, and prints the best time of each.
local sweep = pma.sweep("all")
sql.add("loaded", sweep)

local function in_sql()
  local nodes = sql.rows [[select node, sum(PortXmitPkts) as packets from loaded
    group by 1 order by 2 desc, 1 limit 10]]
  local ports = sql.rows "select label, PortXmitPkts as packets from loaded order by 2 desc, 1 limit 10"
  return nodes[10].node .. " " .. ports[10].label
end

local function most_packets(a, b)
  return a.packets > b.packets or a.packets == b.packets and a.name < b.name
end

local function in_lua()
  local nodes, row_of, ports = {}, {}, {}
  for port, sample in sweep:each() do
    local name, packets = port.node.label, sample.PortXmitPkts
    if not row_of[name] then
      row_of[name] = { name = name, packets = 0 }
      table.insert(nodes, row_of[name])
    end
    row_of[name].packets = row_of[name].packets + packets
    table.insert(ports, { name = port.label, packets = packets })
  end
  table.sort(nodes, most_packets)
  table.sort(ports, most_packets)
  return nodes[10].name .. " " .. ports[10].name
end

local best = {}
for _ = 1, 3 do
  local answers = {}
  for i, ask in ipairs { in_sql, in_lua } do
    local start = os.clock()
    answers[i] = ask()
    best[i] = math.min(best[i] or math.huge, os.clock() - start)
  end
  assert(answers[1] == answers[2], answers[1] .. " is not " .. answers[2])
end
print(sweep.count, best[1], best[2])
