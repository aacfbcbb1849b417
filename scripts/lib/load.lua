-- Throughput and waiting, for perfreport and top.
local units = require "ibtally.units"

local load = {}

---@class Row
---@field port Port
---@field sent number|nil bytes each second; nil where the counter is saturated or was reset
---@field received number|nil
---@field use number|nil the busier direction's share of the link's capacity
---@field waits number|nil for each packet sent

---Gives a row for each cabled port.
---@param rates Sweep
---@return Row[]
function load.rows(rates)
  local rows = {}
  for port, rate in rates:each() do
    if port.peer then
      local sent, received, packets, waits = rate.PortXmitData, rate.PortRcvData, rate.PortXmitPkts, rate.PortXmitWait
      local gbps = port.gbps
      rows[#rows + 1] = {
        port = port, sent = sent and sent * 4, received = received and received * 4,
        use = sent and received and gbps and math.max(sent, received) * 32 / (gbps * 1e9),
        waits = waits and packets and waits / math.max(packets, 1),
      }
    end
  end
  return rows
end

---Sorts rows, largest first and unknown last.
---@param rows Row[]
---@param key string
function load.sort(rows, key)
  table.sort(rows, function(a, b) return (a[key] or -1) > (b[key] or -1) end)
end

---Cuts a port's label from the left, since names differ most at their ends.
---@param port Port
---@param width integer
---@return string
local function fit(port, width)
  local label = port.label
  return ("%-" .. width .. "s"):format(#label > width and "~" .. label:sub(-(width - 1)) or label)
end

---Lays out a row, or the heading if there is none.
---@param row Row|nil
---@param width integer columns for the two names
---@return string
function load.line(row, width)
  local half, numbers = math.min(math.floor(width / 2), 60), " %10s %10s %4s %6s"
  if not row then
    return (("%-" .. half .. "s"):rep(2) .. numbers):format("PORT", "TO", "SENT", "RECEIVED", "USE", "WAITS")
  end
  return fit(row.port, half - 1) .. " " .. fit(row.port.peer, half) .. numbers:format(units.si(row.sent, "B/s"),
    units.si(row.received, "B/s"), units.percent(row.use), units.si(row.waits))
end

---Reports a row.
---@param row Row
function load.report(row)
  out.record("load", { port = row.port, sent_bytes_per_second = row.sent, received_bytes_per_second = row.received,
    use = row.use, waits_per_packet = row.waits, text = load.line(row, 44) })
end

---Reports the rows whose throughput is not known as unchecked.
---@param rows Row[]
function load.report_unknown(rows)
  for _, row in ipairs(rows) do
    if not (row.sent and row.received) then
      out.unchecked { kind = "no-rate", port = row.port, message = "its data counters are saturated or were reset" }
    end
  end
end

return load
