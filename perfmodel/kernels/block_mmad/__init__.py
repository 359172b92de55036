"""The block matmul: one output tile over all its k, through L1, L0A, L0B and L0C.

A strip is one load from GM to L1. A step is one load of each operand to L0, and one Mmad.
"""

from perfmodel.kernels.block_mmad.arguments import LoopStyle, Operand, Panels, Policy, Product, Task
from perfmodel.kernels.block_mmad.block import BlockMmad, Epilogue

__all__ = ["BlockMmad", "Epilogue", "LoopStyle", "Operand", "Panels", "Policy", "Product", "Task"]
