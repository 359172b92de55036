description: A matmul whose GELU runs on the vector cores, fed through UB
kernel: matmul_gelu.py:matmul_gelu
params: {m: 1024, n: 1024, k: 512, tile: [128, 256, 64]}
variants:
  small tile: {params.tile: [64, 128, 64]}
