-- This host's RoCE port tells its switch to pause for 40% of the time.
sim.fat_tree {}
sim.host_port { link = "mlx5_2/1", link_layer = "Ethernet", rate = "400 Gb/sec (4X NDR)" }
sim.host_rise { link = "mlx5_2/1", ethernet = { tx_prio3_pause_duration = 400000 } }
sim.host_file { path = "mlx5_2/device/current_link_width", text = "8" }
