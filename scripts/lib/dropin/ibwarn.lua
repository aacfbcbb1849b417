-- Says what could not be read in the words of infiniband-diags, for programs that count those lines.
local ibwarn = {}

local TIMED_OUT = "110; Connection timed out"

-- The kinds of unchecked record that stand for a failed PMA query.
local FAILED_QUERY = {
  timeout = true, unreliable = true, busy = true, redirect = true, refused = true, unsupported = true,
  impossible = true, moved = true, failed = true, ["no-lid"] = true, ["duplicate-lid"] = true,
}

---@param text string
local function warn(text)
  local _, id = process.self()
  out.warn(text, ("ibwarn: [%d] "):format(id))
end

---@param port Port whose link is up, with nothing known beyond it
local function say_unreachable(port)
  local text = "umad (DR path slid 0; dlid 0; %s,%d Attr 0x11:0) bad status %s"
  out.warn(text:format(port.route, port.number, TIMED_OUT), "src/query_smp.c:197; ")
end

---@param node Node
---@param numbers integer[]
---@param kind string
local function say_failed(node, numbers, kind)
  local lid = node:port(numbers[1]).lid
  if kind == "timeout" then
    warn(("mad_rpc: _do_madrpc failed; dport (Lid %d)"):format(lid))
  end
  for _, number in ipairs(numbers) do
    warn(("print_errors: IB_GSI_PORT_COUNTERS query failed on %s, Lid %d port %d"):format(node.name, lid, number))
  end
end

---Writes the lines that the real tools would for an unchecked record, if there are any.
---@param record table
---@return boolean said
local function say(record)
  local port = record.port
  local node = record.node or port and port.node
  if record.kind == "unreachable" and port and port.route and port.physical_state == "LinkUp" then
    say_unreachable(port)
  elseif FAILED_QUERY[record.kind] and node then
    say_failed(node, record.ports or { port.number }, record.kind)
  else
    return false
  end
  return true
end

---From now on, each failed query gives the lines of the real tools.
---@param alone? boolean they replace ibtally's own line, wherever there are any
function ibwarn.watch(alone)
  out.watch("unchecked", function(record)
    if say(record) and alone then
      record.text = false
    end
  end)
end

return ibwarn
