"""The parameters of `matmul`, their defaults and their rules."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

import perfmodel.lang as pl
from perfmodel.kernels import tiling
from perfmodel.kernels.block_mmad import LoopStyle
from perfmodel.kernels.layer import sizes_of
from perfmodel.kernels.tiling import ASCEND_950, Stages, refuse

UPSTREAM_SCALE_FACTOR = 16

_LAYOUT_NAMES = {"col": "column", "columnmajor": "column", "rowmajor": "row", "nd": "row"}
_INPUTS = (pl.float32, pl.float16, pl.bfloat16, pl.int8, pl.mxfp8, pl.mxfp8_e5m2, pl.mxfp4, pl.mxfp4_e1m2)

InputType = Annotated[pl.TypeName, pl.one_of(*_INPUTS)]
LayoutName = Annotated[
    Literal["row", "column", "nz"],
    BeforeValidator(lambda name: _LAYOUT_NAMES.get(str(name).lower().replace("_", "").replace("-", ""), name)),
]


class MatmulParams(pl.Params):
    m: pl.Size = 1024
    n: pl.Size = 1024
    k: pl.Size = 1024
    dtype: InputType = pl.float16
    b_dtype: InputType | None = None
    """B's type, where it is the other MX type of A's width. By default A's."""
    out_dtype: Annotated[pl.TypeName, pl.one_of(pl.float32, pl.float16, pl.bfloat16, pl.int32)] | None = None
    """By default the input's; int32 for int8, and bfloat16 for MX types."""
    a_layout: LayoutName = "row"
    b_layout: LayoutName = "row"
    bias: bool = False
    tiling: Literal["upstream", "auto"] = "upstream"
    """Upstream's tile for the chip and type, or one that is fitted to the shape, as for the few rows of a decode."""
    l1_tile: pl.TileShape | None = None
    """[M, N, K]. It overrides `tiling`, whose tile has less K if the stages or a bias need the room."""
    l1_kb: pl.Size | None = None
    """The depth of B's strips, where it is not K."""
    l0_k: pl.Size | None = None
    """By default the largest that fits."""
    stages: Stages = Field(default_factory=Stages)
    """One count, or any of l1a, l1b, l0a, l0b and l0c."""
    unit_flag: bool | None = None
    """By default on, where it is allowed."""
    scale_factor_k: pl.Size | None = None
    """The strips that one load of MX scales covers. By default the most that fit, up to 16."""
    schedule: pl.Schedule = Field(default_factory=pl.Schedule)
    cores: pl.Size | None = None
    """The blocks launched. By default one for each core that has work."""
    loop: LoopStyle = "pingpong"
    """A strip is loaded one strip ahead (pingpong), when it is needed (plain), or once a slot is free (refill)."""
    separate_signals: bool | None = None
    """A and B have their own L1 flags. By default they do, but for `plain`, and for `refill` of MX types."""
    preload_next_tile: bool = False
    """A tile's last strip loads the next tile's first."""
    shuffle_k: bool = False
    """Each core starts at a different strip."""
    a_resident: bool = False
    """A's panel stays in L1 for as long as the tile row does."""
    keep_whole_strips: bool = False
    """An operand whose strip covers all of k stays in L1 for the next tile that needs it."""
    drain_each_tile: bool = False
    l1_halves: bool = False
    """Even slots lie in the lower L1 bank, and odd slots in the upper."""
    l2_hint: bool | None = None
    """An operand that is read only once bypasses L2. By default on in CATLASS's loop for the 950."""
    library: Literal["none", "constant_tiling", "runtime_tiling"] = "none"
    """Adds the scalar work of Ascend C's high-level Matmul to each step."""
    mix_1_2: bool = False
    """Launches each AIC with its AIVs, which stay idle."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        return sizes_of(data)

    @property
    def tail(self) -> Literal["fit", "none"]:
        """ASWT's. Of CATLASS's MX products, only those of one fp8 type split their last round."""
        one_fp8_type = self.dtype.bits == 8 and self.b_dtype in (None, self.dtype)
        return "fit" if one_fp8_type or not self.dtype.mx else "none"

    def blocks(self, tile: tuple[int, int], chip: pl.Chip) -> int:
        """How many share the tiles. CATLASS's MX examples launch no more than there are tiles, even with ASWT."""
        tiles = pl.ceil_div(self.m, tile[0]) * pl.ceil_div(self.n, tile[1])
        capped = (
            self.dtype.mx and self.schedule.order == "aswt" and self.schedule.tail == "auto" and not self.schedule.block
        )
        return min(self.cores or (min(tiles, chip.cube_cores) if capped else chip.cube_cores), pl.MAX_BLOCKS)

    def cautions(self, chip: pl.Chip) -> Iterator[tuple[str, str | None]]:
        """Each warning, and the rule that it is about if CATLASS would not build the kernel."""
        unit = tiling.side_unit(self.dtype, chip)
        if self.loop == "pingpong" and self.l1_tile and (self.l1_tile[0] % unit or self.l1_tile[1] % unit):
            rule = f"on {chip.name} it needs M and N in multiples of {unit} for {self.dtype}"
            yield f"CATLASS does not build the tile {list(self.l1_tile)}: {rule}", "tile alignment"
        if self.tiling == "auto" and self.l1_tile and self.l1_tile != self._fitted_tile(chip):
            yield f"tiling: auto has no effect, since l1_tile is given as {list(self.l1_tile)}", None
        if self.a_resident and self.stages.l1a > 2:
            yield f"the {self.stages.l1a} L1 stages of A have no effect, since a_resident keeps one panel", None

    def choices(self, chip: pl.Chip) -> dict[str, Any]:
        """A value for each parameter that was left open, but for `cores`. Raises InputError for an illegal one."""
        type_, stages, catlass = self.dtype, self.stages, self.loop == "pingpong"
        tile = self.l1_tile or (self._fitted_tile(chip) if self.tiling == "auto" else self._default_tile(chip))
        tiling.check_tile("l1_tile", tile, type_)
        depth_b = self.l1_kb or tile[2]
        tiling.require_multiple("l1_kb", f"K for {type_}", depth_b, tiling.k_unit(type_))
        l0_k = tiling.step_depth("l0_k", self.l0_k, (*tile[:2], min(tile[2], depth_b)), type_, stages, chip)
        tiling.check_size(self.m, self.n, self.k, tile, l0_k)

        no_unit_flag = type_.is_integer and catlass
        unit_flag = stages.l0c == 1 and not no_unit_flag if self.unit_flag is None else self.unit_flag
        if unit_flag and no_unit_flag:
            raise refuse("unit_flag", f"CATLASS does not allow the unit flag with {type_}")
        tiling.check_stages(stages, unit_flag, self.bias, chip)
        if self.preload_next_tile and (self.loop == "refill" or max(stages.l1a, stages.l1b) < 2):
            raise refuse("preload_next_tile", "needs two L1 stages, and a loop other than refill")
        if self.scale_factor_k and not type_.mx:
            raise refuse("scale_factor_k", f"{type_} has no scales")

        pairs = self.loop == "plain" or (self.loop == "refill" and type_.mx)
        one_pair = pairs and depth_b == tile[2] and not self.a_resident
        return self._types() | {
            "l1_tile": tile,
            "l0_k": l0_k,
            "unit_flag": unit_flag,
            "scale_factor_k": self._scale_factor(chip, tile, depth_b) if type_.mx else None,
            "schedule": self.schedule.with_tail(self.tail if self.schedule.order == "aswt" else "none"),
            "separate_signals": not one_pair if self.separate_signals is None else self.separate_signals,
            "l2_hint": catlass and chip.architecture == ASCEND_950 if self.l2_hint is None else self.l2_hint,
        }

    def _types(self) -> dict[str, Any]:
        type_, other = self.dtype, self.b_dtype or self.dtype
        if other is not type_ and not (other.mx and type_.mx and other.bits == type_.bits):
            raise refuse("b_dtype", f"the cube cannot multiply {type_} by {other}")
        out = self.out_dtype or (pl.int32 if type_.is_integer else pl.bfloat16 if type_.mx else type_)
        if out.is_integer and not type_.is_integer:
            raise refuse("out_dtype", f"a product of {type_} cannot be stored as {out}")
        return {"b_dtype": other, "out_dtype": out}

    def _default_tile(self, chip: pl.Chip) -> tuple[int, int, int]:
        """CATLASS's examples 43, 53 and 54 where L0C holds 256 x 256 results, and example 00 where it does not."""
        type_, large = self.dtype, chip.memories.l0c >= 4 * 256 * 256 * self.stages.l0c
        m, n = 256 if large else 128, 256
        k = 2048 // type_.bits if type_.mx else 128 if large else 4096 // type_.bits
        return self._shrunk(m, n, k, chip)

    def _fitted_tile(self, chip: pl.Chip) -> tuple[int, int, int]:
        """Of the tiles within upstream's, the one whose busiest core has the least to load or to multiply."""
        tallest, widest, depth = self._default_tile(chip)
        unit, rate = tiling.side_unit(self.dtype, chip), chip.cube.rates[self.dtype.name]
        assert rate

        def cycles_for_each_k(tile: tuple[int, ...]) -> tuple[float, float]:
            rounds = pl.ceil_div(
                pl.ceil_div(self.m, tile[0]) * pl.ceil_div(self.n, tile[1]), self.cores or chip.cube_cores
            )
            load = (min(self.m, tile[0]) + min(self.n, tile[1])) * self.dtype.bits / 8 / chip.paths.gm_to_l1.rate
            return rounds * max(load, tile[0] * tile[1] / rate), rounds

        m, n = min(product(range(unit, tallest + 1, unit), range(32, widest + 1, 32)), key=cycles_for_each_k)
        deeper = 2 if 2 * (m + n) <= tallest + widest else 1  # so that a strip's copies stay large
        return self._shrunk(m, n, deeper * depth, chip)

    def _shrunk(self, m: int, n: int, k: int, chip: pl.Chip) -> tuple[int, int, int]:
        least = max(tiling.k_unit(self.dtype), self.l0_k or 0)
        while k > least and sum(self._l1_bytes((m, n, k), k)) > chip.memories.l1:
            k //= 2
        return m, n, k

    def _scale_factor(self, chip: pl.Chip, tile: tuple[int, int, int], depth_b: int) -> int:
        data, scales = self._l1_bytes(tile, depth_b)
        most = 1 if self.a_resident else min(UPSTREAM_SCALE_FACTOR, (chip.memories.l1 - data) // scales)
        return self.scale_factor_k or max(1, most)

    def _l1_bytes(self, tile: tuple[int, int, int], depth_b: int) -> tuple[int, int]:
        """For the strips and the bias, and for one strip's scales in each scale slot."""
        a, b, stages = tile[0] * tile[2], tile[1] * depth_b, self.stages
        slots = stages.l1a * a + stages.l1b * b
        scales = (slots if self.loop == "pingpong" else 2 * (a + b)) // pl.mx.GROUP
        bias = 4 * tile[1] if self.bias else 0
        return self.dtype.bytes(slots) + bias, scales if self.dtype.mx else 0
