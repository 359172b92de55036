description: B is twice the size of L2, so the order of the tiles decides how often HBM is read
kernel: matmul
chip: ascend950pr
params:
  m: 2048
  n: 16384
  k: 16384
  dtype: mxfp8
  b_layout: column
  schedule: {order: swizzle, offset: 4, direction: 0}
variants:
  row order: {params.schedule: {order: row}}
  swizzle <2,0>: {params.schedule: {offset: 2, direction: 0}}
  swizzle <4,1>: {params.schedule: {offset: 4, direction: 1}}
  aswt: {params.schedule: {order: aswt}}
