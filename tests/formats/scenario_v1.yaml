version: 1
description: A scenario in format 1, which every later release must open
kernel: matmul
chip: chip_v1.yaml
params:
  m: 48
  n: 32
  k: 64
  l1_tile: [32, 32, 64]
  schedule: {order: swizzle, offset: 2, direction: 1}
l2_start: warm
data: {seed: 3}
variants:
  one stage: {params.stages: 1}
sweep:
  chip.l2.capacity: [64 MiB, 128 MiB]
