description: One token leaves most cores idle until the tile is narrow. From CATLASS's tuning guide, measured on an Atlas A2
kernel: matmul
chip: ascend910b1
params: {m: 1, n: 768, k: 5120, dtype: float32, b_layout: column, l1_tile: [128, 128, 256], l0_k: 64, cores: 24}
variants:
  narrow tile: {params.l1_tile: [16, 32, 1024], params.l0_k: 256}
