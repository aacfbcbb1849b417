script {
  summary = "Watch counters that ibtally does not know, declared from a vendor's manual",
  args = { { "port", type = "port", required = true, help = "such as leaf01/3" } },
}

-- These are the positions of two standard counters, so that the example runs anywhere. Put your vendor's here.
local ATTRIBUTE = pma.declare {
  name = "SiteErrors", class = 0x04, id = 0x12,
  fields = {
    { name = "Symbols", offset = 32, bits = 16 },
    { name = "Discards", offset = 112, bits = 16 },
  },
}

function main(args)
  local before = assert(pma.query(args.port, ATTRIBUTE))
  clock.sleep("10s")
  local rates = assert(pma.query(args.port, ATTRIBUTE)):since(before):per_second()
  for counter, rate in rates:over { Symbols = 1, Discards = 100 } do
    out.finding { kind = "site-errors", port = args.port, counter = counter, value = rate }
  end
end
