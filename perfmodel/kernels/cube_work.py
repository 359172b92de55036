"""Rough roofs of a tiled product, as a library's tiling function has them.

They pick `auto`'s tiling and put `tune`'s candidates in order. No time that is reported comes from them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import gcd
from typing import Literal

import perfmodel.lang as pl
from perfmodel.kernels import links
from perfmodel.kernels.tiling import FRACTAL, Stages, k_unit, most_splits, side_unit, split_unit, step_depth
from perfmodel.numerics.layouts import BLOCK_BYTES, c0

SIDES = (16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 512)
_LEAST_SPLIT = 1024  # the bytes of k in a part, below which none is offered
_DOUBLE = Stages()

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
        return [(m, n) for m, n in product(heights, widths) if 4 * m * n <= self.chip.memories.l0c]

    def splits(self, shape: Shape) -> list[Split]:
        """Beside none: as many as fill the idle cores, half as many, and stream-K for a last round that is not full."""
        if self.split:
            return [self.split]
        tiles, most = self.tiles(shape), min(64, self.type.bytes(self.k) // _LEAST_SPLIT)
        counts = {min(most, self.cores // tiles // fewer) for fewer in (1, 2)}
        streams = most > 1 and self.cores < 2 * tiles < 16 * self.cores and tiles % self.cores
        return [1, *sorted(count for count in counts if count > 1), *(["stream"] if streams else [])]  # type: ignore[list-item]

    def ranked(self, shapes: Iterable[Shape]) -> list[tuple[Shape, Split]]:
        """The most promising first, each with the deepest strips that fit twice."""

        def promise(option: tuple[Shape, Split]) -> float:
            shape, split = option
            room = min(
                self.chip.memories.l1 // self.type.bytes(2 * sum(shape)), 2**17 // self.type.bytes(sum(shape)) * 2
            )
            depth = max(k_unit(self.type), 2 ** (room.bit_length() - 1))
            stages = Stages(l0c=2) if 8 * shape[0] * shape[1] <= self.chip.memories.l0c else _DOUBLE
            return min(self.cycles((*shape, own), split, stages) for own in (depth, max(k_unit(self.type), depth // 4)))

        return sorted(((shape, split) for shape in shapes for split in self.splits(shape)), key=promise)

    def step(self, tile: tuple[int, int, int], stages: Stages) -> int:
        """The deepest L0 K that leaves a strip no short step."""
        deepest = step_depth("l0_k", None, tile, self.type, stages, self.chip)
        return deepest if deepest == tile[2] else max(k_unit(self.type), 2 ** (deepest.bit_length() - 1))

    def cycles(self, tile: tuple[int, int, int], split: Split, stages: Stages) -> float:
        """The longest of the busiest core's work, L2's and HBM's, with the fill and the drain."""
        chip, tiles = self.chip, self.tiles(tile[:2])
        rows, columns = min(self.m, tile[0]), min(self.n, tile[1])
        count = min(split, most_splits(self.k, self.type)) if isinstance(split, int) else 1
        unit = split_unit(self.k, self.type, count)
        k = min(self.k, pl.round_up(pl.ceil_div(self.k, count), unit))
        rounds, tail = divmod(tiles * count, self.cores)
        last = tail and (
            tail / self.cores if split == "stream" else 1 / (self.cores // tail) if self.splits_tail else 1
        )
        filled = self._elements / (tiles * pl.round_up(rows, FRACTAL) * pl.round_up(columns, FRACTAL))
        turns = min(1, rounds + last) + max(0, rounds + last - 1) * filled

        depth = min(tile[2], k)
        shares = pl.ceil_div(self.n, columns), tiles / pl.ceil_div(self.n, columns) / sum(self.heights.values())
        (load_a, l2_a), (load_b, l2_b) = (
            self._load(side, size, depth, shares[side]) for side, size in enumerate((rows, columns))
        )
        load, compute = load_a + load_b, self._multiply(tile, rows, columns, depth, stages)
        latency = chip.paths.gm_to_l1.latency + self._slowing * chip.hbm.latency * chip.clock / 1e9
        strip = max(load, compute, self._convert(columns, depth), (latency + load + compute) / stages.l1a)
        main = k / depth * strip

        wide = split != 1 or self.has_epilogue
        stored = rows * columns * (4 if wide else 2)
        store = stored / chip.paths.l0c_to_gm.rate
        finish = self.has_epilogue * rows * columns / 16
        hidden = main if stages.l0c > 1 else 0 if self.type.is_integer or self.has_epilogue else compute / 2
        turn = max(main + max(0, store - hidden), finish)
        l2 = tiles * filled * (self.k / depth * (l2_a + l2_b) + count * stored * (1 + wide))
        # Cores that keep in step all wait for each strip of A that one of them is fetching, and HBM idles.
        in_step = shares[0] > 1 and (rounds or split != "stream")
        waits = (
            bool(in_step)
            * k
            / max(depth, 8 * chip.l2.sector / self.type.bits)
            * 1.2
            * chip.hbm.latency
            * chip.clock
            / 1e9
        )
        roofs = turns * turn, l2 * chip.clock / chip.l2.bandwidth, self._hbm + waits
        ends = latency + min(load, compute) + min(store, hidden) + finish
        if split != 1:
            parts = (tiles * count if count > 1 else self.cores + tail) * stored / self.cores
            ends += 2 * chip.sync.all_cores_latency + 1000 + parts / 64
        start = (
            min(self.cores, tiles * count if split != "stream" else self.cores)
            * chip.launch.per_core
            * chip.clock
            / 1e9
        )
        roofs = roofs[0] + start, *roofs[1:]
        return float(sum(roof**6 for roof in roofs) ** (1 / 6) + ends)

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

    def _load(self, side: int, size: int, depth: int, readers: float) -> tuple[float, float]:
        """A strip's cycles on MTE2, and its bytes from L2. Of the tiles that read it, the first misses."""
        l2, path, type_ = self.chip.l2, self.chip.paths.gm_to_l1, (side and self.weight_type) or self.type
        (rows, columns), (height, width) = (
            ((depth, size), (self.k, self.n)) if side else ((size, depth), (self.m, self.k))
        )
        count, length, pitch = {
            "row": (rows, type_.bytes(columns), type_.bytes(width)),
            "column": (columns, type_.bytes(rows), type_.bytes(height)),
            "nz": (pl.ceil_div(type_.bytes(columns), BLOCK_BYTES), pl.round_up(rows, FRACTAL) * BLOCK_BYTES, 0),
        }[self.layouts[side]]
        if length == pitch:
            count, length, pitch = 1, pl.round_up(count * length, l2.line), 0
        unit = gcd(length, pitch, l2.line)
        moved = count * (pl.round_up(length, l2.request) + (unit < l2.request) * l2.request // 2)
        requests = moved / max(l2.request, unit)
        cycles = (
            max(moved / path.rate, requests * path.request_time) + requests * path.miss_time * self._slowing / readers
        )
        if side and self.weight_type and not links.on_chip(self.chip):
            converted = self.type.bytes(size * depth)
            return converted / path.rate, moved + 2 * converted
        return cycles, moved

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
        return rows * pl.round_up(length, 128) / 32 / self.chip.vector_cores_per_cube + 200
