"""CATLASS's SVDQuant matmul (example 61): Y = (X' U) V + bias + Q(X') Q(R), with Q in MXFP4."""

from perfmodel.kernels.svd_quant.kernel import svd_quant

__all__ = ["svd_quant"]
