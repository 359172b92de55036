# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 7.6%.
version: 1
base: ascend910b1
hbm.efficiency: {value: 0.914, basis: fitted, source: "+-8%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "206 ns", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 2.8, basis: fitted, source: "+-48%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.request_time: {value: "0.0416 ns", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.91, basis: fitted, source: "+-30%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "6.18 TB/s", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.rate: {value: "83.3 B/cycle", basis: fitted, source: "+-9%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "626 cycles", basis: fitted, source: "+-34%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.request_time: {value: "3.21 cycles", basis: fitted, source: "+-25%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.miss_time: {value: "1.47 cycles", basis: fitted, source: "+-43%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 1.97, basis: fitted, source: "+-21%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "109 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "19.2 cycles", basis: fitted, source: "+-14%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.miss_time: {value: "0.959 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.same_address_cost: {value: 1.9, basis: fitted, source: "+-21%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.ub_to_gm.latency: {value: "187 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.rate: {value: "62.4 B/cycle", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "167 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.overhead: {value: "35.8 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
cube.latency: {value: "19 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "21.6 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
scalar.instruction: {value: "10.4 cycles", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
scalar.matmul_operations: {value: 155, basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "855 ns", basis: fitted, source: "barely determined; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.completion: {value: "1.4 us", basis: fitted, source: "at its bound; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.per_core: {value: "97.3 ns", basis: fitted, source: "+-46%; 68 rows of copy.csv, elementwise.csv, matmul.csv"}
