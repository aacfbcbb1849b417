-- Questions in SQL: what they read, what they say of the unknown, and what they cannot do.
local function ask(...)
  clock.sleep(2)
  local result = test.run("sql", { ... })
  local rows = {}
  for _, record in ipairs(result.records) do
    rows[#rows + 1] = record.type == "row" and record or nil
  end
  return rows, result
end

local function case(name, body)
  test.case(name, function()
    sim.fat_tree { leaves = 2, spines = 2, hosts = 4, spare = 1, rate = "4xNDR" }
    sim.traffic { age = "10d", noise = 0 }
    body()
  end)
end

case("a total, a rise and a rate are three columns", function()
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 10 } }
  clock.sleep(100)
  local row = ask([[select PortRcvErrors as total, PortRcvErrors_rise as rise, PortRcvErrors_rate as rate,
    PortXmitData_bytes_rise / PortXmitData_rise as bytes from ports where label = ?]], "leaf01/3", "--window", "20s")[1]
  assert(row.total > 1200 and math.abs(row.rise - 200) <= 1 and math.abs(row.rate - 10) < 0.1, json.encode(row))
  test.equal(row.bytes, 4)
end)

case("a bit error rate is the mean of the record, or with _window that of the window", function()
  sim.degrading_link { port = "leaf01/3", raw = 5e-5 }
  local row = ask("select raw_ber as mean, raw_ber_window as now from cables where label = 'leaf01/3'")[1]
  assert(row.mean < 1e-6 and math.abs(row.now / 5e-5 - 1) < 0.05, json.encode(row))
end)

case("a query reads only the sets that it names, once, and waits only for a rise", function()
  local function cost(query)
    local sent, start = fabric.stats().sent, clock.now()
    sql.rows(query)
    return fabric.stats().sent - sent, clock.now() - start
  end
  cost("select raw_ber, SymbolErrorCounter from ports")
  local sent = fabric.stats().sent
  fabric.discover()
  local discovery = fabric.stats().sent - sent
  test.equal(cost("select 1"), 0)
  test.equal(cost("select * from ports"), discovery)

  local of_errors, seconds = cost("select SymbolErrorCounter from ports")
  assert(seconds < 1)
  test.equal(cost("select p.SymbolErrorCounter, c.PortRcvErrors from ports p join cables c using (cable)"), of_errors)
  sim.phy { agent = "refuses" }
  test.equal(select(2, ask("select SymbolErrorCounter from ports")).status, 0)
  test.equal(select(2, ask("select raw_ber from ports")).status, 3)
  assert(select(2, cost("select SymbolErrorCounter_rise from ports")) >= 5)
end)

case("a cable has the errors of either end", function()
  sim.bad_cable { port = "gpu003", ber = 1e-8 }
  local rows = ask("select cable, host from cables where SymbolErrorCounter_rise > 0")
  test.equal({ #rows, rows[1].cable, rows[1].host }, { 1, "leaf01/3 <-> gpu003 mlx5_0/1", "gpu003" })
end)

case("what is not known is NULL, and unchecked only where a query uses it", function()
  sim.set_counters { port = "gpu003", counters = { LinkDownedCounter = "0xffffffffffffffff" } }
  for _, name in ipairs { "ports", "cables" } do
    local rows, result = ask("select label from " .. name .. " where LinkDownedCounter_rise > 0")
    test.equal({ #rows, result.status }, { 0, 3 }, name)
    test.contains(result.unchecked, { kind = "saturated", node = "gpu003 mlx5_0" })
  end
  test.equal(ask("select count(*) - count(LinkDownedCounter) as unknown from cables")[1].unknown, 1)
  test.equal(select(2, ask("select LinkDownedCounter from ports where node = 'leaf02'")).status, 0)
  local stuck, result = ask("select label from ports where LinkDownedCounter_state = 'saturated'")
  test.equal({ stuck[1].label, result.status }, { "gpu003 mlx5_0/1", 0 })

  sim.silence { node = "leaf02" }
  local rows
  rows, result = ask("select count(*) as ports, count(PortRcvErrors) as known from ports where node = 'leaf02'")
  test.equal({ rows[1].ports, rows[1].known, result.status }, { 7, 0, 3 })
end)

case("a column that some ports lack is noted, and one that all lack is unchecked", function()
  sim.module { port = "gpu001", medium = "copper" }
  local _, result = ask("select max(module_temperature) from ports")
  test.equal(result.status, 0)
  test.contains(result.records, { type = "coverage" })
  test.equal(select(2, ask("select module_temperature from ports where host = 'gpu001'")).status, 3)
end)

case("64-bit values stay exact, also above 2^63", function()
  for port, total in pairs { ["leaf01/7"] = "9007199254740993", ["leaf02/7"] = "9223372036854775809" } do
    sim.set_counters { port = port, counters = { PortXmitData = total } }
    local query = "select PortXmitData as words, PortXmitData - 1 > 0 as compares from ports where label = ?"
    local row = sql.rows(query, port)[1]
    test.equal({ tostring(row.words), row.compares }, { total, 1 })
  end
end)

case("a query changes nothing, and opens no file", function()
  sim.rise { port = "leaf01/3", counters = { PortRcvErrors = 10 } }
  test.run("watch", { "--count", "2" })
  local file, events = test.file("made.db"), ask("select count(*) as count from events")[1].count
  assert(events > 0)
  for _, query in ipairs {
    "delete from events", "update memory.ports set label = 'x'", "drop table events", "create table t (x)",
    "with t as (select 1) insert into events (time, record) values (1, '')", "pragma user_version = 9",
    "attach '" .. file .. "' as other", "vacuum into '" .. file .. "'", "select 1; delete from events",
    "select * from pragma_database_list", "select load_extension('x')", "select readfile('/etc/passwd')", "begin", "",
  } do
    local _, result = ask(query)
    test.equal({ result.status, result.sets }, { 2, 0 }, query)
    assert(not result.errors:find("traceback"), result.errors)
  end
  test.equal(io.open(file), nil)
  test.equal(ask("select count(*) as count from events")[1].count, events)
end)

case("a value is bound, and stays text", function()
  test.equal(#ask("select label from ports where node = ?", "x' or '1' = '1"), 0)
  test.equal(#ask("select label from ports where node = ? and number + 0 < ?", "leaf01", "3"), 2)
  test.equal(ask("select ? as serial", "007")[1].serial, "007")
  test.contains(select(2, ask("select ?")).errors, "takes 1 values, and got 0")
end)

case("a mistake is named, with the nearest name", function()
  test.contains(select(2, ask("select SymbolErrorCountr from ports")).errors, 'did you mean "SymbolErrorCounter"')
  test.contains(select(2, ask("select * from prts")).errors, 'did you mean "ports"')
  test.contains(select(2, ask("select * from hours")).errors, "has no memory")
  test.equal(select(2, ask("select raw_ber_rise from ports")).status, 2)
end)

case("the memory's tables join the fabric's, and a watcher that has stopped is unchecked", function()
  sim.flap { port = "leaf01/3", every = "10m" }
  test.run("watch", { "--every", "20m", "--count", "7" })
  local query = [[select p.peer, sum(link_downs) as downs from hours join memory.ports m on m.id = port
    join ports p using (key) where p.node = 'leaf01' group by 1 order by 2 desc]]
  local rows, result = ask(query)
  test.equal({ rows[1].peer, rows[1].downs > 10, rows[2].downs, result.status }, { "gpu003 mlx5_0/1", true, 0, 0 })
  test.equal(ask("select count(*) as count from findings where kind = 'link-flap'")[1].count, 1)
  clock.sleep("1d")
  test.equal(select(2, ask(query)).status, 3)
end)

case("a script adds its own rows, and a sweep", function()
  local ports = fabric.discover():ports { name = "leaf01", linked = true }
  local before = pma.sweep(ports)
  clock.sleep(1)
  sql.add("before", before)
  sql.add("second", pma.sweep(ports):since(before))
  sql.add("notes", { { port = ports[1], text = "new" }, { port = ports[2], spare = true } })
  local rows = sql.rows "select text, spare, PortXmitPkts_rise > 0 as busy from notes join second on port = label"
  test.equal({ rows[1], rows[2] }, { { text = "new", busy = 1 }, { spare = 1, busy = 1 } })
  test.equal(rows.columns, { "text", "spare", "busy" })
  test.equal(pcall(sql.rows, "select PortXmitPkts from second"), false)
  test.equal(pcall(sql.rows, "select PortXmitPkts_rate from before"), false)
end)

case("a CSV file is a table, as a spreadsheet saves it", function()
  local file = test.file("racks.csv", "\239\187\191Hall B;;\r\nHost;Rack No.;Tag\r\ngpu001;7;007\r\ngpu002;12;\r\n")
  local rows = ask("--table", "racks=" .. file,
    "select rack_no, tag, peer from racks join ports using (host) order by 1")
  test.contains({ rows[1] }, { rack_no = 7, tag = "007", peer = "leaf01/1" })
  test.equal({ rows[2].rack_no, rows[2].tag }, { 12 })
end)

case("the host's tables", function()
  sim.host_process { pid = 42, command = "train", qps = 3, counters = { local_ack_timeout_err = 4 } }
  sim.host_rise { counters = { packet_seq_err = 2 } }
  local owner = ask("select command, queue_pairs, local_ack_timeout_err_rate as retries from qp_counters")[1]
  test.equal({ owner.command, owner.queue_pairs, math.floor(owner.retries + 0.5) }, { "train", 3, 4 })
  test.equal(ask("select count(*) as count from queue_pairs join qp_counters c on counter_id = c.id")[1].count, 3)
  test.equal(ask("select round(packet_seq_err_rate) as rate from host_links where name = 'mlx5_0/1'")[1].rate, 2)
  test.equal(ask("select count(resolve_count_rise) as count from acm_endpoints")[1].count, 2)
end)

test.case("joins and groups give what SQLite's own tables do", function()
  math.randomseed(1)
  local pool = { 1, 2, 2.5, 3, -1, 0 }
  local words = { "a", "A", "b", "3", "03", "2.50", "a " }
  local db = assert(sqlite.open(":memory:"))
  for _, name in ipairs { "one", "two" } do
    local rows, lists = { columns = { "n", "w" } }, {}
    for i = 1, 60 do
      rows[i] = { n = pool[math.random(#pool + 1)], w = words[math.random(#words + 1)] }
      lists[i] = { rows[i].n, rows[i].w }
    end
    sql.add(name, rows)
    db:run(("CREATE TABLE %s (n NUMERIC, w TEXT)"):format(name))
    db:run_each(("INSERT INTO %s VALUES (?, ?)"):format(name), lists)
  end

  local queries = {
    "select n, w, count(*) as c from one group by n, w", "select w, sum(n) as s from one group by w",
    "select count(*) as c from one group by w collate nocase order by 1",
    "select w, n, count(*) as c from one group by w, n order by w desc, n",
    "select w, count(*) as c from one group by w order by w desc", "select distinct n from one order by 1",
    "select count(*) as c from one where n in (select w from two)", "select count(*) as c from one where n in (1, '3')",
  }
  for _, on in ipairs {
    "one.n = two.n", "one.w = two.w", "one.n = two.w", "one.w = two.w collate nocase", "one.w = two.w collate rtrim",
    "one.n is two.n", "one.n = two.n and one.w = two.w",
  } do
    table.insert(queries, "select count(*) as c, total(two.n) as s from one left join two on " .. on)
  end
  table.insert(queries, "select count(*) as c from one natural join two")
  table.insert(queries, "select count(*) as c from one left join two using (w)")
  for _, query in ipairs(queries) do
    local rows = sql.rows(query)
    test.equal({ unpack(rows) }, db:rows(query), query)
  end
end)
