description: Tiles against swizzles for the MLP's up projection in FLUX.1, as a W4A4 SVDQuant layer
kernel: svd_quant
chip: ascend950pr
params: {m: 4608, n: 12288, k: 3072, rank: 32}
sweep:
  params.l1_tile:        # the last two do not fit in L0C and in L1
    [[256, 256, 512], [192, 256, 512], [128, 256, 512], [256, 384, 512], [256, 256, 1024]]
  params.schedule.direction: [0, 1]
  params.schedule.offset: [1, 2, 3, 4, 6, 8]
