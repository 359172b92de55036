"""AscendAntiQuant: quantised weights back to a float type."""

from perfmodel.kernels.antiquant.kernel import antiquant
from perfmodel.kernels.antiquant.tmp_size import antiquant_tmp_size

__all__ = ["antiquant", "antiquant_tmp_size"]
