description: The 24 attention heads of FLUX.1, 4608 tokens by 128, from fractal form to token-major rows
kernel: transpose
chip: ascend950pr
params:
  b: 1
  n: 24
  s: 4608
  d: 128
  tile: [64, 128]
  buffers: 2
variants:
  one buffer: {params.buffers: 1}
  wide tile: {params.tile: [16, 512]}
  tall tile: {params.tile: [192, 128]}
  tall tile, one buffer: {params.tile: [192, 128], params.buffers: 1}
  smallest temporary: {params.tmp: min}
