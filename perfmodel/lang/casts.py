"""The conversions that each architecture's Cast has, and the register operations that they take."""

from functools import cache

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip, chip_names, load_chip
from perfmodel.numerics.dtypes import DType, dtype, float16, float32, float64, int16, int32, uint32
from perfmodel.numerics.rounding import Round

_NONE = (Round.NONE,)
_FIVE = (Round.RINT, Round.FLOOR, Round.CEIL, Round.ROUND, Round.TRUNC)
_HIF8 = (Round.ROUND, Round.HYBRID)

# Since which architecture; sources; destinations; modes, the default first. From asc-devkit's tables for Cast.
_TABLE = (
    (2201, "int4 int8 uint8", "f16", _NONE),
    (2201, "int16 f16 bf16", "f32", _NONE),
    (2201, "int32", "int16 int64", _NONE),
    (2201, "int64", "int32", _NONE),
    (2201, "int16", "f16", _FIVE + _NONE),
    (2201, "int32", "f32", _FIVE + _NONE),
    (2201, "int32", "f16", _FIVE + _NONE + (Round.ODD,)),  # scaled, and the mode is ignored
    (2201, "f16", "int4 int8 uint8", _FIVE + _NONE),
    (2201, "f16", "int16 int32", _FIVE),
    (2201, "bf16", "int32", _FIVE),
    (2201, "f32", "int16 int32 int64 bf16 f32", _FIVE),
    (2201, "f32", "f16", _FIVE + _NONE + (Round.ODD,)),
    (2201, "int64", "f32", _FIVE),
    (3510, "int4", "bf16 int16", _NONE),
    (3510, "int8", "int16 int32", _NONE),
    (3510, "uint8", "uint16 uint32", _NONE),
    (3510, "e2m1 e1m2", "bf16", _NONE),
    (3510, "hif8", "f16 f32", _NONE),
    (3510, "e4m3fn e5m2", "f32", _NONE),
    (3510, "int16", "int4 uint8 int32 uint32", _NONE),
    (3510, "uint16", "uint8 uint32", _NONE),
    (3510, "int32", "uint8 uint16", _NONE),
    (3510, "uint32", "uint8 int16 uint16", _NONE),
    (3510, "f16", "bf16", _FIVE),
    (3510, "bf16", "f16 e2m1 e1m2", _FIVE),
    (3510, "f32", "e4m3fn e5m2", (Round.RINT,)),
    (3510, "f16 f32", "hif8", _HIF8),
    (3510, "int64", "f64", _FIVE),
    (3510, "f64", "f32 bf16", _FIVE),
    (3510, "f64", "int32 int64", (Round.TRUNC,)),
)
_PAIRS = {
    (dtype(src), dtype(dst)): (since, modes)
    for since, sources, destinations, modes in _TABLE
    for src in sources.split()
    for dst in destinations.split()
}

_FLOAT64_EMULATION = ("integer",) * 36  # upstream's code has some dozens; the count is assumed


def cast_mode(chip: Chip, src: DType, dst: DType, mode: Round | str | None = None) -> Round:
    """`mode`, or else the pair's default. Refuses a pair or a mode that the chip lacks."""
    own = {pair: modes for pair, (since, modes) in _PAIRS.items() if since <= chip.architecture}
    if (src, dst) not in own:
        reach = ", ".join(str(other) for start, other in own if start is src)
        message = f"{chip.name} cannot cast {src} to {dst}; it casts {src} to {reach or 'nothing'}"
        if (src, dst) in _PAIRS:
            message += f". Chips that can: {_chips_since(_PAIRS[src, dst][0])}"
        raise InputError(message, ("params", "dst" if reach else "src"))
    modes = own[src, dst]
    chosen = modes[0] if mode is None else Round(mode)
    if chosen not in modes:
        raise InputError(
            f"a cast from {src} to {dst} has no mode {chosen}; it has {', '.join(modes)}", ("params", "mode")
        )
    return chosen


@cache
def _chips_since(architecture: int) -> str:
    return ", ".join(name for name in chip_names() if load_chip(name).architecture >= architecture)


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
