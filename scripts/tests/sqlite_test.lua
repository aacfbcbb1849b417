local function with_notes(file)
  local db = assert(sqlite.open(file or ":memory:"))
  assert(db:run("CREATE TABLE notes (id INTEGER PRIMARY KEY, what); CREATE INDEX by_what ON notes (what); -- the end"))
  return db
end

local function count(db)
  return db:rows("SELECT count(*) AS notes FROM notes")[1].notes
end

local function kind_of(result, err)
  test.equal(result, nil, "the result")
  err:dismiss()
  return err.kind
end

local function raises(part, ...)
  local ok, why = pcall(...)
  test.equal(ok, false, "success")
  test.contains(tostring(why), part)
end

test.case("values keep their types", function()
  local db = with_notes()
  local function through(value)
    return db:rows("SELECT ?1 AS value, typeof(?1) AS type", value)[1]
  end
  test.equal(through(nil), { type = "null" })
  test.equal(through(true), { value = 1, type = "integer" })
  test.equal(through(2 ^ 53), { value = 2 ^ 53, type = "integer" })
  test.equal(through(0.5), { value = 0.5, type = "real" })
  test.equal(through(""), { value = "", type = "text" })
  test.equal(through("a\0b"), { value = "a\0b", type = "text" })
  test.equal(through("\255\0"), { value = "\255\0", type = "blob" })
  test.equal(db:rows("SELECT 9007199254740993 AS n"), { { n = "9007199254740993" } })
end)

test.case("a mistake raises", function()
  local db = with_notes()
  raises("no such table", db.rows, db, "SELECT * FROM missing")
  raises("takes 2 values, and got 1", db.run, db, "INSERT INTO notes VALUES (?, ?)", 1)
  raises("not a table", db.rows, db, "SELECT ?", {})
  raises("one statement", db.run, db, "SELECT ?; SELECT 2", 1)
  raises("UNIQUE", db.run_each, db, "INSERT INTO notes VALUES (?, ?)", { { 1 }, { 1 } })
  test.equal(count(db), 0)
  db:close()
  raises("is closed", count, db)
end)

test.case("lists may have holes", function()
  local db = with_notes()
  test.equal(db:run_each("INSERT INTO notes VALUES (?, ?)", { { nil, "a" }, { 7 } }), 2)
  test.equal(db:rows("SELECT * FROM notes ORDER BY id"), { { id = 1, what = "a" }, { id = 7 } })
end)

test.case("a transaction that raises keeps nothing", function()
  local db = with_notes()
  local thrown = {}
  local _, caught = pcall(db.transaction, db, function()
    db:run("INSERT INTO notes VALUES (1, 'a')")
    error(thrown)
  end)
  test.equal(caught == thrown, true)
  test.equal(count(db), 0)
end)

test.case("nothing is written after a failure, even if the transaction catches it", function()
  local db = with_notes(test.file("small.db"))
  db:run("PRAGMA max_page_count = 8")
  test.equal(kind_of(db:transaction(function()
    db:run("INSERT INTO notes VALUES (1, 'a')")
    pcall(db.run, db, "INSERT INTO notes VALUES (2, zeroblob(100000))")
    db:run("INSERT INTO notes VALUES (3, 'c')")
  end)), "full")
  test.equal(count(db), 0)
  test.equal(db:run("INSERT INTO notes VALUES (4, 'd')"), 1)
end)

test.case("a full disk stops writers, and no reader", function()
  local file = test.file("odd ?#% name") .. "/notes.db"
  local db = with_notes(file)
  local function add()
    return db:run("INSERT INTO notes (what) VALUES ('a')")
  end
  test.full_disk(true)
  test.equal(kind_of(add()), "full")
  test.equal(kind_of(db:transaction(add)), "full")
  test.equal(count(assert(sqlite.open(file, { read_only = true }))), 0)
  test.full_disk(false)
  test.equal(db:transaction(add), true)
  test.equal(count(db), 1)
end)

test.case("each failure has its kind", function()
  local file = test.file("notes.db")
  test.equal(kind_of(sqlite.open(file, { read_only = true })), "not-found")
  test.equal(kind_of(sqlite.open(test.file("text", string.rep("no database ", 100)))), "damaged")
  test.equal(kind_of(sqlite.open(test.file("text") .. "/notes.db")), "failed")

  local db = with_notes(file)
  test.equal(kind_of(sqlite.open(file, { read_only = true }):run("DELETE FROM notes")), "failed")
  local other = assert(sqlite.open(file, { wait = 0 }))
  local kind
  db:transaction(function()
    kind = kind_of(other:run("DELETE FROM notes"))
  end)
  test.equal(kind, "busy")
end)

test.case("add_ports writes each cabled port", function()
  sim.fat_tree {}
  local before = pma.sweep("all")
  clock.sleep(60)
  local delta = pma.sweep("all"):since(before)
  local db = assert(sqlite.open(":memory:"))
  db:run("CREATE TABLE sent (hour, port, seconds, words, ber)")
  local insert = "INSERT INTO sent VALUES (?, ?, ?, ?, ?)"
  local written = db:add_ports(insert, delta, { "PortXmitData", "phy_received_bits" }, 7)

  local cabled = 0
  for port, sample in delta:each() do
    if port.peer then
      cabled = cabled + 1
      local key = port.node.guid .. "/" .. port.number
      local expected = { hour = 7, port = key, seconds = sample.seconds, words = sample.PortXmitData }
      test.equal(db:rows("SELECT * FROM sent WHERE port = ?", key), { expected })
    end
  end
  test.equal(written, cabled)
  db:add_ports(insert, before, { "PortXmitData", "PortRcvData" }, 8)
  test.equal(db:rows("SELECT count(seconds) AS n FROM sent WHERE hour = 8")[1].n, 0)
  raises("unknown counter", db.add_ports, db, insert, delta, { "PortXmitDta", "PortRcvData" }, 9)
end)

test.case("readings and topologies come back from a blob", function()
  sim.fat_tree {}
  local db = with_notes()
  local function through(what, options)
    return history.decode(db:rows("SELECT ? AS bytes", history.encode(what))[1].bytes, options)
  end
  local reading = through(pma.sweep("all"), { time = 1000 })
  test.equal(reading.time, 1000)
  test.equal(reading.sweep ~= nil, true)
  local topology = through(fabric.discover())
  test.equal(topology.sweep, nil)
  test.equal(#topology.fabric:nodes(), #fabric.discover():nodes())
  test.contains(select(2, history.decode("nonsense")), "not a snapshot")
end)

test.case("the clock can be set back, and the fabric carries on", function()
  sim.fat_tree {}
  clock.sleep(60)
  test.set_clock(1000)
  clock.sleep(5)
  test.equal(clock.now(), 1005)
  test.equal(fabric.traits().simulated, true)
  test.equal(fabric.traits().restarts, false)
end)

test.case("fill_blob writes any bytes, and refuses another size", function()
  local db = assert(sqlite.open(":memory:"))
  local bytes = ("\0\255ab"):rep(600000)
  db:run("CREATE TABLE files (data BLOB)")
  db:run("INSERT INTO files VALUES (zeroblob(?))", #bytes)
  assert(db:fill_blob("files", "data", 1, bytes))
  assert(db:rows("SELECT data FROM files")[1].data == bytes)
  local _, why = pcall(db.fill_blob, db, "files", "data", 1, "short")
  test.contains(why, "has room for 2400000 bytes, and got 5")
end)
