description: The activations of a DeepSeek-V3 prefill, 4096 x 7168, from float16 to int32
kernel: cast
chip: ascend950pr
params:
  count: 29360128
  src: float16
  dst: int32
  mode: ceil
  tile: 8192
  buffers: 2
variants:
  one buffer: {params.buffers: 1}
  small tile: {params.tile: 2048}
  small tile, one buffer: {params.tile: 2048, params.buffers: 1}
  large tile: {params.tile: 16384}
  large tile, one buffer: {params.tile: 16384, params.buffers: 1}
