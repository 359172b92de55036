"""Mmad and MmadMx."""

from dataclasses import dataclass

from perfmodel.ascendc.calls.cube.fractals import (
    FRACTAL_BYTES,
    SCALE_WIDTH,
    nz,
    require_at_most,
    require_in,
    runs,
    scales_of,
    zz,
)
from perfmodel.ascendc.calls.cube.unit_flags import UnitFlags
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import round_up
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang.core import accumulator_type, require_cube_type
from perfmodel.numerics import dtypes, mx
from perfmodel.numerics.dtypes import float32
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.cube_work import FractalMmad, Hf32
from perfmodel.program.instructions import Source
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind, Memory, Pipe

_MX_TYPES = {mx.element_type(each): each for each in (dtypes.mxfp8, dtypes.mxfp8_e5m2, dtypes.mxfp4, dtypes.mxfp4_e1m2)}


@dataclass
class Modes(Registers):
    hf32: bool = False
    ties_to_even: bool = True


@call("SetHF32Mode", on=CoreKind.AIC)
def set_hf32(core: SourceCore, on: bool) -> None:
    if on and not core.chip.cube.rates.get("hf32"):
        raise InputError(f"the cube of {core.chip.name} has no rate for hf32", ("chip", "cube", "rates"))
    core.state(Modes).hf32 = bool(on)


@call("SetHF32TransMode", on=CoreKind.AIC)
def set_hf32_rounding(core: SourceCore, to_zero: bool) -> None:
    core.state(Modes).ties_to_even = not to_zero


@call("SetMMRowMajor", "SetMMColumnMajor")
def set_direction(_: SourceCore) -> None:
    """The order of a result's fractals changes no value, and FixPipe is taken to follow either."""


@call("MmadMx", on=CoreKind.AIC, architectures=(3510,))
def mmad_with_scales(core: SourceCore, c: Local, a: Local, b: Local, bias: Local | None, params: Struct) -> None:
    mmad(core, c, _with_scales(a), _with_scales(b), bias, params)


@call("Mmad", on=CoreKind.AIC)
def mmad(core: SourceCore, c: Local, a: Local, b: Local, bias: Local | None, params: Struct) -> None:
    _check(core, c, a, b)
    m, n, k, mode = params.m, params.n, params.k, params.unitFlag
    require_at_most(core, core.chip.rules.fields.mmad_size, m=m, n=n, k=k)
    width, vector = c0(a.dtype), not (params.disableGemv and core.chip.architecture == 3510) and m == 1
    pitch = round_up(k, FRACTAL_ROWS if params.kDirectionAlign and a.dtype is float32 else width)
    height, columns = round_up(m, FRACTAL_ROWS), round_up(n, FRACTAL_ROWS)
    accumulate, table = _start(core, c, bias, params)
    if not (m and n and k):
        return

    if vector:
        left = runs(1, k, k)
    else:
        left = nz(height, k, width, height) if core.chip.rules.l0a_packs_rows else zz(height, k, width, pitch)
    tiles = (
        core.spread(c, nz(1 if vector else height, columns, FRACTAL_ROWS, height)),
        core.spread(a, left),
        core.spread(b, nz(columns, k, width, columns).turned),
    )
    end = c.address + c.dtype.bytes(height * columns)
    trails, leads = core.state(UnitFlags).compute(core, mode, c.address, end) if mode else (None, None)
    core.emit(
        FractalMmad,
        Pipe.M,
        *tiles,
        accumulate,
        table and core.run(table, columns),
        m * n * k,
        (m, n, k),
        _scales(core, a, b, height, columns, k, vector) if a.dtype.mx else None,
        _hf32(core) if a.dtype is float32 else None,
        core.state(Control).arithmetic_saturates,
        trails=trails,
        leads=leads,
    )


def _with_scales(operand: Local) -> Local:
    if operand.dtype not in _MX_TYPES:
        raise KernelFault(f"MmadMx takes floats of 4 or 8 bits, not {operand.dtype}")
    return operand._replace(dtype=_MX_TYPES[operand.dtype])


def _check(core: SourceCore, c: Local, a: Local, b: Local) -> None:
    require_cube_type(core.chip, a.dtype)
    alignment = FRACTAL_BYTES * (2 if a.dtype.mx and a.dtype.bits == 8 else 1)
    require_in(core, "result", c, Memory.L0C, alignment=2 * FRACTAL_BYTES)
    require_in(core, "left matrix", a, Memory.L0A, alignment=alignment)
    require_in(core, "right matrix", b, Memory.L0B, alignment=alignment)
    kinds = {(type_.bits, type_.mx, type_.is_integer, type_.numpy) for type_ in (a.dtype, b.dtype)}
    if len(kinds) > 1 or c.dtype is not accumulator_type(a.dtype):
        raise KernelFault(f"{core.call} cannot multiply {a.dtype} by {b.dtype} into {c.dtype}")


def _start(core: SourceCore, c: Local, bias: Local | None, params: Struct) -> tuple[bool, Local | None]:
    """Whether the sum starts from L0C, or else the bias that it starts from, if any."""
    clears, from_table, adds = params.cmatrixInitVal, params.cmatrixSource, params.isBias
    if clears and not adds:
        if bias or from_table:
            core.warn(f"cmatrixInitVal is true, so {core.call} starts from zero and leaves the bias out")
        return False, None
    if bias is None and from_table:  # it then reads the table from its start
        own = core.declared.get((Memory.BIAS_TABLE, 0))
        return False, Local(c.dtype, 0, 0, "C2", 0, own.size if own else 0, Source("", 0))
    if bias is None or (bias.memory, bias.address) == (c.memory, c.address):
        return True, None
    require_in(core, "bias", bias, Memory.BIAS_TABLE)
    if bias.dtype is not c.dtype:
        raise KernelFault(f"the bias of a result in {c.dtype} is {c.dtype} too, not {bias.dtype}")
    return False, bias


def _scales(core: SourceCore, a: Local, b: Local, m: int, n: int, k: int, vector: bool) -> tuple[Tile, Tile]:
    if k % mx.PAIR:
        raise KernelFault(f"with MX operands {core.call}'s k must be a multiple of {mx.PAIR}, not {k}")
    if vector:  # the manual does not say how its scales lie
        raise NotModelled("GEMV with MX operands, that is m = 1 without disableGemv,")
    groups = k // mx.GROUP
    left, right = (zz(lines, groups, SCALE_WIDTH, groups) for lines in (m, n))
    return scales_of(core, a, left), scales_of(core, b, right.turned)


def _hf32(core: SourceCore) -> Hf32 | None:
    modes = core.state(Modes)
    return Hf32(10 if core.chip.architecture == 3510 else 11, modes.ties_to_even) if modes.hf32 else None
