description: An Ascend C program, with its macros swept and searched.
source:
  file: add_relu.asc
  defines: {TILE: 1024, BUFFERS: 2}
  args: [1000003]
sweep:
  source.defines.TILE: [512, 4096]
  chip: [ascend950pr, ascend910b1]
search:
  source.defines.TILE: [2048, 8192]
  source.defines.BUFFERS: [1, 2]
