description: A matmul with its GELU on the vector cores, against the same two as launches of their own
chip: ascend950pr
launches:
  - name: matmul with GELU
    kernel: matmul
    params: {m: 2048, n: 3072, k: 768, tiling: auto, epilogue: gelu_tanh}
variants:
  apart:
    launches:
      - {kernel: matmul, params: {m: 2048, n: 3072, k: 768, tiling: auto}, tensors: {c: hidden}}
      - {kernel: gelu, params: {rows: 2048, cols: 3072, approximate: tanh}, tensors: {x: hidden}}
