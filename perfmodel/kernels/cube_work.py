"""Rough roofs of a tiled product, as a library's tiling function has them.

They pick `auto`'s tiling and put `tune`'s candidates in order. No time that is reported comes from them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import gcd, inf
from typing import Literal

import perfmodel.lang as pl
from perfmodel.kernels import links
from perfmodel.kernels.tiling import (
    DOUBLE,
    FRACTAL,
    TWO_ACCUMULATORS,
    Stages,
    k_unit,
    most_splits,
    side_unit,
    split_unit,
    step_depth,
)
from perfmodel.numerics.layouts import BLOCK_BYTES, c0

SIDES = (16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 512)
MAX_SPLITS = 64
_LEAST_PART = 1024  # of a split k, in bytes
_STREAMED_ROUNDS = 8  # past these the last one matters little
_EPILOGUE_RATE, _CONVERSION_RATE = 16, 32  # elements a cycle, of an AI core and of an AIV
_REDUCE_RATE = 64  # bytes a cycle, of an AI core
_TAIL = 4  # the mean waits by which the last of a strip's hundred lines is late

Shape = tuple[int, int]
Split = int | Literal["stream"]


@dataclass(frozen=True)
class CubeWork:
    chip: pl.Chip
    heights: Mapping[int, int]
    """How many matrices have each number of rows."""
    n: int
    k: int
    type: pl.DType
    cores: int
    layouts: tuple[str, str] = ("row", "column")
    """A's and B's."""
    weight_type: pl.DType | None = None
    """B's, if the AIVs convert it."""
    has_epilogue: bool = False
    split: Split | None = 1
    """None leaves it open."""
    splits_tail: bool = False
    """Idle cores share the tiles of a last, partial round."""

    @cached_property
    def m(self) -> int:
        return max(self.heights)

    def tiles(self, shape: Shape) -> int:
        down = sum(count * pl.ceil_div(height, shape[0]) for height, count in self.heights.items())
        return down * pl.ceil_div(self.n, shape[1])

    def shapes(self) -> list[Shape]:
        unit = side_unit(self.type, self.chip)
        heights, widths = (sorted({pl.round_up(min(side, size), unit) for side in SIDES}) for size in (self.m, self.n))
        if self.layouts[1] == "nz":  # or two tiles would share a fractal
            widths = sorted({pl.round_up(width, c0(self.type)) for width in widths})
        if self.weight_type:  # other widths fill the AIVs' buffers only in part
            widths = [width for width in widths if width == widths[-1] or not width & (width - 1)]
        return [(m, n) for m, n in product(heights, widths) if 4 * m * n <= self.chip.memories.l0c]

    def splits(self, shape: Shape) -> list[Split]:
        """Beside none: as many as fill the idle cores, half as many, and stream-K for a last round that is not full."""
        if self.split:
            return [self.split]
        tiles, most = self.tiles(shape), min(MAX_SPLITS, self.type.bytes(self.k) // _LEAST_PART)
        counts = {max(1, min(most, self.cores // tiles // fewer)) for fewer in (1, 2)}
        splits: list[Split] = [*sorted({1, *counts})]
        streams = most > 1 and self.cores / 2 < tiles < _STREAMED_ROUNDS * self.cores and tiles % self.cores
        return [*splits, "stream"] if streams else splits

    def ranked(self, shapes: Iterable[Shape]) -> list[tuple[Shape, Split]]:
        """The most promising first, each with the deepest strips that fit twice or with a quarter of those."""

        def promise(option: tuple[Shape, Split]) -> float:
            (m, n), split = option
            deepest = 2 ** (self.chip.memories.l1 // self.type.bytes(2 * (m + n))).bit_length() // 2
            stages = TWO_ACCUMULATORS if 8 * m * n <= self.chip.memories.l0c else DOUBLE
            depths = (max(k_unit(self.type), depth) for depth in (deepest, deepest // 4))
            return min(self.cycles((m, n, depth), split, stages) for depth in depths)

        return sorted(((shape, split) for shape in shapes for split in self.splits(shape)), key=promise)

    def step(self, tile: tuple[int, int, int], stages: Stages) -> int:
        """The deepest L0 K that leaves a strip no short step."""
        deepest = step_depth("l0_k", None, tile, self.type, stages, self.chip)
        return deepest if deepest == tile[2] else max(k_unit(self.type), 2 ** (deepest.bit_length() - 1))

    def cycles(self, tile: tuple[int, int, int], split: Split, stages: Stages) -> float:
        """A soft maximum of the busiest core's work, L2's and HBM's, with the fill and the drain."""
        chip, tiles, rows, columns = self.chip, self.tiles(tile[:2]), min(self.m, tile[0]), min(self.n, tile[1])
        parts = min(split, most_splits(self.k, self.type)) if isinstance(split, int) else 1
        k = min(self.k, pl.round_up(pl.ceil_div(self.k, parts), split_unit(self.k, self.type, parts)))
        filled = self._elements / (tiles * pl.round_up(rows, FRACTAL) * pl.round_up(columns, FRACTAL))
        depth, across = min(tile[2], k), pl.ceil_div(self.n, columns)

        load_a, bytes_a, _ = self._load(0, rows, depth, across)
        load_b, bytes_b, waste = self._load(1, columns, depth, tiles / across / sum(self.heights.values()))
        load, compute = load_a + load_b, self._multiply(tile, rows, columns, depth, stages)
        slowest = self._slowing + (self._slowing - 1) * chip.hbm.latency_spread * _TAIL
        latency = chip.paths.gm_to_l1.latency + slowest * self._from_ns(chip.hbm.latency)
        main = k / depth * max(load, compute, self._convert(columns, depth), (latency + load + compute) / stages.l1a)

        for_vectors = split != 1 or self.has_epilogue
        stored = rows * columns * (4 if for_vectors else 2)
        store = stored / chip.paths.l0c_to_gm.rate
        finish = self.has_epilogue * rows * columns / _EPILOGUE_RATE
        hidden = main if stages.l0c > 1 else 0 if self.type.is_integer or self.has_epilogue else compute / 2
        busiest = self._turns(tiles * parts, split, filled) * max(main + max(0, store - hidden), finish)
        busiest += self._from_ns(chip.launch.per_core) * (
            self.cores if split == "stream" else min(self.cores, tiles * parts)
        )

        moved = tiles * filled * (self.k / depth * (bytes_a + bytes_b) + parts * stored * (1 + for_vectors))
        # Cores that keep in step all wait for each strip of A that one of them is fetching. HBM idles, unless
        # more stages have it fetching ahead.
        in_step = across > 1 and (tiles >= self.cores or split != "stream")
        waits = in_step * k / max(depth, 8 * chip.l2.sector / self.type.bits) / max(1, stages.l1a - 1) ** 2
        hbm = self._hbm * waste + waits * self._from_ns(chip.hbm.latency)
        roofs = busiest, moved * chip.clock / chip.l2.bandwidth, hbm

        ends = latency + min(load, compute) + min(store, hidden) + finish
        if split != 1:
            pieces = tiles * parts if parts > 1 else self.cores + tiles % self.cores
            ends += 4 * chip.sync.all_cores_latency + pieces * stored / self.cores / _REDUCE_RATE
        return float(sum(roof**6 for roof in roofs) ** (1 / 6) + ends)

    def _turns(self, pieces: int, split: Split, filled: float) -> float:
        """The busiest core's, of which the first is a whole tile and the rest are as `filled` as the mean."""
        rounds, tail = divmod(pieces, self.cores)
        last = (
            tail / self.cores
            if split == "stream"
            else 1 / (self.cores // tail)
            if tail and self.splits_tail
            else bool(tail)
        )
        return min(1, rounds + last) + max(0, rounds + last - 1) * filled

    def _from_ns(self, nanoseconds: float) -> float:
        return nanoseconds * self.chip.clock / 1e9

    @cached_property
    def _elements(self) -> int:
        """Of C, in whole fractals."""
        rows = sum(count * pl.round_up(height, FRACTAL) for height, count in self.heights.items())
        return rows * pl.round_up(self.n, FRACTAL)

    @cached_property
    def _rate(self) -> float:
        return self.chip.cube.rates.get(self.type.name) or 1

    @cached_property
    def _hbm(self) -> float:
        a = self.type.bytes(self.k * sum(height * count for height, count in self.heights.items()))
        b = (self.weight_type or self.type).bytes(self.k * self.n * sum(self.heights.values()))
        return (a + b) * self.chip.clock / (self.chip.hbm.bandwidth * self.chip.hbm.efficiency)

    @cached_property
    def _slowing(self) -> float:
        """Of HBM's answers, under the load of this product."""
        cube = self._elements * self.k / self._rate / self.cores
        return 1 + (self.chip.hbm.loaded_latency - 1) * 0.8 * min(1, self._hbm / cube)

    def _load(self, side: int, size: int, depth: int, readers: float) -> tuple[float, float, float]:
        """A strip's cycles on MTE2, its bytes from L2, and its sectors' bytes over its own.

        Of the tiles that read it, the first misses. Rows that straddle sectors make neighbours fetch or await them.
        """
        l2, path, type_ = self.chip.l2, self.chip.paths.gm_to_l1, (side and self.weight_type) or self.type
        (rows, columns), (height, width) = (
            ((depth, size), (self.k, self.n)) if side else ((size, depth), (self.m, self.k))
        )
        count, length, pitch = {
            "row": (rows, type_.bytes(columns), type_.bytes(width)),
            "column": (columns, type_.bytes(rows), type_.bytes(height)),
            "nz": (pl.ceil_div(type_.bytes(columns), BLOCK_BYTES), pl.round_up(rows, FRACTAL) * BLOCK_BYTES, 0),
        }[self.layouts[side]]
        converts = self.layouts[side] != "nz"
        port = count * (converts * path.row_time + length / path.rate)
        if length == pitch:
            count, length, pitch = 1, pl.round_up(count * length, l2.line), 0
        unit = gcd(length, pitch, (converts and path.converting_request) or path.largest_request or l2.line)
        moved = count * (pl.round_up(length, l2.request) + (unit < l2.request) * l2.request // 2)
        waste = moved / (count * length) if length < pitch else 1
        trip = path.latency + self._slowing * self._from_ns(self.chip.hbm.latency) / readers
        cycles = max(port, moved / max(l2.request, unit) * trip / (path.outstanding or inf))
        if side and self.weight_type and not links.on_chip(self.chip):
            converted = self.type.bytes(size * depth)
            return converted / path.rate, moved + 2 * converted, waste
        return cycles, moved, waste

    def _multiply(self, tile: tuple[int, int, int], rows: int, columns: int, depth: int, stages: Stages) -> float:
        """A strip's cycles on the slowest of the cube, MTE1 and the scalar unit."""
        chip, rows, columns = self.chip, pl.round_up(rows, FRACTAL), pl.round_up(columns, FRACTAL)
        steps = pl.ceil_div(depth, self.step(tile, stages))
        small = rows * columns < pl.SMALL_MMAD * FRACTAL**2
        cube = rows * columns * depth / self._rate + steps * (chip.cube.overhead + small * chip.cube.latency)
        to_l0b = chip.paths.l1_to_l0b
        rate = (self.layouts[1] == "row" and self.type.bits <= 8 and to_l0b.transposing_rate) or to_l0b.rate
        mte1 = 1.2 * self.type.bytes(depth) * (rows / chip.paths.l1_to_l0a.rate + columns / rate)
        return max(cube, mte1, (cube + mte1 + steps * chip.cube.latency) / 2)

    def _convert(self, columns: int, depth: int) -> float:
        """A strip's cycles on the AIVs, whose registers do not span rows."""
        if not self.weight_type:
            return 0
        rows, length = (depth, columns) if self.layouts[1] == "row" else (columns, depth)
        return rows * pl.round_up(length, 128) / _CONVERSION_RATE / self.chip.vector_cores_per_cube + 200
