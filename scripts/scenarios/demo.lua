-- The demo fabric: 102 hosts, busy for four months, with a handful of faults.
sim.fat_tree { leaves = 6, spines = 4, hosts = 16, spare = 2, rate = "4xHDR" }

-- An older switch for storage and logins, and a newer one on trial.
sim.node { name = "edge01", type = "switch", ports = 12 }
sim.node { name = "lab01", type = "switch", ports = 8 }
sim.cable { from = "edge01", to = "spine01", rate = "12xEDR" }
sim.cable { from = "edge01", to = "spine02", rate = "8xEDR" }
sim.cable { from = "lab01", to = "spine03", rate = "4xHDR" }
sim.cable { from = "lab01", to = "spine04", rate = "4xHDR" }
for _, host in ipairs {
  { "store1 mlx5_0", "edge01", "4xEDR" },
  { "store2 mlx5_0", "edge01", "4xFDR" },
  { "login1 mlx4_0", "edge01", "4xFDR10" },
  { "tape1 mthca0", "edge01", "4xSDR" },
  { "test1 mlx5_0", "lab01", "4xXDR" },
  { "test2 mlx5_0", "lab01", "2xNDR" },
} do
  sim.node { name = host[1] }
  sim.cable { from = host[2], to = host[1], rate = host[3] }
end
sim.model { node = "edge01", error_bits = 32, all_ports = false }
sim.model { node = "login1", error_bits = 32 }
sim.model { node = "tape1", error_bits = 32, xmit_wait = false, basic = true }
for _, node in ipairs { "edge01", "login1", "tape1" } do
  sim.phy { node = node, agent = "old" }
end
sim.phy { node = "gpu041", firmware = "20.31.1014" }
sim.model { node = "lab01", fec = true }
sim.model { node = "test1", fec = true }

sim.mads { latency = "100us" }
sim.traffic { load = 0.3, age = "120d" }

sim.bad_cable { port = "spine02/3", ber = 2e-9 }
sim.set_counters { port = "spine02/3", counters = { SymbolErrorCounter = 1482113, PortRcvErrors = 40219 } }
sim.flap { port = "gpu023", every = "2s" }
sim.degrade { port = "gpu058", rate = "2xHDR" }
sim.dim_lane { port = "leaf06/19", lane = 2 }
sim.congest { port = "gpu077", senders = 4 }
sim.clear { port = "leaf05/13" } -- so that its 32-bit counters for each SL are not yet full
sim.set_counters { port = "edge01/5", counters = { SymbolErrorCounter = 65535 } }

-- The local host is gpu001. It also has a RoCE port for storage, and one of its jobs keeps sending again.
sim.host_port { link = "mlx5_1/1", link_layer = "Ethernet", rate = "100 Gb/sec (4X EDR)" }
sim.host_rise { link = "mlx5_1/1", counters = { rx_read_requests = 5200, np_cnp_sent = 14, cc_rx_ce_pkts = 31 } }
sim.host_process { pid = 41872, command = "train.py", qps = 4,
  counters = { rx_write_requests = 182000, local_ack_timeout_err = 37, packet_seq_err = 12, page_faults = 90 } }
sim.host_process { pid = 40310, command = "checkpointd", qps = 2,
  counters = { rx_read_requests = 2400, out_of_buffer = 3 } }
sim.host_process { command = "ib_ipoib", qp_type = "UD" }
sim.acm { requests = 40, hits = 0.9 }
