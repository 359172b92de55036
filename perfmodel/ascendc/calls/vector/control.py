"""The CTRL register, whose bits say what saturates."""

from dataclasses import dataclass

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import DType

_FLOATS_OVERFLOW, _CASTS_WRAP, _GLOBAL = 48, 59, 60
_FLAGS = {"FLOAT": _FLOATS_OVERFLOW, "CAST": _CASTS_WRAP}
_MODELLED = 1 << _FLOATS_OVERFLOW | 1 << _CASTS_WRAP | 1 << _GLOBAL
_ALWAYS_CLEAR = 1 << 45 | 1 << 50 | 1 << 53  # the atomic mode's bits are not among them: SetAtomicAdd changes those
_AFTER_RESET = 1 << _GLOBAL


@dataclass
class Control(Registers):
    bits: int = _AFTER_RESET | 1 << _FLOATS_OVERFLOW
    """The runtime starts a kernel with inf and NaN kept, though a reset clears that bit."""

    @property
    def arithmetic_saturates(self) -> bool:
        """Whether results in half are clamped, with 0 for NaN."""
        return self._is_set(_GLOBAL) and not self._is_set(_FLOATS_OVERFLOW)

    def cast_saturates(self, dst: DType, requested: bool | None = None) -> bool | None:
        """For `convert`. What an instruction itself requests counts only while the global bit is clear."""
        if not dst.is_integer and not 4 < dst.bits < 32:
            return None
        if not self._is_set(_GLOBAL):
            return requested
        return not self._is_set(_CASTS_WRAP if dst.is_integer else _FLOATS_OVERFLOW)

    def _is_set(self, bit: int) -> bool:
        return bool(self.bits >> bit & 1)


@call("SetCtrlSpr")
def set_bits(core: SourceCore, first: int, last: int, value: int) -> None:
    field, control = _field(first, last), core.state(Control)
    if value << first & ~field:
        raise KernelFault(f"out of range: bits {first} to {last} of CTRL cannot hold {value}")
    if value << first & ~_MODELLED:
        raise NotModelled(f"setting bits {first} to {last} of CTRL to {value}")
    control.bits = control.bits & ~field | value << first


@call("GetCtrlSpr")
def get_bits(core: SourceCore, first: int, last: int) -> int:
    return (core.state(Control).bits & _field(first, last)) >> first


@call("ResetCtrlSpr")
def reset_bits(core: SourceCore, first: int, last: int) -> None:
    set_bits(core, first, last, (_AFTER_RESET & _field(first, last)) >> first)


@call("SetSaturationFlag", architectures=(2201,))
def set_flag(core: SourceCore, mode: str, saturates: int) -> None:
    set_bits(core, _FLAGS[mode], _FLAGS[mode], not saturates)


@call("GetSaturationFlag", architectures=(2201,))
def get_flag(core: SourceCore, mode: str) -> int:
    return not get_bits(core, _FLAGS[mode], _FLAGS[mode])


def _field(first: int, last: int) -> int:
    if not 0 <= first <= last < 64:
        raise KernelFault(f"out of range: CTRL has no bits {first} to {last}")
    field = (2 << last) - (1 << first)
    if field & ~(_MODELLED | _ALWAYS_CLEAR):
        raise NotModelled(f"the use of bits {first} to {last} of CTRL")
    return field
