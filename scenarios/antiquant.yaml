description: An int8 weight of 4096 x 7168, with a scale and an offset for each channel, widened to bfloat16
kernel: antiquant
chip: ascend950pr
params:
  k: 4096
  n: 7168
  src: int8
  dst: bfloat16
  tile: [16, 512]
  buffers: 2
variants:
  one buffer: {params.buffers: 1}
  large tile: {params.tile: [64, 512]}
  large tile, one buffer: {params.tile: [64, 512], params.buffers: 1}
  small tile: {params.tile: [4, 512]}
  small tile, one buffer: {params.tile: [4, 512], params.buffers: 1}
