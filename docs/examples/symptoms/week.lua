-- Two cables go bad. One gets a new module on the first day, and is well from then on.
sim.fat_tree { leaves = 2, spines = 1, hosts = 2 }
sim.traffic { load = 0.02 }
sim.bad_cable { port = "leaf01/2", at = "2h", lasting = "8h" }
sim.unplug { port = "leaf01/2", at = "10h", lasting = "2m" }
sim.module { port = "leaf01/2", serial = "SIM0NEW0001", at = "601m" }
sim.bad_cable { port = "leaf02/1", at = "40h" }
