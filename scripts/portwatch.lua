script {
  summary = "Watch one port's error rates (ibswportwatch.pl)",
  args = {
    { "address", required = true, help = "a LID, a GUID, a directed route or a node's name" },
    { "port", type = "integer", min = 0, max = 254, help = "the port; an adapter's own by default" },
    { "-p", "--pause", type = "duration", default = "10s", positive = true, help = "time between readings" },
    { "-n", "--cycles", type = "integer", default = -1, min = -1, help = "stop after this many; -1 never does" },
    { "-b", "--bandwidth", help = "also show the rates of data and packets" },
    { "-v", "--verbose", help = "also show the counters, new and old" },
    { "-G", "--Guid", key = "guid", help = "the address is a port GUID" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit, in counts each second" },
  },
  args_from = "ibtally.dropin",
}

local dropin = require "ibtally.dropin"
local names = require "ibtally.errorreport"

-- Counts each second above which a rate is excessive. A counter with no limit here is not watched, unless a file
-- gives it one.
local THRESHOLDS = {
  SymbolErrorCounter = 10,
  LinkErrorRecoveryCounter = 10,
  PortRcvErrors = 10,
  LocalLinkIntegrityErrors = 10,
  PortXmitDiscards = 10,
}
local TRAFFIC = { "PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts" }

local function read_thresholds(file)
  local all = {}
  for _, counter in ipairs(names.ERRORS) do all[counter] = THRESHOLDS[counter] or 0 end
  for _, counter in ipairs(config.override(all, file)) do THRESHOLDS[counter] = all[counter] end
end

local function explain(counter)
  local info = pma.describe(counter)
  return "\n   " .. info.meaning .. " " .. info.advice
end

local function check_errors(port, rates)
  local excessive = {}
  for counter in rates:over(THRESHOLDS) do excessive[counter] = true end
  for _, counter in ipairs(names.ERRORS) do
    local rate = THRESHOLDS[counter] and rates:at_least(counter) or 0
    if rate > 0 then
      local state = rates:state(counter)
      local text = ("Detected %srate for %s (%.15g cnts/sec)"):format(excessive[counter] and "excessive " or "",
        counter, rate) .. (state == "ok" and "" or " or more: it was " .. state) .. explain(counter)
      if excessive[counter] then
        out.finding { port = port, kind = "excessive-rate", counter = counter, value = rate, state = state,
          text = text }
      else
        out.record("rate", { port = port, counter = counter, value = rate, state = state, text = text })
      end
    end
  end
end

local function check_link(port, delta)
  local downs = delta:at_least("LinkDownedCounter")
  if downs > 0 then
    out.finding { port = port, kind = "link-flap", counter = "LinkDownedCounter", value = downs,
      text = ("Detected a link flap (LinkDownedCounter rose by %d)"):format(downs) .. explain("LinkDownedCounter") }
  end
  local reset = table.concat(delta:names("reset"), ", ")
  if reset ~= "" then
    out.unchecked { port = port, kind = "reset", message = "someone else reset " .. reset }
  end
  if delta:state("LinkDownedCounter") == "saturated" then
    out.unchecked { port = port, kind = "saturated", message = "LinkDownedCounter is saturated, so flaps go unseen" }
  end
end

local function show_traffic(port, rates)
  local lines = {}
  for _, counter in ipairs(TRAFFIC) do
    local rate = rates[counter]
    lines[#lines + 1] = ("   %s %s/second"):format(rate and ("%.15g"):format(rate) or rates:state(counter), counter)
  end
  local sent, received = rates.PortXmitData and rates.PortXmitData * 4, rates.PortRcvData and rates.PortRcvData * 4
  if sent and received then
    lines[#lines + 1] = ("   %.15g bytes/second sent, %.15g received"):format(sent, received)
  end
  out.record("traffic", { port = port, sent_bytes_per_second = sent, received_bytes_per_second = received,
    sent_packets_per_second = rates.PortXmitPkts, received_packets_per_second = rates.PortRcvPkts,
    text = table.concat(lines, "\n") })
end

local function show_counters(port, new, old)
  local lines = { "   Counter\t\t\tNew ==> Old" }
  for _, list in ipairs { names.ERRORS, TRAFFIC } do
    for _, counter in ipairs(list) do
      if counter ~= "PortXmitWait" then
        lines[#lines + 1] = ("   %s\t\t\t%s ==> %s"):format(counter, new:exact(counter), old:exact(counter))
      end
    end
  end
  out.record("counters", { port = port, counters = new, text = table.concat(lines, "\n") })
end

function main(args, given)
  dropin.configure(given)
  if args.threshold_file then read_thresholds(args.threshold_file) end
  local address = args.guid and dropin.guid(args.address) or args.address
  local port = assert(fabric.locate(args.port and address .. "/" .. args.port or address))
  if not args.port and port.number == 0 then out.reject("that is a switch: say which of its ports to watch") end

  local old
  for round in clock.every(args.pause, args.cycles >= 0 and args.cycles + 1 or nil) do
    -- A failed poll is reported by itself, and the next one covers the gap.
    local new, err = pma.read(port)
    if not new and err.kind == "moved" then
      port = fabric.locate(port.guid .. "/" .. port.number) or port
    elseif new and old then
      local delta = new:since(old)
      if args.verbose then show_counters(port, new, old) end
      check_errors(port, delta:per_second())
      check_link(port, delta)
      if args.bandwidth then show_traffic(port, delta:per_second()) end
    end
    old = new or old
    if round ~= args.cycles + 1 then out.text("Checking counts...") end
  end
  dropin.finish { errors = args.errors, verbose = 0 }
end
