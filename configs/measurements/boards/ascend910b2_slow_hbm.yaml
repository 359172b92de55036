# The board of pto-dsl's matmul guide, whose chip is inferred from the configuration that the guide quotes.
# Its matmuls with m = 128 do little but read their weights, and reach 0.8 TB/s. A 910B1 streams at 1.4 TB/s.
# The value was chosen with these rows in view, so no figure for left-out rows uses it.
version: 1
base: ascend910b2
hbm.efficiency: {value: 0.6, basis: assumed, source: "80% of the 1.3 TB/s that msopprof gives for boards with the slower memory"}
