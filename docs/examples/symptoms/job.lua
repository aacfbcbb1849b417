-- The hosts' own cables are good. One uplink that their traffic crosses has trained at half its width.
sim.fat_tree { leaves = 4, hosts = 8, rate = "4xNDR" }
sim.traffic { load = 0.02 }
sim.degrade { port = "leaf02/9", rate = "2xNDR" }
