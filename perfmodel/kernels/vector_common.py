"""What the vector kernels share: how a tensor is cut into tiles and dealt to the cores, and the bit-exact check."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import lcm, prod
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

import perfmodel.lang as pl
from perfmodel.kernels.tiling import refuse
from perfmodel.numerics.layouts import BLOCK_BYTES

MAX_TILES = 2**20
GOLDEN = "output/golden.bin"

# The default tile: enough tiles a core to overlap, each large enough to repay the latency of its copies.
_TILES_A_CORE, _FEWEST_ELEMENTS, _EVEN_WIDTH = 8, 8192, 128

Sizes = tuple[int, ...]
Queues = dict[str, pl.Queue]


def _elements_or_shape(given: Any) -> int | Sizes:
    sizes = re.split(r"\s*[xX\u00d7*,]\s*", given.strip(" ()")) if isinstance(given, str) else given
    sizes = sizes if isinstance(sizes, list | tuple) else [sizes]
    try:
        checked = TypeAdapter(Annotated[list[pl.Size], Field(min_length=1, max_length=2)]).validate_python(sizes)
    except ValidationError:
        raise ValueError(f"expected [rows, columns] or a number of elements, all above 0, got {given!r:.60}") from None
    return tuple(checked) if len(checked) > 1 else int(checked[0])


MatrixTile = Annotated[
    int | tuple[int, int],
    PlainValidator(_elements_or_shape),
    PlainSerializer(lambda tile: tile),
    WithJsonSchema({"type": ["array", "integer", "string"]}),
]


def _word_or_bytes(given: Any) -> Any:
    if str(given).strip().lower() in ("min", "max"):
        return given.strip().lower()
    try:
        return TypeAdapter(pl.Size).validate_python(given)
    except ValidationError:
        raise ValueError(f"expected min, max or a number of bytes, got {given!r:.60}") from None


Temporary = Annotated[Literal["min", "max"] | int, BeforeValidator(_word_or_bytes)]


class VectorParams(pl.Params):
    """A subclass adds `tile`: a `pl.Size` for a vector, or a `MatrixTile`."""

    tiling: Literal["auto"] = "auto"
    """Fits to the shape whichever of the tile, the buffers and the cores are not given."""
    buffers: Annotated[pl.Size, Field(le=8)] | None = None
    """Slots in each queue, 1 to 8. By default two, or one if no core has a second tile."""
    cores: pl.Size | None = None
    """The blocks launched; more than the chip has cores run in waves. By default one for each tile, up to the chip's
    vector cores."""
    reserve_ub: bool = False
    """Leaves the toolkit its part of UB, the chip's `memories.ub_reserved`, which then appears in the UB budget."""


class Slots(NamedTuple):
    """One queue in UB."""

    name: str
    position: Any
    shape: Sizes
    dtype: pl.DType
    buffers: int = 1

    @property
    def nbytes(self) -> int:
        return self.buffers * prod(self.shape[:-1]) * pl.round_up(self.dtype.bytes(self.shape[-1]), BLOCK_BYTES)


Needs = Callable[[Sizes, int], Sequence[Slots]]
"""The queues that a kernel needs, for a tile and a number of buffers."""


@dataclass(frozen=True)
class TilePlan:
    """A tiling of a vector or a matrix, with nothing left open."""

    launch: pl.Launch
    shape: Sizes
    units: Sizes
    needs: Needs
    tile: Sizes
    buffers: int
    batches: int

    @property
    def grid(self) -> Sizes:
        return _grid(self.shape, self.tile)

    def tiles(self, core: pl.Core, down: bool = False) -> list[tuple[pl.Span, ...]]:
        """This core's run of tiles, with a span for each axis. They go along the rows, or `down` the columns."""
        share = core.share(self.batches * prod(self.grid))
        batch, number = np.divmod(np.arange(share.start, share.stop), prod(self.grid))
        axes = []
        for axis, place in enumerate(np.unravel_index(number, self.grid, "F" if down else "C")):
            side, length = self.tile[axis], self.shape[axis]
            starts = place * side + (batch * length if axis == 0 else 0)
            axes.append(map(pl.Span, starts.tolist(), np.minimum(side, length - place * side).tolist()))
        return list(zip(*axes, strict=True))

    def on_cores(self, program: Callable[[pl.Core, Queues], object]) -> None:
        """Decorates the kernel's program, which takes a core and its queues by name."""
        needs = self.needs(self.tile, self.buffers)

        def declared(core: pl.Core) -> None:
            shapes: list[Any] = [need.shape for need in needs]
            queues = {
                need.name: core.queue(need.position, shape, need.dtype, need.buffers, name=need.name)
                for need, shape in zip(needs, shapes, strict=True)
            }
            program(core, queues)

        try:
            self.launch.on_vector_cores(declared)
        except pl.InputError as error:
            if self._fits(self.tile):
                raise
            raise pl.InputError(f"{error} {self._advice()}", ("params", "tile")) from None

    def _fits(self, tile: Sizes) -> bool:
        return _bytes(self.needs(tile, self.buffers)) <= self.launch.chip.memories.ub

    def _advice(self) -> str:
        shrunk = [self._shrunk(self.tile, axis) for axis in range(len(self.tile))]
        if not any(shrunk) and self._fits(self.units):
            shrunk = [self._shrunk((*self.units[:-1], self.tile[-1]), len(self.tile) - 1)]
        found = [str(list(tile) if len(tile) > 1 else tile[0]) for tile in shrunk if tile]
        return f"The largest tile that fits is {' or '.join(found)}." if found else "No tile fits."

    def _shrunk(self, tile: Sizes, axis: int) -> Sizes | None:
        """The largest tile that fits and differs on this axis alone."""

        def resized(side: int) -> Sizes:
            return (*tile[:axis], side, *tile[axis + 1 :])

        sides = range(self.units[axis], tile[axis] + 1, self.units[axis])
        fitting = bisect_right(sides, False, key=lambda side: not self._fits(resized(side)))
        return resized(sides[fitting - 1]) if fitting else None


def plan(
    launch: pl.Launch,
    p: VectorParams,
    tile: int | Sizes | None,
    shape: Sizes,
    needs: Needs,
    units: Sizes | None = None,
    *,
    batches: int = 1,
    width: int = 1024,
    whole_rows: bool = False,
    most: int | None = None,
) -> TilePlan:
    """Settles and reports the tile, buffers and cores. A tile's sides are multiples of `units`.

    `batches` matrices of `shape` lie one below another. A tile that is given no shape is about `width` wide.
    With `whole_rows` one core takes all the tiles of a row, and there is only one if it fits. A tile that is not
    given has at `most` so many elements, or one row.
    """
    units = units or (1,) * len(shape)
    cores = p.cores or launch.chip.vector_cores

    def count(tile: Sizes) -> int:
        return batches * prod(_grid(shape, tile))

    def blocks(tile: Sizes) -> int:
        return p.cores or min(cores, _grid(shape, tile)[0] if whole_rows else count(tile))

    def buffers(tile: Sizes) -> int:
        return p.buffers or (2 if count(tile) > blocks(tile) else 1)

    if tile is None:
        elements = max(_FEWEST_ELEMENTS, batches * prod(shape) // (cores * _TILES_A_CORE))
        tiles = [_shaped(2**power, shape, units, width) for power in reversed(range(elements.bit_length()))]
        if most and most < elements:
            limited = _shaped(most if shape[0] == 1 else max(most, units[0] * width), shape, units, width)
            tiles = [limited, *(each for each in tiles if prod(each) < prod(limited))]
        if whole_rows:
            tiles = [*(each for each in tiles if each[1] >= width), (units[0], width), *tiles]
        room = launch.chip.memories.ub - launch.chip.memories.ub_reserved
        tile = next((tile for tile in tiles if _bytes(needs(tile, buffers(tile))) <= room), units)
    elif isinstance(tile, int):
        tile = _shaped(tile, shape, units, width) if len(shape) > 1 else (tile,)
    for side, unit in zip(tile, units, strict=True):
        if side % unit:
            raise refuse("tile", f"{side} must be a multiple of {unit}")
    if count(tile) > MAX_TILES:
        raise refuse("tile", f"these sizes make {count(tile):,} tiles of {list(tile)}, and the limit is {MAX_TILES:,}")
    if p.reserve_ub and (reserved := launch.chip.memories.ub_reserved):
        needs = partial(_with_reserve, needs, reserved)
    launch.cores = blocks(tile)
    launch.resolve(tile=tile if len(tile) > 1 else tile[0], buffers=buffers(tile), cores=launch.cores)
    return TilePlan(launch, shape, units, needs, tile, buffers(tile), batches)


def _with_reserve(needs: Needs, reserved: int, tile: Sizes, buffers: int) -> list[Slots]:
    return [*needs(tile, buffers), Slots("reserved by the toolkit", pl.VECCALC, (reserved,), pl.uint8)]


def tmp_bytes(choice: Temporary, least: int, most: int) -> int:
    """The size of a library call's temporary."""
    return choice if isinstance(choice, int) else least if choice == "min" else most


def _grid(shape: Sizes, tile: Sizes) -> Sizes:
    return tuple(map(pl.ceil_div, shape, tile))


def _bytes(needs: Sequence[Slots]) -> int:
    return sum(need.nbytes for need in needs)


def _floor(size: int, unit: int) -> int:
    return max(unit, size // unit * unit)


def _shaped(elements: int, shape: Sizes, units: Sizes, width: int) -> Sizes:
    """A tile of at most so many elements, or else the smallest. Tiles side by side are about equally wide."""
    if len(shape) == 1:
        return (min(_floor(elements, units[0]), pl.round_up(shape[0], units[0])),)
    all_rows, all_columns = map(pl.round_up, shape, units)
    widest = _floor(min(max(width, elements // all_rows), elements // units[0]), units[1])
    even = pl.round_up(pl.ceil_div(all_columns, pl.ceil_div(all_columns, widest)), lcm(_EVEN_WIDTH, units[1]))
    columns = min(all_columns, widest, even)
    return min(all_rows, _floor(elements // columns, units[0])), columns


def check_bits(
    launch: pl.Launch,
    output: pl.Tensor,
    reference: Callable[[pl.Arrays], pl.Array],
    make_inputs: Callable[[pl.Data], pl.Arrays] | None = None,
    defined: Any = ...,
) -> None:
    """Checks `output`, or the part that `defined` indexes, against the reference and any golden file.

    It takes the place of `launch.inputs`, so pass that function as `make_inputs`.
    """

    @launch.inputs
    def inputs(data: pl.Data) -> pl.Arrays:
        arrays = dict(make_inputs(data)) if make_inputs and not data.dir else {}
        return arrays | ({GOLDEN: data.binary(GOLDEN, output)} if data.has(GOLDEN) else {})

    @launch.check
    def check(inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
        got = outputs[output.name][defined]
        wrong = _differs(got, reference(inputs)[defined], output.dtype)
        figures = {"elements": got.size}
        if GOLDEN in inputs:
            unlike_golden = _differs(got, inputs[GOLDEN][defined], output.dtype)
            figures["wrong_against_golden"] = int(np.count_nonzero(unlike_golden))
            wrong |= unlike_golden
        return {"passed": not wrong.any(), "wrong_elements": int(np.count_nonzero(wrong)), **figures}


def _differs(got: pl.Array, expected: pl.Array, type_: pl.DType) -> pl.Array:
    """By bits, except that any NaN equals any other: the chip's payloads are not published."""
    bits = f"u{type_.numpy.itemsize}"
    differs: pl.Array = got.view(bits) != expected.view(bits)
    if differs.any():
        differs[differs] = ~(np.isnan(type_.decode(got[differs])) & np.isnan(type_.decode(expected[differs])))
    return differs
