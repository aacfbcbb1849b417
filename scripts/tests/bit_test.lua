local GUID = "0xb8cef60300a1b2c3"

local function refusal(...)
  local ran, why = pcall(...)
  test.equal(ran, false)
  return why
end

test.case("numbers give numbers, also beyond 32 bits", function()
  test.equal({ bit.band(0xff0, 0x0ff, 0x03c), bit.bor(1, 2, 8), bit.bxor(5, 1, 8) }, { 0x30, 11, 12 })
  test.equal({ bit.lshift(1, 31), bit.lshift(1, 52), bit.rshift(2 ^ 40, 8) }, { 2 ^ 31, 2 ^ 52, 2 ^ 32 })
  test.equal({ bit.band(0xffff, bit.bnot(0x8000)), bit.band(-2, 0xff) }, { 0x7fff, 0xfe })
  test.equal({ bit.extract(0xabcd, 4, 8), bit.extract(4, 2), bit.extract(4, 1) }, { 0xbc, 1, 0 })
end)

test.case("a GUID keeps all its bits", function()
  test.equal(bit.band(GUID, bit.bnot(0xff)), "0xb8cef60300a1b200")
  test.equal(bit.bxor(GUID, 1), "0xb8cef60300a1b2c2")
  test.equal({ bit.extract(GUID, 0, 64), bit.rshift(GUID, 40), bit.lshift(GUID, 64) }, { GUID, 0xb8cef6, 0 })
  test.equal({ bit.lshift(1, 53), bit.bnot(0) }, { "0x0020000000000000", "0xffffffffffffffff" })
  test.equal(bit.band("18446744073709551615", 6), 6)
end)

test.case("masks with no bit in common give 0, and not a string", function()
  test.equal(bit.band(GUID, "0x4000000000000000"), 0)
  test.equal({ bit.btest(GUID, bit.lshift(1, 63)), bit.btest(GUID, bit.lshift(1, 62)) }, { true, false })
end)

test.case("tohex drops digits only when it is told to", function()
  test.equal({ bit.tohex(255), bit.tohex(2 ^ 32), bit.tohex(GUID, 4) }, { "000000ff", "0000000100000000", "b2c3" })
end)

test.case("what is not a whole, exact value raises", function()
  test.contains(refusal(bit.band, 2 ^ 53, 1), "may have been rounded")
  test.contains(refusal(bit.band, 2 ^ 60, 1), "not the number")
  test.contains(refusal(bit.band, 1.5, 1), "not the number 1.5")
  test.contains(refusal(bit.band, 0 / 0, 1), "not the number nan")
  test.contains(refusal(bit.band, 1, nil), "argument 2 is nil")
  test.contains(refusal(bit.bor, 1, "leaf01"), "argument 2: expected a number")
  test.contains(refusal(bit.lshift, 1, -1), "places must be from 0 to 64")
  test.contains(refusal(bit.extract, 1, 60, 8), "bits must be from 1 to 4")
end)
