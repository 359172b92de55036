"""Gives the SimPy model's ticks for timing alone, from flat tables and in compiled code."""

from perfmodel.sim.accelerator.engine import Accelerator, OutOfTokens
from perfmodel.sim.accelerator.lowering import Lowered

__all__ = ["Accelerator", "Lowered", "OutOfTokens"]
