"""The parameters that `matmul` and `grouped_matmul` share."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad import LoopStyle
from perfmodel.kernels.cube_work import MAX_SPLITS
from perfmodel.kernels.overheads import WithOverheads
from perfmodel.kernels.scaled import GroupSize
from perfmodel.kernels.tiling import Stages

MAX_MATRICES = 2**16
FP8 = pl.float8_e4m3fn, pl.float8_e5m2, pl.hifloat8

_LAYOUT_NAMES = {"col": "column", "columnmajor": "column", "rowmajor": "row", "nd": "row"}
_INPUTS = (pl.float32, pl.float16, pl.bfloat16, pl.int8, *FP8, pl.mxfp8, pl.mxfp8_e5m2, pl.mxfp4, pl.mxfp4_e1m2)

InputType = Annotated[pl.TypeName, pl.one_of(*_INPUTS)]
LayoutName = Annotated[
    Literal["row", "column", "nz"],
    BeforeValidator(lambda name: _LAYOUT_NAMES.get(str(name).lower().replace("_", "").replace("-", ""), name)),
]


def _count_or_stream(given: Any) -> Any:
    if str(given).strip().lower() == "stream":
        return "stream"
    try:
        return TypeAdapter(Annotated[pl.Size, Field(le=MAX_SPLITS)]).validate_python(given)
    except ValidationError:
        raise ValueError(f"expected stream or a count from 1 to {MAX_SPLITS}, got {given!r:.60}") from None


class ProductParams(WithOverheads):
    """A subclass says how many rows each of its matrices has."""

    names: ClassVar[tuple[str, str, str]] = "a", "b", "c"
    one_row: ClassVar[dict[str, Any]]
    """The values of its own parameters that leave one row."""

    n: pl.Size = 1024
    """The columns of B and C."""
    k: pl.Size = 1024
    """The columns of A, and the rows of B."""
    dtype: InputType = pl.float16
    """A's type. The fp8 and MX types need a 950."""
    b_dtype: Annotated[pl.TypeName, pl.one_of(*_INPUTS, pl.int4)] | None = None
    """By default A's. It may be the other fp8 or MX type of that width, or int8 or int4 for a 16-bit A."""
    out_dtype: Annotated[pl.TypeName, pl.one_of(pl.float32, pl.float16, pl.bfloat16, pl.int32)] | None = None
    """By default the input's; bfloat16 for fp8 and MX types. For int8: int32, or float16 with scales, or else float32
    with an epilogue."""
    a_layout: LayoutName = "row"
    """How A lies in GM."""
    b_layout: LayoutName = "row"
    """How B lies in GM."""
    bias: bool = False
    """It has the accumulator's type, float32 or int32, and is added to the sums before any scale or epilogue."""
    epilogue: Literal["none", "relu", "gelu", "gelu_tanh", "silu", "add", "dequant"] = "none"
    """Runs on the vector cores. `gelu` is by erf. `add` adds the input `residual`, which is like the output. `dequant`
    only applies the `scales`, by default per token."""
    scales: Literal["per_channel", "per_token"] | None = None
    """The sums are multiplied by a scale for each column, and with per_token by one for each row too."""
    group_size: GroupSize | None = None
    """For an int8 or int4 B with a 16-bit A: the rows that share a scale, a multiple of 32. By default all do."""
    offset: bool = False
    """Such a B has offsets, which are added before it is scaled."""
    tiling: Literal["upstream", "auto"] = "upstream"
    """`upstream` is, on a 950, [256, 256, 128], with K 256 for fp8 and 512 for fp4; on a 910B, [128, 256, 256] for
    16-bit types. `auto` fits the tile, the stages and a split of k to the shape."""
    l1_tile: pl.TileShape | None = None
    """[M, N, K]. It overrides `tiling`, whose tile has less K if the stages or a bias need the room."""
    split_k: Annotated[Literal["stream"] | int, BeforeValidator(_count_or_stream)] | None = None
    """The cores, up to 64, that share each tile's k; or `stream`, to share the last round's among all. By default 1, or
    `auto`'s choice."""
    l1_kb: pl.Size | None = None
    """The depth of B's strips, where it is not K."""
    l0_k: pl.Size | None = None
    """The depth of a step. By default the largest that fits."""
    stages: Stages = Field(default_factory=Stages)
    """Buffer slots: one count, or any of l1a, l1b, l0a, l0b and l0c."""
    unit_flag: bool | None = None
    """FixPipe and the cube follow each other through L0C, and do not wait for whole tiles. By default on, where it is
    allowed. The ping-pong loop has none for int8."""
    scale_factor_k: pl.Size | None = None
    """The strips that one load of MX scales covers. By default the most that fit, up to 16."""
    schedule: pl.Schedule = Field(default_factory=pl.Schedule)
    """The order of the output's tiles. A word stands for its `order`."""
    cores: pl.Size | None = None
    """The blocks launched; more than the chip has cores run in waves. By default one for each core that has work. With
    `aswt` all the chip's, as in CATLASS's example 46; but for MX types no more than there are tiles, as in 53 and
    54."""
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
    """A barrier of all pipes follows each tile."""
    l1_halves: bool = False
    """Even slots lie in the lower L1 bank, and odd slots in the upper."""
    l2_hint: bool | None = None
    """An operand that is read only once bypasses L2. By default on in CATLASS's loop for the 950."""
    library: Literal["none", "constant_tiling", "runtime_tiling"] = "none"
    """Adds the scalar work of Ascend C's high-level Matmul to each step."""
    mix_1_2: bool = False
    """Launches each AIC with its AIVs, which stay idle."""

    @property
    def heights(self) -> tuple[int, ...]:
        """The rows of each matrix."""
        raise NotImplementedError

    @property
    def counts(self) -> tuple[int | None, int | None]:
        """The leading axes of A and of B, where they have one."""
        raise NotImplementedError

    @property
    def weight_only(self) -> bool:
        return self.b_dtype in (pl.int8, pl.int4) and self.dtype in (pl.float16, pl.bfloat16)

    @property
    def has_epilogue(self) -> bool:
        return self.epilogue != "none" or self.scales is not None

    @property
    def is_whole(self) -> bool:
        """One product, whose every tile goes through all of k."""
        return not self.counts[1] and self.split_k in (None, 1)

    @property
    def tail(self) -> Literal["fit", "none"]:
        """ASWT's. Of CATLASS's MX products, only those of one fp8 type split their last round."""
        one_fp8_type = self.dtype.bits == 8 and self.b_dtype in (None, self.dtype)
        return "fit" if self.is_whole and (one_fp8_type or not self.dtype.mx) else "none"
