"""Compare and Select, and the compare register. A mask lies in UB as bits, the first element in the lowest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import from_word, to_word
from perfmodel.ascendc.calls.vector.elementwise import Side, tiles_of
from perfmodel.ascendc.calls.vector.functions import Calls, Function, issue, sweep
from perfmodel.ascendc.calls.vector.sweeps import Extent, MaskRegister, Part, Run, in_ub, lanes_of, parts_of
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Pointer
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault
from perfmodel.lang.expression import COMPARISONS
from perfmodel.numerics.dtypes import Array, DType, float64, uint8
from perfmodel.program.patterns import line
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

_REGISTER_BYTES, _ADDRESS_BYTES = 16, 4
_SAME_BITS, _WITH_SCALAR = "VSEL_CMPMASK_SPR", "VSEL_TENSOR_SCALAR_MODE"


@dataclass
class CompareRegister(Registers):
    held: bytes | None = None
    """A comparison's bits, or what SetCmpMask gave it."""

    def read(self, core: SourceCore) -> Array:
        if self.held is None:
            raise KernelFault(f"{core.call} reads the compare register, but no Compare or SetCmpMask has set it")
        return np.frombuffer(self.held, np.uint8)


@call("Compare", "Compares", "CompareScalar", on=CoreKind.AIV)
def compare(core: SourceCore, extent: Extent, dst: Local, a: Side, b: Side, mode: str) -> None:
    """Each repeat's bits follow those of the last, whatever the destination's strides."""
    type_ = next(side.dtype for side in (a, b) if isinstance(side, Local))
    lanes = lanes_of(type_)
    if len(extent) == 2 and extent[1] > 0 and (rest := extent[1] % (8 * core.chip.rules.compare_bytes // type_.bits)):
        core.warn(
            f"the count of {core.call} must fill a multiple of {core.chip.rules.compare_bytes} B; "
            f"its last {rest} elements are not compared"
        )
        extent = extent[0], extent[1] - rest
    elif len(extent) > 2 and core.chip.vector.style == "memory" and not core.state(MaskRegister).counts:
        extent = True, lanes, *extent[2:]  # the mask has no effect there

    def function(part: Part) -> Function:
        width = ceil_div(part.size if isinstance(part, Run) else lanes, 8)
        srcs, bits = tiles_of(core, part, [a, b], 1), _bit_tile(core, part, dst, lanes // 8, width)
        compute = _given_scalars(partial(_compared, mode, part.taken, 8 * width), type_, a, b)
        return Function((bits,), tuple(srcs), compute, _loops(core, "compare", [bits], srcs), _calls(mode, type_))

    issue(core, [function(part) for part in parts_of(core, extent, [type_] * 3, as_runs=len(extent) == 2)])


@call("Compare/register", on=CoreKind.AIV)
def compare_into_register(core: SourceCore, extent: Extent, a: Local, b: Local, mode: str) -> None:
    parts = parts_of(core, extent, [a.dtype] * 3, as_runs=False)
    for part in parts:
        srcs = tiles_of(core, part, [a, b], 1)
        if len(parts) > 1 or srcs[0].rows > 1:
            raise NotModelled("a Compare of several repeats into the compare register")
        bits = _compared(mode, part.taken, 8 * _REGISTER_BYTES, *(core.contents(src) for src in srcs))
        core.state(CompareRegister).held = bits.tobytes()
        issue(core, [Function((), tuple(srcs), tuple, _loops(core, "compare", [], srcs), _calls(mode, a.dtype))])


@call("GetCmpMask", on=CoreKind.AIV)
def store_register(core: SourceCore, dst: Local) -> None:
    held = core.state(CompareRegister).read(core)
    tile = Run(_REGISTER_BYTES).tile(core, dst._replace(dtype=uint8))
    issue(core, [Function((tile,), (), lambda: held, (Loop(1, 0, 1, ()),))])


@call("SetCmpMask", on=CoreKind.AIV)
def load_register(core: SourceCore, src: Local) -> None:
    tile = Run(_REGISTER_BYTES).tile(core, src._replace(dtype=uint8))
    core.state(CompareRegister).held = core.contents(tile).tobytes()
    issue(core, [Function((), (tile,), tuple, (Loop(1, 1, 0, ()),))])


@call("Select", on=CoreKind.AIV)
def select(core: SourceCore, extent: Extent, dst: Local, bits: Local | Array, a: Side, b: Side, mode: str) -> None:
    if (mode == _WITH_SCALAR) == (isinstance(a, Local) and isinstance(b, Local)):
        raise KernelFault(f"Select takes a scalar in the mode {_WITH_SCALAR} and in no other, but its mode is {mode}")
    if not isinstance(a, Local) and len(extent) > 2 and any(strides[1] != strides[2] for strides in extent[3:5]):
        raise NotModelled("a Select whose scalar comes first, and whose two sources have different strides,")
    lanes = lanes_of(dst.dtype)

    def function(part: Part) -> Function:
        tile, *srcs = tiles_of(core, part, [dst, a, b])
        places = part.taken % lanes if mode == _SAME_BITS else part.taken
        compute = _given_scalars(partial(_selected, places), dst.dtype, a, b)
        if isinstance(bits, Local):
            used = ceil_div(int(places.max()) + 1, 8)
            srcs.append(_bit_tile(core, part, bits, 0 if mode == _SAME_BITS else lanes // 8, used))
        else:
            compute = partial(compute, bits=bits[None])
        return Function((tile,), tuple(srcs), compute, _loops(core, "logic", [tile], srcs), (("select", dst.dtype),))

    types = [each.dtype for each in (dst, a, b) if isinstance(each, Local)]
    issue(core, [function(part) for part in parts_of(core, extent, types)], by_rows=True)


@call("Select/held scalar", on=CoreKind.AIV)
def select_with_held_scalar(core: SourceCore, extent: Extent, dst: Local, bits: Local, a: Local) -> None:
    scalar = to_word(core.state(CompareRegister).read(core)[: dst.dtype.bytes(1)])
    select(core, extent, dst, bits, a, scalar, _WITH_SCALAR)


@call("Select/held bits", on=CoreKind.AIV)
def select_by_held_bits(core: SourceCore, extent: Extent, dst: Local, a: Local, b: Local, mode: str) -> None:
    """The register holds the bits, or else their address."""
    held = core.state(CompareRegister).read(core)
    bits = held if mode == _SAME_BITS else core.operand(Pointer(to_word(held[:_ADDRESS_BYTES]), uint8.name))
    assert isinstance(bits, Local | np.ndarray)
    select(core, extent, dst, bits, a, b, mode)


def _bit_tile(core: SourceCore, part: Part, local: Local, stride: int, used: int) -> Tile:
    """`stride` and `used` are the bytes from one repeat to the next, and in each."""
    local = in_ub(core, local._replace(dtype=uint8))
    if isinstance(part, Run):
        return core.run(local, used)
    return part.rows(core, local, stride, line(used))


def _loops(core: SourceCore, op: str, dsts: list[Tile], srcs: list[Tile]) -> tuple[Loop]:
    widest = max((*srcs, *dsts), key=lambda tile: tile.size)
    return (sweep(core, widest, [op], dsts, srcs),)


def _calls(mode: str, type_: DType) -> Calls:
    return () if type_ is float64 else (("compare_eq" if mode == "EQ" else "compare", type_),)


def _given_scalars(function: Callable[..., Array], type_: DType, *sides: Side) -> Callable[..., Array]:
    """It takes an array for each side that is in UB, and then any others."""

    def compute(*arrays: Array, **named: Array) -> Array:
        loaded = (np.atleast_2d(array) for array in arrays)
        operands = [from_word(side, type_) if isinstance(side, int) else next(loaded) for side in sides]
        return function(*operands, *loaded, **named)

    return compute


def _compared(mode: str, taken: Array, width: int, a: Array, b: Array) -> Array:
    holds = COMPARISONS[mode.lower()](a, b)
    bits = np.zeros((len(holds), width), bool)
    bits[:, taken] = holds
    return np.packbits(bits, axis=1, bitorder="little")


def _selected(places: Array, a: Array, b: Array, bits: Array) -> Array:
    return np.where(np.unpackbits(bits, axis=1, bitorder="little")[:, places], a, b)
