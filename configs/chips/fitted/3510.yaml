# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 3.7%.
version: 1
base: ascend950pr
hbm.efficiency: {value: 1.0, basis: fitted, source: "at its bound; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "259 ns", basis: fitted, source: "+-16%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 3.36, basis: fitted, source: "+-12%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.request_time: {value: "0.00575 ns", basis: fitted, source: "+-47%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.3, basis: fitted, source: "+-5%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "6.1 TB/s", basis: fitted, source: "+-4%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.rate: {value: "112 B/cycle", basis: fitted, source: "+-5%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "500 cycles", basis: fitted, source: "+-23%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.miss_time: {value: "0.779 cycles", basis: fitted, source: "+-16%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 2.07, basis: fitted, source: "+-4%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.shared_rate: {value: "86.5 B/cycle", basis: fitted, source: "+-7%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "100 cycles", basis: fitted, source: "at its bound; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "37.7 cycles", basis: fitted, source: "+-4%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.miss_time: {value: "1.09 cycles", basis: fitted, source: "+-49%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.same_address_cost: {value: 1.0, basis: fitted, source: "at its bound; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.ub_to_gm.latency: {value: "123 cycles", basis: fitted, source: "barely determined; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.rate: {value: "110 B/cycle", basis: fitted, source: "+-11%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "558 cycles", basis: fitted, source: "+-32%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.unaligned_time: {value: "29.8 cycles", basis: fitted, source: "+-9%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.overhead: {value: "2.07 cycles", basis: fitted, source: "barely determined; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.latency: {value: "134 cycles", basis: fitted, source: "+-21%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "45.9 cycles", basis: fitted, source: "+-11%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.window: {value: 102, basis: fitted, source: "+-3%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
scalar.instruction: {value: "8.14 cycles", basis: fitted, source: "+-24%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
scalar.matmul_operations: {value: 190, basis: fitted, source: "+-22%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "1.64 us", basis: fitted, source: "+-22%; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.completion: {value: "1.4 us", basis: fitted, source: "at its bound; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.per_core: {value: "0 ns", basis: fitted, source: "at its bound; 71 rows of copy.csv, elementwise.csv, matmul.csv"}
