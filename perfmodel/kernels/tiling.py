"""Stage counts, and the rules on tile sizes that the cube kernels share. Capacity is the allocator's rule."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, TypeAdapter, model_serializer, model_validator

import perfmodel.lang as pl
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0

ATLAS_A2, ASCEND_950 = 2201, 3510  # a chip's `architecture`
FRACTAL = FRACTAL_ROWS
MAX_STEPS = 200_000_000
MAX_STEPS_A_TILE = 65_536
_LINE = 512  # bytes


def _listed(given: Any) -> Any:
    """`3, 0, 5` stands for a list, and so does one number."""
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, str | int):
        given = re.split(r"\s*[,\s]\s*", str(given).strip(" ()[]"))
    if not isinstance(given, list | tuple | range) or not given:
        raise ValueError(f"expected a list of one or more numbers, got {given!r:.60}")
    return given


SizeList = Annotated[tuple[pl.Size, ...], BeforeValidator(_listed)]
CountList = Annotated[tuple[pl.Count, ...], BeforeValidator(_listed)]


class Stages(pl.Params):
    """Buffer slots. One number stands for the four operand buffers."""

    l1a: pl.Size = 2
    """Slots for A in L1."""
    l1b: pl.Size = 2
    """Slots for B in L1."""
    l0a: pl.Size = 2
    """Slots in L0A."""
    l0b: pl.Size = 2
    """Slots in L0B."""
    l0c: pl.Size = 1
    """Accumulators in L0C."""

    @model_validator(mode="before")
    @classmethod
    def _one_number(cls, given: Any) -> Any:
        if not isinstance(given, int | float | str):
            return given
        return dict.fromkeys(("l1a", "l1b", "l0a", "l0b"), TypeAdapter(pl.Size).validate_python(given))

    @model_serializer(mode="wrap")
    def _shortest(self, in_full: SerializerFunctionWrapHandler) -> Any:
        return self.l1a if self.l1a == self.l1b == self.l0a == self.l0b and self.l0c == 1 else in_full(self)


DOUBLE, TWO_ACCUMULATORS = Stages(), Stages(l0c=2)


def refuse(param: str, rule: str) -> pl.InputError:
    return pl.InputError(f"params.{param}: {rule}", ("params", param))


def k_unit(type_: pl.DType) -> int:
    """Strips and steps are whole fractals deep, and for MX types whole pairs of scales."""
    return pl.mx.PAIR if type_.mx else c0(type_)


def split_unit(k: int, type_: pl.DType, parts: int) -> int:
    """The parts of a split k are whole lines of L2, if it is long enough."""
    line = 8 * _LINE // type_.bits
    return line if k >= 4 * parts * line else k_unit(type_) if k < parts * line else line // 2


def most_splits(k: int, type_: pl.DType) -> int:
    return pl.ceil_div(k, k_unit(type_))


def side_unit(type_: pl.DType, chip: pl.Chip) -> int:
    """CATLASS builds a tile for the Atlas A2 only if its M and N are whole 32 B blocks too."""
    return max(FRACTAL, c0(type_)) if chip.architecture == ATLAS_A2 else FRACTAL


def require_multiple(param: str, what: str, size: int, unit: int) -> None:
    if size % unit:
        raise refuse(param, f"{what} must be a multiple of {unit}, not {size}")


def check_tile(param: str, tile: tuple[int, int, int], type_: pl.DType) -> None:
    require_multiple(param, "M", tile[0], FRACTAL)
    require_multiple(param, "N", tile[1], FRACTAL)
    require_multiple(param, f"K for {type_}", tile[2], k_unit(type_))


def step_depth(
    param: str, given: int | None, tile: tuple[int, int, int], type_: pl.DType, stages: Stages, chip: pl.Chip
) -> int:
    """The L0 tile's K: the one given, or the largest that fits."""
    (m, n, k), unit = tile, k_unit(type_)
    if given is None:
        room = min(chip.memories.l0a // (stages.l0a * m), chip.memories.l0b // (stages.l0b * n))
        return max(unit, min(k, room * 8 // type_.bits // unit * unit))
    require_multiple(param, f"the L0 K for {type_}", given, unit)
    if given > k:
        raise refuse(param, f"the L0 K, {given}, must not exceed the L1 tile's, {k}")
    return given


def check_stages(stages: Stages, unit_flag: bool, bias: bool, chip: pl.Chip) -> None:
    if unit_flag and stages.l0c > 1:
        raise refuse("unit_flag", f"the unit flag needs one L0C stage, not {stages.l0c}")
    if stages.l0c > chip.sync.event_ids:
        raise refuse("stages", f"{stages.l0c} L0C slots need an event id each, and there are {chip.sync.event_ids}")
    ids = chip.sync.event_ids - 1 if bias else chip.sync.event_ids
    for level, slots in (("L1", stages.l1a + stages.l1b), ("L0", stages.l0a + stages.l0b)):
        if slots > ids:
            rule = f"the {slots} {level} slots of A and B need an event id each, and there are {ids}"
            raise refuse("stages", f"{rule} beside the bias's" if bias else rule)


def check_size(m: int, n: int, k: int, tile: tuple[int, int, int], l0_k: int) -> None:
    deep = pl.ceil_div(k, l0_k)
    steps = pl.ceil_div(m, tile[0]) * pl.ceil_div(n, tile[1]) * deep
    if steps > MAX_STEPS or deep > MAX_STEPS_A_TILE:
        raise pl.InputError(
            f"{m} x {n} x {k} takes {steps:,} Mmads, {deep:,} for each tile; "
            f"the limits are {MAX_STEPS:,} and {MAX_STEPS_A_TILE:,}"
        )
