"""The definition of the chip, in SimPy. Read chip.py, cores.py, pipes.py, flags.py and port.py, in that order."""

from perfmodel.sim.model.chip import ChipModel

__all__ = ["ChipModel"]
