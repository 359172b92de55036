"""The parameters of `svd_quant`, their defaults and their rules."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels import tiling
from perfmodel.kernels.case_file import case_of, stated
from perfmodel.kernels.layer import sizes_of
from perfmodel.kernels.tiling import Stages, refuse
from perfmodel.numerics.layouts import BLOCK_BYTES

TILES = {"common": (256, 256, 512), "small": (128, 256, 512)}
ROWS_AN_AIV = 64
MMAD1_STAGES = Stages()
MMAD2_L0_K = 64


class Tiling(NamedTuple):
    """The tiles, with nothing left open. The names are those of the parameters."""

    l1_tile: tuple[int, int, int]
    l0_k: int
    mmad1_tile: tuple[int, int, int]
    mmad1_l0_k: int
    mmad2_l0_k: int
    unit_flag: bool


class SvdQuantParams(pl.Params):
    m: pl.Size = 256
    """Tokens."""
    n: pl.Size = 256
    """Outputs."""
    k: pl.Size = 512
    """Inputs."""
    rank: pl.Size = 32
    """Of the low-rank branch. At most Mmad1's N."""
    dtype: Annotated[pl.TypeName, pl.one_of(pl.float16, pl.bfloat16)] = pl.float16
    """The type of X, U, V, C1 and Y."""
    qmax: Annotated[pl.Real, Field(ge=6, le=12)] = 8.0
    """From 6 to 12. A group's largest activation is scaled to at most this. Above 6 it clips, on purpose."""
    smooth: bool = True
    """Multiplies X by the input `smooth_scale` first."""
    bias: bool = False
    """Adds the input `bias` to each row."""
    tiling: Literal["auto", "common", "small"] = "auto"
    """`common` is an L1 tile of [256, 256, 512] and `small` one of [128, 256, 512]. `auto` is Small where Common would
    make fewer tiles than there are cores."""
    l1_tile: pl.TileShape | None = None
    """Mmad3's [M, N, K]. It overrides `tiling`, with a warning, and Mmad2 takes its M and N."""
    l0_k: pl.Size | None = None
    """The depth of Mmad3's steps. By default the largest that fits."""
    schedule: pl.Schedule = Field(default_factory=pl.Schedule)
    """The order of the output's tiles. A word stands for its `order`."""
    stages: Stages = Field(default_factory=Stages)
    """Of Mmad2 and Mmad3: one count, or any of l1a, l1b, l0a, l0b and l0c."""
    unit_flag: bool | None = None
    """FixPipe and the cube follow each other through L0C, and do not wait for whole tiles. By default on, with one L0C
    stage."""
    scale_factor_k: pl.Size = 8
    """The strips that one load of scales covers."""
    mmad1_tile: pl.TileShape | None = None
    """By default [128, 128, 256], or 64 rows on a chip with one AIV for each AIC."""
    mmad1_l0_k: pl.Size | None = None
    """The depth of Mmad1's steps. By default the largest that fits."""
    mmad2_k: pl.Size = 128
    """The depth of Mmad2's strips."""
    mmad2_l0_k: pl.Size | None = None
    """The depth of its steps. By default 64, or what fits."""
    cores: pl.Size | None = None
    """By default as upstream: one for each tile of the phase that has more, up to the chip's."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        implied = sizes_of(data)
        if data.dir:
            implied["smooth"] = data.has("input/smooth_scale.bin")
            implied |= stated(case_of(data), m="m", n="n", k="k", rank="r", dtype="dtype")
            implied |= stated(case_of(data), rank="rank")
        if (qmax := stored_qmax(data)) is not None:
            implied["qmax"] = qmax
        return implied

    def cautions(self) -> Iterator[tuple[str, str | None]]:
        """Each warning, and the rule that it is about if example 61 cannot run safely so."""
        if (stages := max(self.stages.l1a, self.stages.l1b)) > 2:
            yield (
                f"with {stages} L1 stages example 61 can race on the chip: no flag keeps a tile's first load of scales "
                "from overtaking the last tile's reads of that slot. This model has such a flag. Use 2 L1 stages",
                f"{stages} L1 stages",
            )
        swizzle = pl.Schedule(offset=self.schedule.offset, direction=self.schedule.direction)
        if self.schedule.with_tail("even") != swizzle.with_tail("even"):
            yield "example 61 does not build this schedule: it has only swizzles, with an even tail split", "schedule"
        if self._overridden:
            yield f"tiling: {self.tiling} has no effect, since l1_tile is given as {list(self.l1_tile or ())}", None

    @property
    def _overridden(self) -> bool:
        return self.tiling != "auto" and self.l1_tile not in (None, TILES[self.tiling])

    def named_tiling(self, chip: pl.Chip) -> str:
        if self._overridden:
            return "auto"
        if self.tiling != "auto" or self.l1_tile:
            return self.tiling
        m, n, _ = TILES["common"]
        return "small" if pl.ceil_div(self.m, m) * pl.ceil_div(self.n, n) < chip.cube_cores else "common"

    def tiles(self, chip: pl.Chip) -> Tiling:
        """Raises InputError for an illegal tiling."""
        first = self.mmad1_tile or (ROWS_AN_AIV * min(2, chip.vector_cores_per_cube), 128, 256)
        if self.rank > first[1]:
            raise refuse("rank", f"{self.rank} is more than {first[1]}: Mmad1 computes all of C1's columns in one tile")
        tiling.check_tile("mmad1_tile", first, self.dtype)
        tiling.require_multiple("mmad1_tile", "K", first[2], pl.mx.PAIR)
        scales = pl.ceil_div(first[0], chip.vector_cores_per_cube) * first[2] // pl.mx.GROUP
        if chip.vector_cores_per_cube <= 2:
            tiling.require_multiple("mmad1_tile", "an AIV's scale buffer, in bytes,", scales, BLOCK_BYTES)
        first_k = tiling.step_depth("mmad1_l0_k", self.mmad1_l0_k, first, self.dtype, MMAD1_STAGES, chip)

        third = self.l1_tile or TILES[self.named_tiling(chip)]
        tiling.check_tile("l1_tile", third, pl.mxfp4)
        third_k = tiling.step_depth("l0_k", self.l0_k, third, pl.mxfp4, self.stages, chip)
        second = (*third[:2], self.mmad2_k)
        tiling.check_tile("mmad2_k", second, self.dtype)
        second_k = tiling.step_depth("mmad2_l0_k", self.mmad2_l0_k, second, self.dtype, self.stages, chip)

        unit_flag = self.stages.l0c == 1 if self.unit_flag is None else self.unit_flag
        tiling.check_stages(self.stages, unit_flag, self.bias, chip)
        tiling.check_size(self.m, self.n, self.k, third, third_k)
        tiling.check_size(self.m, self.rank, self.k, first, first_k)
        if (self.cores or 0) > chip.cube_cores:
            raise refuse("cores", f"the barrier between the phases cannot wait for more than {chip.cube_cores} cores")
        return Tiling(third, third_k, first, first_k, self.mmad2_l0_k or min(MMAD2_L0_K, second_k), unit_flag)


def stored_qmax(data: pl.Data) -> float | None:
    if not data.has("input/qmax.bin"):
        return None
    stored = data.binary("input/qmax.bin", pl.Tensor("qmax", (1,), pl.float32, "input"))
    return float(np.format_float_positional(stored[0]))
