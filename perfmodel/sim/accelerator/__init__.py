"""Gives the SimPy model's ticks for timing alone, from flat tables and in compiled code."""

from perfmodel.sim.accelerator.engine import Accelerator
from perfmodel.sim.accelerator.lowering import Lowered
from perfmodel.sim.accelerator.machine import OutOfTokens

__all__ = ["Accelerator", "Lowered", "OutOfTokens"]
