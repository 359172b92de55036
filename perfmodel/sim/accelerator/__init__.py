"""The SimPy model's ticks and counters, several times sooner. It carries no data and makes no trace."""

from perfmodel.sim.accelerator.engine import Accelerator

__all__ = ["Accelerator"]
