-- A host's error counters: those that rose too fast, and those whose rise is not known.

local SETS = { "port_counters", "counters", "net_counters" }

-- Each driver's count of the queue pairs that gave up after their last retry.
local GAVE_UP = {
  req_transport_retries_exceeded = true,
  max_retry_exceeded = true,
  req_tx_retry_excd_err = true,
  retry_exceeded_err = true,
}

-- A fault anywhere on the way, or a peer that has crashed, raises these on every host of a job. Draining those
-- would take healthy nodes away, so they are minor.
local OF_THE_PATH = {
  PortXmitDiscards = true,
  local_ack_timeout_err = true,
  packet_seq_err = true,
  implied_nak_seq_err = true,
  roce_adp_retrans = true,
  to_retransmits = true,
  seq_err_naks_rcvd = true,
  tx_rdma_ack_timeout = true,
  req_rx_pkt_seq_err = true,
  req_rx_impl_nak_seq_err = true,
  tx_rdma_retx_pkts = true,
  retrans_timeout_events = true,
  unresponsive_remote_events = true,
  impaired_remote_conn_events = true,
}

---One counter of one link.
---@class HostCounter
---@field link HostLink
---@field name string
---@field now Sample
---@field delta? Sample nil if there is no earlier reading

---@param case Case
---@param counter HostCounter
---@param limit number
local function add_rise(case, counter, limit)
  local name, delta = counter.name, assert(counter.delta)
  local rise = ("%d"):format(delta:at_least(name))
  if delta:state(name) ~= "ok" then
    rise = "at least " .. rise -- it saturated or was reset on the way
  end

  local facts = {
    expected = limit == 0 and "no rise" or "at most " .. limit .. "/s",
    actual = ("a rise of %s in %.0f s"):format(rise, delta.seconds),
  }
  local info = pma.describe(name)
  local message = ("%s: expected %s, found %s"):format(name, facts.expected, facts.actual)
  case:add(GAVE_UP[name] and "gave-up" or "counter-rose", {
    link = counter.link,
    severity = OF_THE_PATH[name] and "minor" or nil,
    part = name,
    counter = name,
    value = delta:at_least(name),
    facts = facts,
    message = GAVE_UP[name] and "a queue pair gave up: " .. message or message,
    advice = info and info.advice,
  })
end

---@param counter HostCounter
---@return string|nil kind
---@return string|nil message
local function doubt_about(counter)
  local name, now, delta = counter.name, counter.now, counter.delta
  local state = now:state(name)
  local rise_state = delta and delta:state(name) or "ok"
  if state == "saturated" then
    return state, ("%s is stuck at %s, so rises go unseen: clear it, or --ignore it"):format(name, now:exact(name))
  elseif state == "impossible" then
    return state, name .. " has an impossible value, so rises go unseen: clear it, or --ignore it"
  elseif state == "failed" then
    return "unreadable", name .. " cannot be read; --ignore leaves it out"
  elseif rise_state ~= "ok" then
    return rise_state, name .. " was reset or unreadable since the last run, so its rise is not known"
  end
  return nil, nil
end

---@param case Case
---@param counter HostCounter
---@param limit number
local function judge(case, counter, limit)
  local delta = counter.delta
  local kind, message = doubt_about(counter)
  if delta and delta:at_least(counter.name) > limit * delta.seconds then
    if not case.rules.roce_per_second[counter.name] then -- those are judged together, by their cause
      add_rise(case, counter, limit)
    end
  elseif kind then
    case:doubt { kind = kind, link = counter.link, counter = counter.name, message = assert(message) }
  end
end

---Notes the rows that were read before, of links that are still there, and that give no difference.
---@param case Case
local function doubt_unpaired(case)
  local is_there = {}
  for _, link in ipairs(assert(case.after.sweep).links) do
    is_there[link.name] = true
  end

  for link, err, set, part in case.delta:row_failures() do
    local was_read = is_there[link.name] and set ~= "adapter" and case.before.sweep:get(link, set, part)
    if was_read and err.kind == "clock" then
      case:doubt { kind = "clock", link = link, message = "the clock is not past the last run, so rises are not known" }
    elseif was_read and err.kind == "unpaired" then
      case:doubt { kind = "unpaired", link = link, message = ("it no longer has its %s"):format(part or set) }
    end
  end
end

---@param case Case
local function run(case)
  if case.delta then
    doubt_unpaired(case)
  end

  local totals = assert(case.after.sweep)
  local is_watched = {}
  for _, set in ipairs(SETS) do
    for link, now, _, part in totals:rows(set) do
      local delta = case.delta and case.delta:get(link, set, part)
      for _, name in ipairs(now:names()) do
        local limit = case.rules.roce_per_second[name] or case.rules.per_second[name]
        if limit then
          judge(case, { link = link, name = name, now = now, delta = delta }, limit)
          is_watched[link.name] = is_watched[link.name] or now:state(name) ~= "failed"
        end
      end
    end
  end

  for _, link in ipairs(totals.links) do
    if not is_watched[link.name] then
      local message = "it has no error counter to watch; --links-only accepts that"
      case:doubt { kind = "no-counters", link = link, message = message }
    end
  end
end

---@type Check
return {
  uses = SETS,
  settings = {
    per_second = {
      SymbolErrorCounter = 0,
      LinkErrorRecoveryCounter = 0,
      LinkDownedCounter = 0,
      PortRcvErrors = 0,
      LocalLinkIntegrityErrors = 0,
      ExcessiveBufferOverrunErrors = 0,
      PortXmitDiscards = 100,
      -- mlx5's retransmissions
      local_ack_timeout_err = 1,
      packet_seq_err = 10,
      implied_nak_seq_err = 10,
      roce_adp_retrans = 100,
      rx_icrc_encapsulated = 0,
      req_transport_retries_exceeded = 0,
      -- Broadcom
      to_retransmits = 1,
      seq_err_naks_rcvd = 10,
      rx_roce_discards = 100,
      tx_roce_discards = 100,
      max_retry_exceeded = 0,
      -- AMD
      tx_rdma_ack_timeout = 1,
      req_rx_pkt_seq_err = 10,
      req_rx_impl_nak_seq_err = 10,
      tx_rdma_retx_pkts = 100,
      req_tx_retry_excd_err = 0,
      -- EFA
      rx_drops = 100,
      retrans_timeout_events = 1,
      unresponsive_remote_events = 1,
      impaired_remote_conn_events = 1,
      -- soft-RoCE
      link_downed = 0,
      retry_exceeded_err = 0,
    },
  },
  kinds = {
    ["counter-rose"] = {
      severity = "major",
      rank = 200,
      advice = "Find out what this counter counts; `ibtally health` judges the cable.",
    },
    -- It is minor, since the crash of a peer or of its process raises it on every host of the job.
    ["gave-up"] = {
      severity = "minor",
      rank = 199,
      advice = "Check that the other host and its process are alive, then the path between the two.",
    },
  },
  run = run,
}
