"""Vector calls on LocalTensors."""

from perfmodel.ascendc.calls.vector import control, conversions, elementwise, sweeps

__all__ = ["control", "conversions", "elementwise", "sweeps"]
