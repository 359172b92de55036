description: The linear layers of FLUX.1 at 1024 x 1024 pixels and of Qwen-Image at 1664 x 928, with both upstream tilings
kernel: svd_quant
chip: ascend950pr
params: {m: 4096, n: 3072, k: 3072, rank: 32}
sweep:
  layer:
    FLUX image qkv: {m: 4096, n: 9216, k: 3072}
    FLUX image out: {m: 4096, n: 3072, k: 3072}
    FLUX image up: {m: 4096, n: 12288, k: 3072}
    FLUX image down: {m: 4096, n: 3072, k: 12288}
    FLUX text qkv: {m: 512, n: 9216, k: 3072}
    FLUX text out: {m: 512, n: 3072, k: 3072}
    FLUX text up: {m: 512, n: 12288, k: 3072}
    FLUX text down: {m: 512, n: 3072, k: 12288}
    FLUX joined qkv: {m: 4608, n: 9216, k: 3072}
    FLUX joined out: {m: 4608, n: 3072, k: 3072}
    FLUX joined up: {m: 4608, n: 12288, k: 3072}
    FLUX joined down: {m: 4608, n: 3072, k: 12288}
    Qwen image attention: {m: 6032, n: 3072, k: 3072}
    Qwen image up: {m: 6032, n: 12288, k: 3072}
    Qwen image down: {m: 6032, n: 3072, k: 12288}
    Qwen text attention: {m: 189, n: 3072, k: 3072}   # the prompt sets m
    Qwen text up: {m: 189, n: 12288, k: 3072}
    Qwen text down: {m: 189, n: 3072, k: 12288}
  params.tiling: [common, small]
