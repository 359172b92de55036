"""Block schedulers: which core computes which tiles of an output matrix, and in what order."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, BeforeValidator, model_validator

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import Count, Schema, Size, split_sizes
from perfmodel.program.spans import Span

MAX_TILES = 2_000_000

Order = Literal["swizzle", "aswt", "row", "column"]
Cell = tuple[int, int]
Pair = Annotated[tuple[Size, Size], BeforeValidator(split_sizes, json_schema_input_type=tuple[Size, Size] | str)]
TailRule = Literal["auto", "none", "fit", "grow", "even"]


class Block(NamedTuple):
    """One core's piece of the output, at most a tile in size."""

    rows: Span
    columns: Span


def _tail(value: Any) -> Any:
    rules = get_args(TailRule)
    if value is None or str(value).lower() in rules:
        return str(value).lower()
    parts = split_sizes(value)
    if (
        isinstance(parts, list | tuple)
        and len(parts) == 2
        and all(re.fullmatch(r"[1-9]\d{0,9}", str(p)) for p in parts)
    ):
        return parts
    raise ValueError(f"unknown tail split {value!r}. {choices(value, rules)}, or parts as [in m, in n]")


def _direction(value: int) -> int:
    if value not in (0, 1):
        raise ValueError(f"expected 0 or 1, got {value}")
    return value


class Schedule(Schema):
    order: Order = "swizzle"
    offset: Size = 3
    """The width of a swizzle's bands, in tiles."""
    direction: Annotated[Count, AfterValidator(_direction)] = 0
    """A swizzle's bands are rows (0) or columns (1)."""
    window: Size = 4
    """The height of ASWT's bands, in tiles."""
    tail: Annotated[TailRule | Pair, BeforeValidator(_tail)] = "auto"
    """How the tiles of a last, partial round are split among the cores. `auto` is the kernel's own way."""
    block: Pair | None = None
    """Deals blocks of this many rows and columns in place of tiles. A core walks the tiles of each."""
    inner_order: Order = "column"
    """The order of the tiles inside a block."""
    halves: bool = False
    """Schedules the upper half of the rows, then the lower."""

    @model_validator(mode="before")
    @classmethod
    def _order_alone(cls, given: Any) -> Any:
        return {"order": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _no_idle_options(self) -> Self:
        orders = {self.order, self.inner_order} if self.block else {self.order}
        used = {
            "offset": ("swizzle" in orders, "order: swizzle"),
            "direction": ("swizzle" in orders, "order: swizzle"),
            "window": ("aswt" in orders, "order: aswt"),
            "inner_order": (self.block, "a `block`"),
            "tail": (not self.block or self.tail == "none", "tiles dealt one by one, with no `block`"),
        }
        for name, (has_effect, needs) in used.items():
            if not has_effect and getattr(self, name) != Schedule.model_fields[name].default:
                raise InputError(f"has an effect only with {needs}", (name,))
        return self

    def with_tail(self, rule: TailRule) -> "Schedule":
        """With the kernel's own rule in place of `auto`."""
        return self.model_copy(update={"tail": "none" if self.block else rule}) if self.tail == "auto" else self

    def cells(self, order: Order, rows: int, columns: int) -> list[Cell]:
        if order == "swizzle":
            return swizzle_order(rows, columns, self.offset, self.direction)
        if order == "aswt":
            starts = range(0, max(1, rows // self.window) * self.window, self.window)
            return list(_snake([*starts, rows], columns))
        if order == "row":
            return [(i, j) for i in range(rows) for j in range(columns)]
        return [(i, j) for j in range(columns) for i in range(rows)]

    def deal(self, m: int, n: int, tile_m: int, tile_n: int, cores: int) -> list[list[Block]]:
        """Each core's blocks of an m x n output, in order."""
        height, width = map(min, (tile_m, tile_n), self.block or (m, n))
        if (tiles := ceil_div(m, height) * ceil_div(n, width)) > MAX_TILES:
            raise InputError(f"{tiles:,} tiles are past the limit of {MAX_TILES:,}")
        work: list[list[Block]] = [[] for _ in range(cores)]
        for rows in Span(0, m).tiles(ceil_div(m, 2) if self.halves else m):
            whole = Block(rows, Span(0, n))
            if self.block:
                for number, block in enumerate(self._cut(whole, *self.block, self.order)):
                    work[number % cores] += self._cut(block, tile_m, tile_n, self.inner_order)
                continue
            blocks = self._cut(whole, tile_m, tile_n, self.order)
            full = len(blocks) - len(blocks) % cores
            edge = (len(rows) - 1) % tile_m + 1, (n - 1) % tile_n + 1
            last = self._split_tail(blocks[full:], cores, edge)
            for core, own in enumerate(work):
                own += blocks[core:full:cores]
                own += [part for part in last[core : core + 1] if part.rows and part.columns]
        return work

    def _cut(self, block: Block, height: int, width: int, order: Order) -> list[Block]:
        rows, columns = block.rows.tiles(height), block.columns.tiles(width)
        return [Block(rows[i], columns[j]) for i, j in self.cells(order, len(rows), len(columns))]

    def _split_tail(self, tiles: list[Block], cores: int, edge: Cell) -> list[Block]:
        """The last round, one part for each core. Some parts may be empty."""
        if not tiles:
            return []
        room = cores // len(tiles)
        if self.tail == "even":
            return [
                Block(rows.split(room, i), columns)
                if len(rows) >= len(columns)
                else Block(rows, columns.split(room, i))
                for rows, columns in tiles
                for i in range(room)
            ]
        p, q = self._parts(room, edge)
        parts = []
        for rows, columns in tiles:
            height, width = ceil_div(len(rows), p), ceil_div(len(columns), q)
            parts += [
                Block(rows.part(i * height, height), columns.part(j * width, width)) for j in range(q) for i in range(p)
            ]
        return parts

    def _parts(self, room: int, edge: Cell) -> Cell:
        """Into how many parts each tile is cut in m and in n, given `room` cores for each."""
        p = q = 1
        if self.tail == "fit":
            p, q = min(edge[0], room), min(edge[1], room)
            while p * q > room:
                p, q = (p - 1, q) if p >= q else (p, q - 1)
            p, q = ceil_div(edge[0], ceil_div(edge[0], p)), ceil_div(edge[1], ceil_div(edge[1], q))
        elif self.tail == "grow":
            while (p + (p == q)) * (q + (p != q)) <= room:
                p, q = p + (p == q), q + (p != q)
        elif isinstance(self.tail, tuple) and self.tail[0] * self.tail[1] <= room:
            p, q = self.tail
        return p, q


def swizzle_order(m_tiles: int, n_tiles: int, offset: int = 1, direction: int = 0) -> list[Cell]:
    """The (row, column) of each task under CATLASS's GemmIdentityBlockSwizzle<offset, direction>."""
    for name, value in (("m_tiles", m_tiles), ("n_tiles", n_tiles), ("offset", offset)):
        if value < 1:
            raise InputError(f"{name} must be at least 1, not {value}")
    if m_tiles * n_tiles > MAX_TILES:
        raise InputError(f"{m_tiles * n_tiles:,} tiles are past the limit of {MAX_TILES:,}")
    if direction not in (0, 1):
        raise InputError(f"direction must be 0 or 1, not {direction}")
    if direction:
        return [(i, j) for j, i in swizzle_order(n_tiles, m_tiles, offset, 0)]
    return list(_snake([*range(0, m_tiles, offset), m_tiles], n_tiles))


def _snake(bounds: list[int], columns: int) -> Iterator[Cell]:
    """Through bands of rows, left to right and then back."""
    for band in range(len(bounds) - 1):
        rows = range(bounds[band], bounds[band + 1])
        yield from [(i, j) for j in range(columns)[:: -1 if band % 2 else 1] for i in rows]
