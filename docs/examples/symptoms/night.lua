-- Started at 02:30, one uplink damages packets from 03:04 to 03:07. At 03:08, a link of another job goes down once.
sim.fat_tree { leaves = 4, hosts = 8, rate = "4xNDR" }
sim.traffic { load = 0.02 }
sim.bad_cable { port = "leaf02/9", ber = 1e-8, at = "34m", lasting = "3m" }
sim.unplug { port = "leaf04/3", at = "38m", lasting = "2s" }
