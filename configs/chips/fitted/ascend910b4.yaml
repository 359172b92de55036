# Written by `perfmodel calibrate`. Mean error of the task time: 6.9%,
# and about 7.6% with each family left out of the fit.
version: 1
base: ascend910b4
launch.init: {value: "10.6 us", basis: fitted, source: "+-6%; 12 rows of copy.csv, elementwise.csv, matmul.csv"}
