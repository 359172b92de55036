description: A prefill of 4 sequences of 512 tokens with 64 query heads and 8 KV heads, and a decode step after it
kernel: attention
chip: ascend950pr
params: {batch: 4, heads: 64, kv_heads: 8, q_len: 512, kv_len: 512, head_dim: 128, dtype: bfloat16}
variants:
  causal: {params.causal: true}
  through GM, on a 910B2: {chip: ascend910b2}
  decode: {params.q_len: 1}
  decode, paged: {params.q_len: 1, params.page_size: 128}
