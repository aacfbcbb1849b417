-- The SMP tables, a site's own attributes, and the SA's records.
local function raises(text, call, ...)
  local done, why = pcall(call, ...)
  test.equal(done, false)
  test.contains(tostring(why), text)
end

test.case("each part of a table is its own reply, alone and in a sweep", function()
  sim.fat_tree {}
  local second = smp.part("PKeyTable", 1)
  sim.set_attribute { port = "leaf01/3", attribute = second, values = { PKey2_1 = 0x8005 } }
  test.equal(smp.query("leaf01/3", "PKeyTable").PKey0, 0xffff)
  test.equal(smp.query("leaf01/3", "PKeyTable", { part = 1 }).PKey2, 0x8005)
  test.equal(smp.query("leaf01/2", "PKeyTable", { part = 1 }).PKey2, 0)
  local sample = pma.read("leaf01/3", { sets = { "PKeyTable", second, "SLToVLTable", "VLArbitrationTable" } })
  test.equal({ sample.PKey2, sample.PKey2_1, sample.VLOfSL3, sample.ArbVL2 }, { 0, 0x8005, 3, 2 })
  raises("from 1 to 4", smp.part, "VLArbitrationTable", 0)
end)

test.case("a site's own attribute has numbers, text and bytes", function()
  sim.fat_tree {}
  local own = smp.declare { name = "Own", id = 0xff17, fields = {
    { name = "Level", offset = 0, bits = 8, signed = true },
    { name = "Tag", offset = 8, bits = 16, type = "bytes" },
    { name = "Words", offset = 32, bits = 96, type = "text" },
  } }
  sim.set_attribute { port = "leaf01/3", attribute = own, values = { Level = -3, Tag = "0x00ff", Words = "hello\27" } }
  for _, sample in ipairs { smp.query("leaf01/3", own), (pma.read("leaf01/3", { sets = { own } })) } do
    test.equal({ sample.Level, sample.Tag, sample.Words }, { -3, "0x00ff", "hello " })
  end
  local askew = { name = "B", offset = 1, bits = 8, type = "text" }
  raises("multiples of 8", smp.declare, { name = "A", id = 1, fields = { askew } })
  raises("512 bits", smp.declare, { name = "A", id = 1, fields = { { name = "B", offset = 512, bits = 8 } } })
  raises("a read can change", smp.declare, { name = "A", id = 0xff52, fields = {} })
end)

test.case("no declaration shows the manager's key", function()
  sim.fat_tree {}
  local key = { name = "Key", offset = 64, bits = 64 }
  local raw = smp.declare { name = "Raw", id = 0x20, of_node = true, fields = { key } }
  test.equal(smp.query("gpu001", raw).Key, 0)
  test.equal(smp.query("gpu001", "SMInfo").SMState, 3)
end)

test.case("the SA's records are filtered by their fields", function()
  sim.fat_tree {}
  sim.start_manager { port = "gpu005" }
  test.equal(#sa.query("NodeRecord"), #fabric.discover():nodes())
  test.equal(#sa.query("NodeRecord", { NodeDescription = "leaf01" }), 1)
  test.equal(sa.query("NodeRecord", { LID = 999 }), {})
  test.equal(#sa.query("PortInfoRecord", { CapMask = 2 }), 2)
  test.equal(sa.query("MCMemberRecord", { MGID = "ff12:401b:ffff::ffff:ffff" })[1].MLID, 0xc000)
  test.equal(sa.query("PKeyTableRecord", nil, { key = 1 })[1].PKey0, 0xffff)
  local _, refusal = sa.query("PKeyTableRecord")
  test.contains(refusal.message, "give the SA's key")
  refusal:dismiss()
  raises("filter by SLID", sa.query, "PathRecord")
  raises("cannot filter by Mkey", sa.query, "PortInfoRecord", { Mkey = 1 })
  raises("at most 65535", sa.query, "NodeRecord", { LID = 70000 })
end)
