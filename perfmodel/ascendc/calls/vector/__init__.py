"""Vector calls on LocalTensors."""

from perfmodel.ascendc.calls.vector import (
    compare,
    control,
    conversions,
    elementwise,
    gathers,
    reductions,
    shuffles,
    sorting,
    sweeps,
)

__all__ = ["compare", "control", "conversions", "elementwise", "gathers", "reductions", "shuffles", "sorting", "sweeps"]
