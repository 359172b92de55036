description: A tile that helps with B in NZ and hurts with B row-major. From CATLASS's tuning guide, measured on an Atlas A2
kernel: matmul
chip: ascend910b3
params: {m: 20, n: 6144, k: 16384, b_layout: nz, l1_tile: [128, 256, 256], preload_next_tile: true, shuffle_k: true}
sweep:
  params.b_layout: [nz, row]
  params.l1_tile: [[128, 256, 256], [32, 320, 128]]
