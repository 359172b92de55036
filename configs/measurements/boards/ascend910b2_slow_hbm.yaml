# A 910B2 with the slower of the two memories that are sold under that name. No shipped row needs it.
version: 1
base: ascend910b2
hbm.efficiency: {value: 0.6, basis: assumed, source: "80% of the 1.3 TB/s that msopprof gives for boards with the slower memory"}
