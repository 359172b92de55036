"""How the streaming kernels, `copy` and `elementwise`, divide a matrix among the cores."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

import perfmodel.lang as pl

MAX_COPIES = 20_000_000

_GRID = re.compile(r"grid\(([1-9]\d{0,5})x([1-9]\d{0,5})(?:,(col|row)_major)?\)")
_NAMES = ("rows", "flat", "all_same", "all_rotated")


def _known(name: Any) -> str:
    text = str(name).lower().replace(" ", "")
    if text not in _NAMES and not _GRID.fullmatch(text):
        raise ValueError(f"unknown partition {name!r}. Valid: {', '.join(_NAMES)}, grid(RxC,col_major)")
    return text


Partition = Annotated[str, BeforeValidator(_known)]
L2Mode = Literal["default", "read_bypass", "read_write_bypass"]


def core_count(partition: str, given: int | None, available: int) -> int:
    grid = _GRID.fullmatch(partition)
    needed = int(grid[1]) * int(grid[2]) if grid else given or available
    if given not in (None, needed):
        raise pl.InputError(f"params.cores: {partition} takes {needed} cores, not {given}", ("params", "cores"))
    return needed


def blocks(partition: str, rows: int, columns: int, core: pl.Core) -> list[pl.Block]:
    """The core's parts of the matrix, in order. Under `flat` the matrix is one row."""
    down, across, index = pl.Span(0, rows), pl.Span(0, columns), core.index
    if grid := _GRID.fullmatch(partition):
        bands, stripes = int(grid[1]), int(grid[2])
        band, stripe = divmod(index, stripes) if grid[3] == "row" else divmod(index, bands)[::-1]
        return [pl.Block(down.split(bands, band), across.split(stripes, stripe))]
    if partition == "flat":
        return [pl.Block(down, across.split(core.count, index))]
    first = 0 if partition == "all_same" else index
    steps = 1 if partition == "rows" else core.count
    return [pl.Block(down.split(core.count, (first + step) % core.count), across) for step in range(steps)]


def check_copies(count: int) -> None:
    if count > MAX_COPIES:
        raise pl.InputError(f"this takes {count:,} copies, past the limit of {MAX_COPIES:,}; use a larger tile")
