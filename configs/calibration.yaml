# The values that `calibrate` may fit: the physical bounds of each, and the architectures on which it is fitted
# unless `--fit` names others. The shipped rows do not determine the rest, which stay as published or assumed, or
# are `tied` to another: every path crosses the same fabric to the same L2.
hbm.efficiency: {bounds: [0.3, 1], on: [3510, 2201]}
hbm.latency: {bounds: [30 ns, 800 ns], on: [3510, 2201]}
hbm.loaded_latency: {bounds: [1, 10], on: [3510, 2201]}
hbm.request_time: {bounds: [0 ns, 0.1 ns]}
hbm.write_cost: {bounds: [1, 2], on: [3510, 2201]}
l2.bandwidth: {bounds: [1 TB/s, 12 TB/s], on: [3510, 2201]}
l2.aliasing_cost: {bounds: [1, 4], on: [2201]}
paths.gm_to_l1.rate: {bounds: [30 B/cycle, 256 B/cycle]}
paths.gm_to_l1.latency: {bounds: [100 cycles, 1500 cycles], on: [3510, 2201]}
paths.gm_to_l1.outstanding: {bounds: [16, 2048], on: [3510, 2201]}
paths.gm_to_l1.row_time: {bounds: [0 cycles, 8 cycles], on: [3510, 2201]}
paths.gm_to_l1.request_time: {bounds: [0 cycles, 8 cycles]}
paths.gm_to_l1.miss_time: {bounds: [0 cycles, 20 cycles]}
paths.gm_to_l1.same_address_cost: {bounds: [1, 4], on: [3510, 2201]}
paths.gm_to_ub.shared_rate: {bounds: [60 B/cycle, 256 B/cycle], on: [3510]}
paths.gm_to_ub.latency: {bounds: [100 cycles, 1500 cycles], tied: {3510: paths.gm_to_l1.latency, 2201: paths.gm_to_l1.latency}}
paths.gm_to_ub.outstanding: {bounds: [16, 2048], on: [2201], tied: {3510: paths.gm_to_l1.outstanding}}
paths.gm_to_ub.interval: {bounds: [2 cycles, 100 cycles], on: [3510, 2201]}
paths.gm_to_ub.miss_time: {bounds: [0 cycles, 20 cycles]}
paths.gm_to_ub.same_address_cost: {bounds: [1, 4], on: [2201]}
paths.ub_to_gm.rate: {bounds: [40 B/cycle, 128 B/cycle]}
paths.ub_to_gm.latency: {bounds: [80 cycles, 1500 cycles], tied: {2201: paths.gm_to_l1.latency}}
paths.l0c_to_gm.rate: {bounds: [60 B/cycle, 128 B/cycle], on: [3510]}
paths.l0c_to_gm.latency: {bounds: [80 cycles, 1500 cycles], on: [3510], tied: {2201: paths.gm_to_l1.latency}}
paths.l0c_to_gm.unaligned_time: {bounds: [0 cycles, 60 cycles], on: [3510]}
cube.overhead: {bounds: [0 cycles, 60 cycles]}
cube.latency: {bounds: [10 cycles, 200 cycles], on: [3510]}
vector.launch: {bounds: [5 cycles, 150 cycles], on: [3510, 2201]}
vector.window: {bounds: [20, 200], on: [3510]}
scalar.instruction: {bounds: [1 cycles, 30 cycles]}
scalar.matmul_operations: {bounds: [0, 500]}
launch.init: {bounds: [0.1 us, 20 us], on: [3510, 2201]}
launch.completion: {bounds: [0.1 us, 1.4 us]}  # no measured task outlasts its busiest core by more
launch.per_core: {bounds: [0 ns, 200 ns]}
