description: The int32 result of an int8 layer, 4096 tokens by 7168 channels, scaled to bfloat16
kernel: dequant
chip: ascend950pr
params:
  m: 4096
  n: 7168
  dst: bfloat16
  tile: [2, 1024]
  buffers: 2
variants:
  one buffer: {params.buffers: 1}
  small tile: {params.tile: [1, 1024]}
  small tile, one buffer: {params.tile: [1, 1024], params.buffers: 1}
  large tile: {params.tile: [16, 1024]}
  large tile, one buffer: {params.tile: [16, 1024], params.buffers: 1}
