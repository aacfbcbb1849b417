-- One link goes down every 25 minutes, which a look of a few seconds misses.
sim.fat_tree { leaves = 4, hosts = 8, rate = "4xNDR" }
sim.traffic { load = 0.02 }
sim.flap { port = "leaf03/2", at = "7m", every = "25m" }
