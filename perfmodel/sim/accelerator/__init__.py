"""Gives the SimPy model's ticks for timing alone, from flat tables and in compiled code."""

from perfmodel.sim.accelerator.engine import Accelerator, OutOfTokens
from perfmodel.sim.accelerator.floors import floors
from perfmodel.sim.accelerator.lowering import Lowered
from perfmodel.sim.accelerator.screening import forecasts

__all__ = ["Accelerator", "Lowered", "OutOfTokens", "floors", "forecasts"]
