description: Eight experts of Qwen3-30B-A3B's up projection, unevenly routed, in four number formats
kernel: grouped_matmul
chip: ascend950pr
params: {group_sizes: [310, 0, 41, 128, 7, 0, 500, 38], n: 1536, k: 2048, dtype: bfloat16}
variants:
  W8A16: {params.b_dtype: int8}
  W8A8, per token: {params.dtype: int8, params.epilogue: dequant}
  MXFP8: {params.dtype: mxfp8, params.b_layout: column}
