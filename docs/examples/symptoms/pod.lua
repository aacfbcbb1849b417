-- A new pod, in which two cables are swapped and one is dirty. plan.csv has its cabling.
sim.fat_tree { leaves = 2, spines = 1, hosts = 2, rate = "4xNDR" }
sim.swap_cables { port = "leaf01/2", with = "leaf02/1" }
sim.dim_lane { port = "leaf02/3" }
