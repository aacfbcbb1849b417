-- A check for `health`: a storage server must not lose a single packet, where any other host may lose a few.
-- Copy it to /etc/ibtally/scripts/checks. In health.conf, `storage_hosts` is then a setting.
return {
  needs = { "errors" },
  settings = { storage_hosts = "^store" },
  kinds = {
    ["storage-drops"] = {
      severity = "critical",
      advice = "Tell the storage team.",
      describe = function(facts)
        return "packets for storage are lost", ("%d packets for %s were discarded."):format(facts.packets, facts.host)
      end,
    },
  },
  run = function(case)
    for port, _, packets in case.delta:over { PortXmitDiscards = 0 } do
      local host = port.peer and port.peer.node.host
      if host and host:match(case.rules.storage_hosts) then
        case:add("storage-drops", { port = port, facts = { host = host, packets = packets }, weight = packets })
      end
    end
  end,
}
