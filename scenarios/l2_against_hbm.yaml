description: L2 size against HBM bandwidth, for the MLP's down projection in FLUX.1. Add --tune to re-tune each chip
kernel: svd_quant
chip: ascend950pr
params: {m: 4608, n: 3072, k: 12288, rank: 32}
sweep:
  chip.l2.capacity: [16 MiB, 32 MiB, 64 MiB, 128 MiB]
  chip.hbm.bandwidth: [0.8 TB/s, 1.6 TB/s, 3.2 TB/s]
