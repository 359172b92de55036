"""C = A x B on the cube cores."""

from perfmodel.kernels.matmul.kernel import matmul

__all__ = ["matmul"]
