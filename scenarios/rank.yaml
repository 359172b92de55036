description: What the low-rank branch costs and buys, on FLUX.1's text stream. Sweep it with --data all to get the errors
kernel: svd_quant
chip: ascend950pr
params: {m: 512, n: 3072, k: 3072, rank: 32}
data: {seed: 0}
sweep:
  params.smooth: [true, false]
  params.rank: [16, 32, 64, 96, 128]
