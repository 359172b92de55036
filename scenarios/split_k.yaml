description: When does splitting k pay? DeepSeek-V3's router, whose 256 columns leave most cores without a tile
kernel: matmul
chip: ascend950pr
params: {m: 16, n: 256, k: 7168, dtype: bfloat16, b_layout: column, l1_tile: [128, 256, 256]}
sweep:
  params.m: [16, 128, 512, 1024, 2048, 4096, 5632, 8192]
  params.split_k: [1, 2, 4, 8, 16, stream]
