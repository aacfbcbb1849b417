script {
  summary = "Watch one port's error rates (ibswportwatch.pl)",
  args = {
    { "address", help = "a LID, a GUID, a directed route or a node's name; the local port by default" },
    { "port", type = "integer", min = 0, max = 255,
      help = "the port, or 255 for all added up; by default an adapter's own, or a switch's port 0" },
    { "-p", "--pause", type = "duration", default = "10s", positive = true, help = "time between readings" },
    { "-n", "--cycles", type = "integer", default = -1, min = -1, help = "stop after this many; -1 never does" },
    { "-b", "--bandwidth", help = "also show the rates of data and packets" },
    { "-v", "--verbose", help = "also show the counters, new and old" },
    { "-G", "--Guid", key = "guid", help = "the address is a port GUID" },
    { "--threshold-file", type = "file", help = "lines of Counter=limit, in counts each second" },
  },
  args_from = "ibtally.dropin.options",
}

local dropin = require "ibtally.dropin.options"
local errorreport = require "ibtally.dropin.errorreport"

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

local ALL_PORTS = 255

-- Three digits are as much as a rate can tell, and whole numbers are easier to read than powers of ten.
local function rounded(rate)
  if rate >= 100 then
    return ("%.0f"):format(rate)
  end
  return ("%.3g"):format(rate)
end

local function read_thresholds(file)
  -- config.override takes only the names that its table has, and the file may name any error counter.
  local limits = {}
  for _, counter in ipairs(errorreport.ERRORS) do
    limits[counter] = THRESHOLDS[counter] or 0
  end
  local named = config.override(limits, file)
  for _, counter in ipairs(named) do
    THRESHOLDS[counter] = limits[counter]
  end
end

local function explain(counter)
  local info = assert(pma.describe(counter))
  return "\n   " .. info.meaning .. " " .. info.advice
end

local function report_rate(port, counter, rates, excessive)
  local rate = rates:at_least(counter)
  local state = rates:state(counter)
  local what = "rate"
  if excessive then
    what = "excessive rate"
  end
  local text = ("Detected %s for %s (%s cnts/sec)"):format(what, counter, rounded(rate))
  if state ~= "ok" then
    text = text .. " or more: it was " .. state
  end
  text = text .. explain(counter)

  if excessive then
    errorreport.finding {
      port = port,
      kind = "excessive-rate",
      counter = counter,
      value = rate,
      state = state,
      text = text,
    }
  else
    out.record("rate", { port = port, counter = counter, value = rate, state = state, text = text })
  end
end

local function check_errors(port, rates)
  local excessive = {}
  for counter in rates:over(THRESHOLDS) do
    excessive[counter] = true
  end
  for _, counter in ipairs(errorreport.ERRORS) do
    if THRESHOLDS[counter] and rates:at_least(counter) > 0 then
      report_rate(port, counter, rates, excessive[counter])
    end
  end
end

local function check_link(port, delta)
  local downs = delta:at_least("LinkDownedCounter")
  if downs > 0 then
    local text = ("Detected a link flap (LinkDownedCounter rose by %d)"):format(downs) .. explain("LinkDownedCounter")
    errorreport.finding {
      port = port,
      kind = "link-flap",
      severity = "critical",
      counter = "LinkDownedCounter",
      value = downs,
      text = text,
    }
  end

  local reset = delta:names("reset")
  if #reset > 0 then
    out.unchecked { port = port, kind = "reset", message = "someone else reset " .. table.concat(reset, ", ") }
  end
  local state = delta:state("LinkDownedCounter")
  if state ~= "ok" and state ~= "reset" then
    out.unchecked { port = port, kind = state, message = ("LinkDownedCounter is %s, so flaps go unseen"):format(state) }
  end
end

-- A rate that is not known is shown by its state, and reported by itself.
local function rate_text(rates, counter)
  local rate = rates[counter]
  if not rate then
    return rates:format("{value}", { counters = { counter } })
  end
  return rounded(rate)
end

local function show_traffic(port, rates)
  local lines = {}
  for _, counter in ipairs(TRAFFIC) do
    table.insert(lines, ("   %s %s/second"):format(rate_text(rates, counter), counter))
  end

  local sent = rates:bytes("PortXmitData")
  local received = rates:bytes("PortRcvData")
  if sent and received then
    table.insert(lines, ("   %s bytes/second sent, %s received"):format(rounded(sent), rounded(received)))
  end
  out.record("traffic", {
    port = port,
    sent_bytes_per_second = sent,
    received_bytes_per_second = received,
    sent_packets_per_second = rates.PortXmitPkts,
    received_packets_per_second = rates.PortRcvPkts,
    text = table.concat(lines, "\n"),
  })
end

local function show_counters(port, new, old)
  local lines = { "   Counter\t\t\tNew ==> Old" }
  for _, list in ipairs { errorreport.ERRORS, TRAFFIC } do
    for _, counter in ipairs(list) do
      if counter ~= "PortXmitWait" then
        local filter = { counters = { counter } }
        local now, before = new:format("{value}", filter), old:format("{value}", filter)
        table.insert(lines, ("   %s\t\t\t%s ==> %s"):format(counter, now, before))
      end
    end
  end
  out.record("counters", { port = port, counters = new, text = table.concat(lines, "\n") })
end

local function add(sum, sample)
  return sum and sum:plus(sample) or sample
end

-- Each port's rise is taken before they are added up, so that one port's reset cannot hide another's errors.
local function compare(args, subject, new, old)
  local delta, new_sum, old_sum
  for i = 1, #new do
    delta = add(delta, new[i]:since(old[i]))
    new_sum = add(new_sum, new[i])
    old_sum = add(old_sum, old[i])
  end

  if args.verbose then
    show_counters(subject, new_sum, old_sum)
  end
  local rates = delta:per_second()
  check_errors(subject, rates)
  check_link(subject, delta)
  if args.bandwidth then
    show_traffic(subject, rates)
  end
end

-- Gives the port that the records name, and the ports to read.
local function find_ports(args)
  local address = args.address
  if address and args.guid then
    address = dropin.guid(address)
  end
  if args.port and args.port ~= ALL_PORTS then
    address = address .. "/" .. args.port
  end
  local port = assert(fabric.locate(address))
  local node = port.node
  if node.type ~= "switch" or args.port and args.port ~= ALL_PORTS then
    return port, { port }
  elseif not args.port and node.enhanced_port0 then
    out.warn("watching the switch's port 0, which has no cable: give a port, or 255 for all")
    return port, { node:port(0) }
  end
  return port, node:ports()
end

-- Reads every port, or gives nil. A failure is reported by itself.
local function read_all(ports)
  local samples = {}
  for i, port in ipairs(ports) do
    local sample, err = pma.read(port)
    if sample then
      table.insert(samples, sample)
    elseif err and err.kind == "moved" then
      -- Its LID has changed, so look for it by its GUID.
      ports[i] = fabric.locate(port.guid .. "/" .. port.number) or port
    else
      return nil
    end
  end
  return #samples == #ports and samples or nil
end

function main(args, given)
  dropin.configure(given)
  if args.threshold_file then
    read_thresholds(args.threshold_file)
  end
  local subject, ports = find_ports(args)

  local rounds
  if args.cycles >= 0 then
    rounds = args.cycles + 1 -- the first reading gives no rate
  end

  local old
  for round in clock.every(args.pause, rounds) do
    local new = read_all(ports)
    if new and old then
      compare(args, #ports == 1 and ports[1] or subject, new, old)
    end
    old = new or old -- the next poll covers the gap of a failed one
    if round ~= rounds then
      out.text("Checking counts...")
    end
  end
  dropin.finish(args)
end
