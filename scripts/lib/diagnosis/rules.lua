-- What health judges by, and what it advises. A site overrides any of it in /etc/ibtally/health.conf, with lines such
-- as "per_hour.SymbolErrorCounter = 500" or "bad-cable.advice = Call the service desk."
return {
  -- A cable is bad when one of these rises faster, at either end. A limit of 0 means any rise at all.
  per_hour = {
    SymbolErrorCounter = 120,
    PortFECUncorrectableBlockCtr = 120,
    PortRcvErrors = 120,
    LinkErrorRecoveryCounter = 300,
    LocalLinkIntegrityErrors = 0,
    ExcessiveBufferOverrunErrors = 0,
  },
  least_errors = 3, -- fewer than this in a window give no rate
  bit_error_rate = 1e-12, -- what a window should be long enough to rule out
  raw_bit_error_rate = 1e-5, -- before error correction
  constraint_errors = 0, -- in one window
  waits_per_packet = 10,
  least_waits_per_second = 1000, -- so that an idle port's few packets do not count as congestion
  discards_per_second = 10,

  -- Findings are ranked by severity (critical, major, minor), and then in this order.
  ["missing-switch"] = { severity = "critical", advice = "Check the switch's power, fans and management log." },
  ["duplicate-guid"] = { severity = "critical", advice = "Unplug one, and give it a GUID of its own." },
  ["duplicate-lid"] = { severity = "critical", advice = "Look for a second subnet manager, and restart yours." },
  ["bad-cable"] = { severity = "critical", advice = "Reseat and clean both ends; if it goes on, replace the cable." },
  ["link-flap"] = { severity = "critical", advice = "Reseat the cable, or disable the port until it is replaced." },
  ["missing-node"] = { severity = "major", advice = "Check that the host is up, then its cable." },
  ["missing-cable"] = { severity = "major", advice = "Check that the cable is seated, and both ports enabled." },
  ["silent-node"] = { severity = "major", advice = "Check its firmware and management load, and the routes to it." },
  ["stuck-in-initialize"] = { severity = "major", advice = "Check that a subnet manager runs, and read its log." },
  ["switch-reboot"] = { severity = "major", advice = "Read the switch's log for the reason." },
  ["upstream-damage"] = { severity = "major", advice = "This cable is not at fault: check the switch that sends." },
  ["slow-link"] = { severity = "major", advice = "Reseat the cable so that it retrains; else replace it." },
  ["moved-cable"] = { severity = "major", advice = "Plug it back, or save the new topology." },
  ["partition-mismatch"] = { severity = "major", advice = "Compare the job's P_Key with the partition file." },
  ["congestion"] = { severity = "minor", advice = "Find what sends to it, or why the receiver is slow." },
  ["host-reboot"] = { severity = "minor", advice = "If that was not planned, read the host's log." },
  ["extra-switch"] = { severity = "minor", advice = "If it belongs here, save the new topology." },
  ["extra-node"] = { severity = "minor", advice = "If it belongs here, save the new topology." },
  ["extra-cable"] = { severity = "minor", advice = "If it belongs here, save the new topology." },
  ["blind-spot"] = { severity = "minor", advice = "Clear it with:" },
}
