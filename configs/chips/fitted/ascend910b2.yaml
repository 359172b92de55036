# Written by `perfmodel calibrate`. Mean error of the task time: 10.5%,
# and about 10.5% with each family left out of the fit.
version: 1
base: ascend910b2
hbm.efficiency: {value: 0.567, basis: fitted, source: "+-6%; 24 rows of copy.csv, elementwise.csv, matmul.csv"}
