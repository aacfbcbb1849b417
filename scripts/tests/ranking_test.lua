-- How fleet ranks hosts, when they do not all send the same counters.
local ranking = require "ibtally.fleet.ranking"

local function ranked(records)
  local ranks = ranking.new()
  for _, record in ipairs(records) do
    ranks:add(record[1], "port_rate", { port = record.port or 1, counters = record[2] })
  end
  return ranks
end

test.case("a counter that only later hosts have stays with its host", function()
  local ranks = ranked {
    { "a", {} },
    { "b", { out_of_buffer = 0 } },
    { "c", { out_of_buffer = "absurd" } },
    { "d", { out_of_buffer = 0 } },
    { "e", { out_of_buffer = 0 } },
    { "e", { out_of_buffer = 70 }, port = 99 },
    { "e", { out_of_buffer = 0 } },
  }
  local rows, outliers = ranks:by_trouble(), ranks:outliers()
  test.equal({ #rows, rows[1].host, rows[1].trouble, rows[1].worst }, { 1, "e", 70, "out_of_buffer" })
  test.equal({ #outliers, outliers[1].host, outliers[1].value, outliers[1].usual }, { 1, "e", 70, 0 })
end)

test.case("one idle link among a host's busy ones is unlike the rest", function()
  local outliers = ranked {
    { "a", { rx_write_requests = 100 } },
    { "b", { rx_write_requests = 100 } },
    { "c", { rx_write_requests = 100 } },
    { "b", { rx_write_requests = 3 } },
  }:outliers()
  test.equal({ #outliers, outliers[1].host, outliers[1].value, outliers[1].usual }, { 1, "b", 3, 100 })
end)
