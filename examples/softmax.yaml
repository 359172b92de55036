description: A row softmax, call by call and fused
kernel: softmax.py:softmax
params: {rows: 1024, columns: 1000, tile: 4}
variants:
  one buffer: {params.buffers: 1}
  fused: {params.fused: true}
