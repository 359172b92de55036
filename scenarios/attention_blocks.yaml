description: Which block sizes suit FLUX.1's attention? Four of its 24 heads, at 1024 x 1024 with 512 text tokens
kernel: attention
chip: ascend950pr
params: {heads: 4, q_len: 4608, head_dim: 128, dtype: bfloat16}
sweep:
  params.block_q: [32, 64, 96, 128]
  params.block_kv: [64, 128, 256, 512]
