script {
  summary = "Say whether this host's retries go with errors on its own cable",
  args = {
    { "--link", default = "mlx5_0/1", help = "the local InfiniBand port" },
    { "--window", type = "duration", default = "5s", positive = true, help = "how long to watch" },
  },
}

local function read(link)
  return { cable = assert(pma.read(link.guid)), host = assert(rdma.counters(link)), paths = assert(acm.counters()) }
end

function main(args)
  local link = assert(rdma.links(args.link))[1]
  if not link.guid then out.reject(link.name .. " is not an InfiniBand port") end
  local before = read(link)
  clock.sleep(args.window)
  local after = read(link)

  -- A rise is nil if the counter was reset or is saturated, and that must not pass for zero.
  local function rise(source, name)
    return assert(after[source]:since(before[source])[name], "the rise of " .. name .. " is not known")
  end
  local damaged, retries = rise("cable", "PortRcvErrors"), rise("host", "local_ack_timeout_err")
  local unresolved = rise("paths", "error_count")

  if retries > 0 then
    local advice = damaged > 0 and "check this host's cable" or "run `ibtally health` to look further along the path"
    out.finding { kind = damaged > 0 and "own-cable" or "elsewhere", link = link, value = retries,
      message = ("%d retries and %d damaged packets: %s"):format(retries, damaged, advice) }
  end
  if unresolved > 0 then
    out.finding { kind = "unresolved", link = link, value = unresolved,
      message = ("ibacm failed %d lookups: check the subnet manager"):format(unresolved) }
  end
  out.summary { retries = retries, damaged = damaged, unresolved = unresolved }
end
