"""AscendDequant: int32 accumulators times a scale."""

from perfmodel.kernels.dequant.kernel import dequant
from perfmodel.kernels.dequant.params import dequant_tmp_size

__all__ = ["dequant", "dequant_tmp_size"]
