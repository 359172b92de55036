"""The conversions that a chip's Cast has, and the register operations that they take."""

from functools import cache

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip, chip_names, load_chip
from perfmodel.numerics.dtypes import DType, float16, float32, float64, int16, int32, uint32
from perfmodel.numerics.rounding import Round

_FLOAT64_EMULATION = ("integer",) * 36  # upstream's code has some dozens; the count is assumed


def cast_mode(chip: Chip, src: DType, dst: DType, mode: Round | str | None = None) -> Round:
    """`mode`, or else the pair's default. Refuses a pair or a mode that the chip lacks."""
    own = chip.rules.casts.get(src.name, {})
    if not (modes := own.get(dst.name)):
        reach = ", ".join(name for name, modes in own.items() if modes)
        message = f"{chip.name} cannot cast {src} to {dst}; it casts {src} to {reach or 'nothing'}"
        if others := _chips_that_cast(src, dst):
            message += f". Chips that can: {others}"
        raise InputError(message, ("params", "dst" if reach else "src"))
    chosen = Round(modes[0] if mode is None else mode)
    if chosen not in modes:
        raise InputError(
            f"a cast from {src} to {dst} has no mode {chosen}; it has {', '.join(modes)}", ("params", "mode")
        )
    return chosen


@cache
def _chips_that_cast(src: DType, dst: DType) -> str:
    return ", ".join(name for name in chip_names() if dst.name in load_chip(name).rules.casts.get(src.name, {}))


def check_options(src: DType, dst: DType, saturate: bool | None, scale: float | None) -> None:
    if saturate and dst in (float32, float64):
        raise InputError(f"a cast to {dst} cannot saturate", ("params", "saturate"))
    if saturate is False and ((dst.bits == 4 and not dst.is_integer) or (src, dst) == (int16, uint32)):
        raise InputError(f"a cast from {src} to {dst} always saturates", ("params", "saturate"))
    if scale is not None and (src, dst) != (int32, float16):
        raise InputError(f"only a cast from int32 to float16 takes a scale, not {src} to {dst}", ("params", "scale"))
    if scale and not 2**-25 < abs(scale) < 65520:
        raise InputError(f"float16 cannot hold the scale {scale}", ("params", "scale"))


def cast_ops(chip: Chip, src: DType, dst: DType) -> tuple[str, ...]:
    """What one register's conversion takes, by the names in the chip's `vector.ops`."""
    if float64 in (src, dst):
        return _FLOAT64_EMULATION
    if (src, dst) == (int32, float16) and chip.vector.style == "register":
        return "cast_slow", "muls", "muls", "muls", "cast"
    alike = src.is_integer == dst.is_integer and src.table is None and dst.table is None
    return ("cast",) if alike else ("cast_slow",)
