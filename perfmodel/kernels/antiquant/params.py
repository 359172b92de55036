"""The parameters of `antiquant`, their defaults and their rules."""

from typing import Annotated, Any, Literal, Self

import perfmodel.lang as pl
from perfmodel.kernels.antiquant.tmp_size import ELEMENTS_OF, FP4
from perfmodel.kernels.case_file import case_of, stated
from perfmodel.kernels.scaled import DEFAULT_GROUP, Granularity, GroupSize, KDim, has_registers, refuse_given
from perfmodel.kernels.tiling import refuse
from perfmodel.kernels.vector_common import MatrixTile, VectorParams
from perfmodel.numerics.layouts import c0

FP8 = pl.float8_e4m3fn, pl.float8_e5m2
_FLOATS = pl.float16, pl.bfloat16, pl.float32
_SOURCES = {"memory": (pl.int8, pl.int4), "register": (pl.int8, pl.hifloat8, *FP8, *FP4)}


class AntiquantParams(VectorParams):
    k: pl.Size = 8
    """The weight's inputs."""
    n: pl.Size = 128
    """Its channels."""
    src: Annotated[pl.TypeName, pl.one_of(*_SOURCES["register"], pl.int4, *ELEMENTS_OF)] = pl.int8
    """The Atlas A2 has int8 and int4, and the 950 all but int4."""
    dst: Annotated[pl.TypeName, pl.one_of(*_FLOATS)] = pl.float16
    """float32 is for the 950's per_token and per_group, with float32 scales."""
    scale_dtype: Annotated[pl.TypeName, pl.one_of(*_FLOATS, pl.e8m0)] | None = None
    """Of the scales and offsets: dst's type, or e8m0 for fp4. The 950's per_token and per_group also take float32."""
    granularity: Granularity = "per_channel"
    """A scale for each of n (per_channel) or each of k (per_token), or for each group, or just one."""
    group_size: GroupSize | None = None
    """By default 32 for per_group and fp4. With per_channel, it gives each channel a scale for each group along k."""
    k_dim: KDim | None = None
    """The axis that per_group's groups run along: 0 (k, the default) or 1 (n)."""
    offset: bool | None = None
    """It is added before scaling. By default there is one, except for fp4."""
    transposed: bool = False
    """The source and the output are both stored [n, k], and the scales' axes swap with them. No data is transposed."""
    api: Literal["antiquant", "antiquantize"] = "antiquant"
    """AscendAntiQuant, or its successor on the 950, AntiQuantize, which always works in float32."""
    tile: MatrixTile | None = None
    """[rows, columns] as stored, or a number of elements. By default one that fits."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        case = case_of(data)
        implied = super().implied_by(data) | stated(
            case,
            k="params.K",
            n="params.N",
            granularity="params.granularity",
            transposed="params.is_transpose",
            src="inputs.0.dtype",
            dst="output.dtype",
        )
        if case.get("op") == "AntiQuantize":
            implied["api"] = "antiquantize"
        if data.dir and not data.has("input/input_offset.bin"):
            implied["offset"] = False
        return implied

    @property
    def fp4(self) -> bool:
        return self.src in FP4

    @property
    def stored(self) -> tuple[int, int]:
        return (self.n, self.k) if self.transposed else (self.k, self.n)

    def policy(self, chip: pl.Chip) -> bool:
        """Whether it takes the PER_TOKEN or PER_GROUP overload. Elsewhere, groups are rows of per-channel scales."""
        return has_registers(chip) and self.granularity in ("per_token", "per_group")

    def settled(self, chip: pl.Chip) -> Self:
        """With its defaults filled in. Raises InputError for a combination that the chip lacks."""
        src = ELEMENTS_OF.get(self.src, self.src)
        grouped = self.granularity == "per_group"
        filled = {
            "src": src,
            "scale_dtype": self.scale_dtype or (pl.e8m0 if src in FP4 else self.dst),
            "group_size": self.group_size or (DEFAULT_GROUP if grouped or src in FP4 else None),
            "k_dim": (self.k_dim or 0) if grouped else self.k_dim,
            "offset": src not in FP4 if self.offset is None else self.offset,
        }
        settled = self.model_copy(update=filled)
        settled._check_types(chip)
        settled._check_shape(chip)
        return settled

    def _check_types(self, chip: pl.Chip) -> None:
        sources = _SOURCES[chip.vector.style]
        if self.src not in sources:
            other = "Atlas A2" if has_registers(chip) else "Ascend 950"
            own = ", ".join(map(str, sources))
            raise refuse("src", f"antiquant on {chip.name} takes {own}; {self.src} needs the {other}")
        if self.api == "antiquantize" and (self.fp4 or not has_registers(chip)):
            raise refuse("api", "antiquantize is for 8-bit sources on the Ascend 950")
        wide = self.policy(chip) and not self.fp4
        if self.dst is pl.float32 and not wide:
            raise refuse("dst", "float32 needs an 8-bit source and per_token or per_group, on the Ascend 950")
        scales = (pl.e8m0,) if self.fp4 else (self.dst, pl.float32) if wide else (self.dst,)
        if self.scale_dtype not in scales:
            allowed = " or ".join(map(str, dict.fromkeys(scales)))
            raise refuse("scale_dtype", f"the scales must be {allowed} here, not {self.scale_dtype}")
        if self.fp4 and self.offset:
            raise refuse("offset", f"{self.src} takes no offset")

    def _check_shape(self, chip: pl.Chip) -> None:
        policy = self.policy(chip)
        if self.granularity in ("per_tensor", "per_token"):
            if self.fp4:
                raise refuse("granularity", f"{self.src} has a scale for each group: use per_channel or per_group")
            refuse_given(self, "group_size", f"with {self.granularity} scales")
        if self.granularity != "per_group":
            refuse_given(self, "k_dim", "unless granularity is per_group")
        if not policy:
            if self.granularity == "per_token" or self.k_dim:
                param = "k_dim" if self.k_dim else "granularity"
                raise refuse(param, f"{chip.name} has no scales for each of k; the Ascend 950 has")
            if self.fp4 and self.group_size != DEFAULT_GROUP:
                raise refuse("group_size", f"{self.src} has groups of {DEFAULT_GROUP}, unless granularity is per_group")
            if self.group_size and self.k % self.group_size:
                raise refuse("k", f"{self.k} must be a multiple of the group size, {self.group_size}")
        whole_blocks = self.transposed or self.fp4 or policy
        unit = c0(self.src) if whole_blocks else 8 // self.src.bits
        if self.stored[1] % unit:
            rule = f"a row must be whole {'32 B blocks' if whole_blocks else 'bytes'}"
            raise refuse("k" if self.transposed else "n", f"{rule}: a multiple of {unit}, not {self.stored[1]}")
