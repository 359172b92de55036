version: 1
base: ascend910b4
description: A chip in format 1, which every later release must open
cube_cores: 16
clock: 1.5 GHz
hbm:
  bandwidth: {value: 1200 GB/s, basis: published, source: a data sheet}
  efficiency: 0.85
l2: {capacity: 64 MiB}
