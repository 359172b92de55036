description: The attention output projection of FLUX.1 at 1024 x 1024 pixels, as a W4A4 SVDQuant layer
kernel: svd_quant
chip: ascend950pr
params:
  m: 4096
  n: 3072
  k: 3072
  rank: 32
  schedule: {order: swizzle, offset: 3, direction: 0}
data: {seed: 0}
variants:                # the scenario itself takes the Common tiles
  small tiles: {params.tiling: small}
  swizzle <1,0>: {params.schedule: {offset: 1, direction: 0}}
  swizzle <8,0>: {params.schedule: {offset: 8, direction: 0}}
  swizzle <3,1>: {params.schedule: {offset: 3, direction: 1}}
  # That layer fits in L2, so its swizzles tie. Wan2.2's up projection on 8192 tokens does not.
  Wan <3,0>: {params: &wan {m: 8192, n: 13824, k: 5120}}
  Wan <8,0>: {params: *wan, params.schedule: {offset: 8, direction: 0}}
  Wan <1,1>: {params: *wan, params.schedule: {offset: 1, direction: 1}}
