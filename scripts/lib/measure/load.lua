-- Throughput and waiting, for perfreport, top and report.
local doubts = require "ibtally.common.doubts"
local units = require "ibtally.common.units"

local load = {}

---@class Row
---@field port Port
---@field sent? number bytes each second; nil where that is not known
---@field received? number
---@field use? number the busier direction's share of the link's capacity
---@field waits? number for each packet sent
---@field capacity? number bytes each second; nil if that is not known, or changed between the readings
---@field doubts table<string, string> the state of each of its counters that is in doubt

local COUNTERS = { "PortXmitData", "PortRcvData", "PortXmitPkts", "PortXmitWait" }

---Gives what a link could carry throughout, in bytes each second.
---@param port Port
---@param earlier? Fabric the topology of the first reading
---@return number|nil
local function steady_capacity(port, earlier)
  local gbps = port.gbps
  local before = earlier and earlier:find(port)
  if not gbps or before and before.gbps ~= gbps then
    return nil
  end
  return gbps * 1e9 / 8
end

---@param port Port
---@param rate Sample
---@param earlier? Fabric
---@return Row
function load.row(port, rate, earlier)
  local row = { port = port, sent = rate:bytes("PortXmitData"), received = rate:bytes("PortRcvData"), doubts = {} }
  row.capacity = steady_capacity(port, earlier)
  if row.sent and row.received and row.capacity then
    row.use = math.max(row.sent, row.received) / row.capacity
  end

  local packets, waits = rate.PortXmitPkts, rate.PortXmitWait
  if packets and waits then
    row.waits = waits / math.max(packets, 1)
  end
  if not (row.sent and row.received and row.waits) then
    for _, counter in ipairs(COUNTERS) do
      local state = rate:state(counter)
      row.doubts[counter] = doubts.cause(counter, state) and state
    end
  end
  return row
end

---Gives a row for each cabled port.
---@param rates Sweep
---@param earlier? Fabric the topology of the first reading, if that is another
---@return Row[]
function load.rows(rates, earlier)
  local rows = {}
  for port, rate in rates:each() do
    if port.peer then
      table.insert(rows, load.row(port, rate, earlier))
    end
  end
  return rows
end

---Sorts rows, largest first and unknown last.
---@param rows table[]
---@param key string
function load.sort(rows, key)
  table.sort(rows, function(a, b)
    return (a[key] or -1) > (b[key] or -1)
  end)
end

local NUMBERS = " %10s %10s %4s %6s"
local WIDEST_NAME = 60

---Lays out a row, or the heading if there is none.
---@param row Row|nil
---@param width integer columns for the two names
---@return string
function load.line(row, width)
  local half = math.min(math.floor(width / 2), WIDEST_NAME)
  if not row then
    return term.fit("PORT", half) .. term.fit("TO", half) .. NUMBERS:format("SENT", "RECEIVED", "USE", "WAITS")
  end
  local names = term.fit(row.port.label, half - 1) .. " " .. term.fit(row.port.peer.label, half)
  local sent, received = units.si(row.sent, "B/s"), units.si(row.received, "B/s")
  return names .. NUMBERS:format(sent, received, units.percent(row.use), units.si(row.waits))
end

---Reports a row.
---@param row Row
function load.report(row)
  out.record("load", {
    port = row.port,
    sent_bytes_per_second = row.sent,
    received_bytes_per_second = row.received,
    use = row.use,
    waits_per_packet = row.waits,
    text = load.line(row, 44),
  })
end

---Reports what is not known as unchecked: each port whose throughput is not, and the waits once for each cause.
---@param rows Row[]
function load.report_unknown(rows)
  local unknown_waits = doubts.new()
  for _, row in ipairs(rows) do
    local data_state = row.doubts.PortXmitData or row.doubts.PortRcvData
    local counter = row.doubts.PortXmitWait and "PortXmitWait" or "PortXmitPkts"
    local state = row.doubts[counter]
    if data_state then
      local message = doubts.cause("a data counter", data_state) .. ", so the throughput is not known"
      out.unchecked { kind = "no-rate", port = row.port, state = data_state, message = message }
    elseif state then
      local message = doubts.cause(counter, state) .. ", so the waits are not known"
      unknown_waits:add { kind = state, port = row.port, counter = counter, message = message }
    end
  end
  unknown_waits:emit()
end

return load
