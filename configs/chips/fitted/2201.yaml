# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 5.5%.
version: 1
base: ascend910b1
hbm.efficiency: {value: 0.803, basis: fitted, source: "+-4%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "177 ns", basis: fitted, source: "+-16%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 2.59, basis: fitted, source: "+-12%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.7, basis: fitted, source: "+-14%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "4.99 TB/s", basis: fitted, source: "+-9%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.aliasing_cost: {value: 2.0, basis: fitted, source: "+-13%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "195 cycles", basis: fitted, source: "+-20%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "195 cycles", basis: fitted, source: "+-20%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.ub_to_gm.latency: {value: "195 cycles", basis: fitted, source: "+-20%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "195 cycles", basis: fitted, source: "+-20%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.outstanding: {value: 123.0, basis: fitted, source: "+-5%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.row_time: {value: "2.64 cycles", basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 1.79, basis: fitted, source: "+-10%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.outstanding: {value: 113.0, basis: fitted, source: "+-7%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "21.2 cycles", basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.same_address_cost: {value: 2.32, basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "22.6 cycles", basis: fitted, source: "+-37%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "882 ns", basis: fitted, source: "+-49%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
