# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 4.6%.
version: 1
base: ascend950pr
hbm.efficiency: {value: 0.953, basis: fitted, source: "+-1%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "159 ns", basis: fitted, source: "+-18%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 5.64, basis: fitted, source: "+-18%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.14, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "5.95 TB/s", basis: fitted, source: "+-6%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "270 cycles", basis: fitted, source: "+-11%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "270 cycles", basis: fitted, source: "+-11%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.outstanding: {value: 493.0, basis: fitted, source: "+-6%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.outstanding: {value: 493.0, basis: fitted, source: "+-6%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.row_time: {value: "1.07 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 2.08, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.shared_rate: {value: "97.5 B/cycle", basis: fitted, source: "+-12%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "39.6 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.rate: {value: "128 B/cycle", basis: fitted, source: "at its bound; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "811 cycles", basis: fitted, source: "+-22%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.unaligned_time: {value: "28.6 cycles", basis: fitted, source: "+-9%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.latency: {value: "129 cycles", basis: fitted, source: "+-33%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "41.5 cycles", basis: fitted, source: "+-11%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.window: {value: 97, basis: fitted, source: "+-3%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "1.81 us", basis: fitted, source: "+-11%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
