# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 4.8%.
version: 1
base: ascend950pr
hbm.efficiency: {value: 0.969, basis: fitted, source: "+-1%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "96.5 ns", basis: fitted, source: "+-19%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 8.03, basis: fitted, source: "+-22%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.2, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "6.48 TB/s", basis: fitted, source: "+-9%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "395 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "395 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.outstanding: {value: 377.0, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.outstanding: {value: 377.0, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.row_time: {value: "0.978 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 2.13, basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.shared_rate: {value: "103 B/cycle", basis: fitted, source: "+-10%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "39.4 cycles", basis: fitted, source: "+-5%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.rate: {value: "118 B/cycle", basis: fitted, source: "+-13%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "691 cycles", basis: fitted, source: "+-25%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.unaligned_time: {value: "28.1 cycles", basis: fitted, source: "+-9%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.latency: {value: "129 cycles", basis: fitted, source: "+-31%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "46 cycles", basis: fitted, source: "+-14%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.window: {value: 102, basis: fitted, source: "+-4%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "2.13 us", basis: fitted, source: "+-9%; 128 rows of copy.csv, elementwise.csv, matmul.csv"}
