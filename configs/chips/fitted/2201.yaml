# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: 5.8%.
version: 1
base: ascend910b1
hbm.efficiency: {value: 0.804, basis: fitted, source: "+-2%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.latency: {value: "175 ns", basis: fitted, source: "+-18%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.loaded_latency: {value: 2.52, basis: fitted, source: "+-15%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
hbm.write_cost: {value: 1.7, basis: fitted, source: "+-15%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.bandwidth: {value: "4.9 TB/s", basis: fitted, source: "+-10%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
l2.aliasing_cost: {value: 1.77, basis: fitted, source: "+-13%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.latency: {value: "196 cycles", basis: fitted, source: "+-22%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.latency: {value: "196 cycles", basis: fitted, source: "+-22%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.ub_to_gm.latency: {value: "196 cycles", basis: fitted, source: "+-22%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.l0c_to_gm.latency: {value: "196 cycles", basis: fitted, source: "+-22%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.outstanding: {value: 120.0, basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.row_time: {value: "2.6 cycles", basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_l1.same_address_cost: {value: 1.78, basis: fitted, source: "+-8%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.outstanding: {value: 111.0, basis: fitted, source: "+-8%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.interval: {value: "21.2 cycles", basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
paths.gm_to_ub.same_address_cost: {value: 2.31, basis: fitted, source: "+-6%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
vector.launch: {value: "22.3 cycles", basis: fitted, source: "+-22%; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
launch.init: {value: "744 ns", basis: fitted, source: "barely determined; 76 rows of copy.csv, elementwise.csv, matmul.csv"}
