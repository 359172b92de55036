description: Qwen3-32B's linear layers in MXFP8, from decoding one token to a prefill of 4096
kernel: matmul
chip: ascend950pr
params: {m: 1, n: 10240, k: 5120, dtype: mxfp8, b_layout: column, tiling: auto}   # a tile for each shape
sweep:
  layer:
    qkv: {n: 10240, k: 5120}
    out: {n: 5120, k: 8192}
    gate and up: {n: 51200, k: 5120}
    down: {n: 5120, k: 25600}
  params.m: [1, 4, 16, 64, 256, 1024, 4096]
