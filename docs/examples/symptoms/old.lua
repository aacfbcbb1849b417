-- A fabric that has run for a year. One cable has lost packets all that time, and one has a counter that is stuck.
sim.fat_tree { leaves = 4, hosts = 8, rate = "4xHDR" }
sim.traffic { load = 0.02, age = "365d" }
sim.model { node = "leaf04", error_bits = 32 }
sim.set_counters { port = "leaf01/3", counters = { SymbolErrorCounter = 900000, PortRcvErrors = 24000 } }
sim.set_counters { port = "leaf04/5", counters = { SymbolErrorCounter = 65535 } }
sim.unplug { port = "leaf03/8" } -- its host has been scrapped
sim.degrade { port = "leaf02/4", rate = "2xHDR" }
