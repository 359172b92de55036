"""The parameters of `dequant`, their defaults and their rules."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator

import perfmodel.lang as pl
from perfmodel.kernels.case_file import case_of, stated
from perfmodel.kernels.scaled import DEFAULT_GROUP, Granularity, GroupSize, KDim, has_registers, refuse_given
from perfmodel.kernels.tiling import refuse
from perfmodel.kernels.vector_common import MatrixTile, Temporary, VectorParams
from perfmodel.numerics.layouts import BLOCK_BYTES

SPARE_FLOATS = 72  # in the temporary, beside the scales and the rows

# The destinations of each type of scale, the default first.
_VECTOR = {pl.float32: (pl.float32, pl.bfloat16), pl.bfloat16: (pl.float32, pl.bfloat16), pl.uint64: (pl.float16,)}
_SCALAR = {scale: dsts for scale, dsts in _VECTOR.items() if scale is not pl.uint64}
_POLICY = {pl.float32: (pl.float32, pl.float16, pl.bfloat16), pl.float16: (pl.float16,), pl.bfloat16: (pl.bfloat16,)}


class DequantTmpSize(NamedTuple):
    max_bytes: int
    min_bytes: int
    max_live_nodes: int
    extra_floats: int


def dequant_tmp_size(src_shape: Sequence[int]) -> DequantTmpSize:
    """What upstream's size queries give for a source of [m, n] or [n]."""
    if len(src_shape) not in (1, 2) or min(src_shape) < 1:
        raise pl.InputError(f"the source must be [m, n] or [n], with no empty side, not {list(src_shape)}")
    n = src_shape[-1]
    nodes, extra = (1, n + SPARE_FLOATS) if len(src_shape) == 2 else (2, SPARE_FLOATS)
    return DequantTmpSize(4 * (prod(src_shape) + n + SPARE_FLOATS), 4 * (2 * n + SPARE_FLOATS), nodes, extra)


class DequantParams(VectorParams):
    m: pl.Size = 4
    """Rows."""
    n: Annotated[pl.Size, Field(multiple_of=8)] = 8
    """Columns, a multiple of 8."""
    cal_count: pl.Size | None = None
    """Scales only the first so many columns; per token and per group it counts elements, in whole rows. The rest of the
    output is undefined, and is not checked. By default all."""
    src: Annotated[pl.TypeName, pl.one_of(pl.int32, pl.float32)] = pl.int32
    """float32 is for per_token and per_group."""
    scale_dtype: Annotated[pl.TypeName, pl.one_of(pl.float32, pl.bfloat16, pl.float16, pl.uint64)] = pl.float32
    """The low half of a uint64 is a float32."""
    dst: Annotated[pl.TypeName, pl.one_of(pl.float32, pl.bfloat16, pl.float16)] | None = None
    """By default float32, or the one type that the scale allows."""
    granularity: Granularity = "per_channel"
    """per_channel is a vector of scales, and per_tensor a scalar."""
    scale_length: pl.Size | None = None
    """Of a per-channel `scale`. By default n, or that of the data folder's file."""
    mode: Literal["single_row", "multi_row"] | None = None
    """With single_row, the default, the scales repeat along the row if m is 1, `cal_count` divides n, and `cal_count`
    outputs are whole 32 B blocks. With multi_row they never do."""
    group_size: GroupSize | None = None
    """For per_group: a multiple of 32, by default 32. The last group may be short."""
    k_dim: KDim | None = None
    """The axis that groups run along: 1 (n, the default) or 0 (m)."""
    tmp: Temporary | None = None
    """The Atlas A2's temporary: min, max (the default) or bytes."""
    tile: MatrixTile | None = None
    """[rows, columns], or a number of elements. By default one that fits."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        case = stated(case_of(data), m="params.m", n="params.n", cal_count="params.calCount")
        if case.get("cal_count") == case.get("n"):  # which is the default, whatever n becomes
            case.pop("cal_count", None)
        scales = {"scale_length": data.dir / "input/scale.bin"} if data.dir and data.has("input/scale.bin") else {}
        return super().implied_by(data) | case | scales

    @field_validator("scale_length", mode="before")
    @classmethod
    def _length_of_file(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Path):
            return given
        if info.data.get("granularity") != "per_channel" or "scale_dtype" not in info.data:
            return None
        return given.stat().st_size // info.data["scale_dtype"].bytes(1) or None

    @property
    def policy(self) -> bool:
        return self.granularity in ("per_token", "per_group")

    @property
    def out(self) -> pl.DType:
        return self.dst or self._destinations()[0]

    @property
    def count(self) -> int:
        return self.cal_count or (self.m * self.n if self.policy else self.n)

    @property
    def folded(self) -> bool:
        """Whether a lone row is worked on as rows of `cal_count`."""
        whole_blocks = self.out.bytes(self.count) % BLOCK_BYTES == 0
        return not self.policy and self.mode != "multi_row" and self.m == 1 and whole_blocks and not self.n % self.count

    def settled(self, chip: pl.Chip) -> Self:
        """With its defaults filled in. Raises InputError for a combination that the chip lacks."""
        filled: dict[str, Any] = {"dst": self.out, "cal_count": self.count}
        if self.out not in self._destinations():
            allowed = " or ".join(map(str, self._destinations()))
            raise refuse("dst", f"{self.granularity} {self.scale_dtype} scales give {allowed}, not {self.out}")
        if has_registers(chip):
            refuse_given(self, "tmp", f"on {chip.name}, which needs no temporary")
        elif self.policy:
            raise refuse("granularity", f"{chip.name} has no {self.granularity} dequant; the Ascend 950 has")

        if self.policy:
            refuse_given(self, "mode", f"with {self.granularity} scales")
            if self.count % self.n or self.count > self.m * self.n:
                rule = f"a multiple of n ({self.n}) up to m x n ({self.m * self.n})"
                raise refuse("cal_count", f"{self.granularity} it counts elements: {rule}, not {self.count}")
        else:
            filled["mode"] = self.mode or "single_row"
            if self.src is not pl.int32:
                raise refuse("src", f"only per_token and per_group take {self.src}")
            if self.count > self.n:
                raise refuse("cal_count", f"{self.count} is more than the {self.n} columns")

        if self.granularity == "per_group":
            filled |= {"group_size": self.group_size or DEFAULT_GROUP, "k_dim": 1 if self.k_dim is None else self.k_dim}
        else:
            refuse_given(self, "group_size k_dim", "unless granularity is per_group")
        if self.granularity == "per_channel":
            filled["scale_length"] = self.scale_length or self.n
            if self.count > filled["scale_length"]:
                raise refuse("cal_count", f"{self.count} columns need as many scales, not {self.scale_length}")
        else:
            refuse_given(self, "scale_length", "unless granularity is per_channel")
        return self.model_copy(update=filled)

    def _destinations(self) -> tuple[pl.DType, ...]:
        table = _POLICY if self.policy else _VECTOR if self.granularity == "per_channel" else _SCALAR
        if self.scale_dtype not in table:
            allowed = ", ".join(map(str, table))
            raise refuse("scale_dtype", f"{self.granularity} scales are one of {allowed}, not {self.scale_dtype}")
        return table[self.scale_dtype]
