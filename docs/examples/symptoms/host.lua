-- This host's second port is slower than its first.
sim.fat_tree {}
sim.host_port { link = "mlx5_0/1", rate = "400 Gb/sec (4X NDR)" }
sim.host_port { link = "mlx5_1/1", rate = "200 Gb/sec (2X NDR)" }
