local function lines(...)
  return table.concat({ ... }, "\n")
end

test.case("bars start at 0, and what is not known has none", function()
  local rows = { { rack = "A1", sent = 8 }, { rack = "A2" }, { rack = "A3", sent = 0.001 } }
  test.equal(term.bars(rows, { width = 22 }),
    lines("rack   sent", "A1        8  ████████", "A2        ?", "A3    0.001  ▏"))
  test.equal(term.bars({ up = 4, down = -2 }, { width = 23 }), lines("up     4      ████████", "down  -2  ████"))
  test.equal(term.bars { 0, false }, lines("1  0", "2  ?"))
  test.equal(term.bars { columns = { "rack", "sent" } }, "no values")
end)

test.case("a plot takes the last column, or the one that is named", function()
  local rows = { { n = 1, rack = "A1" }, { n = 9, rack = "A2" } }
  test.equal(term.sparkline(rows, { value = "n" }), "▁█")
  test.equal(term.sparkline { { n = 1 }, { n = "18446744073709551615" } }, "▁█")
  local _, why = pcall(term.bars, rows)
  test.equal(why:match('value 1 is "A1"'), 'value 1 is "A1"')
end)

local function counts(text)
  return (text:gsub("  [█▏▎▍▌▋▊▉]+", ""):gsub(" +", " "))
end

test.case("a histogram has round ranges, and counts what is not known", function()
  local rows = { columns = { "volts" }, { volts = 0.1 }, { volts = 0.3 }, {}, { volts = 0.39 }, { volts = 0.4 } }
  test.equal(counts(term.histogram(rows, { bins = 4 })),
    lines("volts count", "0.1 to 0.2 1", "0.2 to 0.3 0", "0.3 to 0.4 2", "0.4 to 0.5 1", "not known 1"))
  test.equal(counts(term.histogram { -1, 0, 0 }), lines(" count", "-1 to 0 1", "0 to 1 2"))
  test.equal(counts(term.histogram { 7, 7 }), lines(" count", "7 2"))
  test.equal(counts(term.histogram({ 0, 1e-7, 9e-7, 1e-5 }, { log = true })),
    lines(" count", "0 1", "1e-07 to 1e-06 2", "1e-06 to 1e-05 0", "1e-05 to 0.0001 1"))
end)

test.case("a histogram counts every number once, whatever their size", function()
  math.randomseed(1)
  for exponent = -320, 300, 10 do
    local values, base = {}, math.random(-1, 1) * 10 ^ (exponent + math.random(0, 7))
    for i = 1, 20 do
      values[i] = base + math.random(-1000, 1000) * 10 ^ exponent
    end
    local total = 0
    for count in (counts(term.histogram(values)) .. "\n"):gmatch(" (%d+)\n") do
      total = total + count
    end
    test.equal(total, #values)
  end
end)
