"""An operator as the profiler lists it: a type, shapes and data types."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

import perfmodel.lang as pl
from perfmodel.base.schema import Schema, Size, Whole
from perfmodel.kernels.tiling import CountList, SizeList

Layout = Literal["BSND", "BNSD", "BSH", "SBH", "TND", "NTD"]


class Operand(NamedTuple):
    shape: tuple[int, ...]
    """As its elements are indexed. In fractals they are rounded up."""
    dtype: pl.DType
    nz: bool = False
    held: bool = False
    """It is in L2 when the operator starts."""

    @property
    def elements(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.dtype.bytes(self.elements)

    @property
    def width(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def rows(self) -> int:
        return prod(self.shape[:-1])


class Attributes(Schema):
    """What the profiler does not record. Whatever is left open is guessed."""

    transpose_a: bool | None = None
    transpose_b: bool | None = None
    bias: bool | None = None
    offset: bool | None = None
    per_token_scale: bool | None = None
    group_sizes: CountList | None = None
    layout: Annotated[Layout, BeforeValidator(lambda name: str(name).upper().partition("_")[0])] | None = None
    """Of the inputs. That of the output may follow, as in BNSD_NBSD."""
    heads: Size | None = None
    kv_heads: Size | None = None
    causal: bool | None = None
    kv_len: Size | None = None
    seq_lens: SizeList | None = None
    block_size: Size | None = None
    axis: Annotated[Whole, Field(ge=-16, le=16)] | None = None
    rows: Size | None = None
    """Those in use, of a buffer that is sized for the worst case."""
    includes: str | None = None
    """Other kernels that the measured time covers."""
    l2: Literal["cold", "warm"] | None = None


@dataclass(frozen=True)
class Operator:
    type: str
    inputs: tuple[Operand | None, ...]
    """None stands for an optional one that is absent."""
    outputs: tuple[Operand | None, ...]
    attributes: Attributes = field(default_factory=Attributes)

    @property
    def given(self) -> list[Operand]:
        return [each for each in self.inputs if each]

    @property
    def written(self) -> list[Operand]:
        return [each for each in self.outputs if each]

    def input(self, place: int) -> Operand | None:
        return self.inputs[place] if place < len(self.inputs) else None

    def holding(self, places: tuple[int, ...]) -> "Operator":
        """With these of its inputs in L2."""
        inputs = (each and each._replace(held=place in places) for place, each in enumerate(self.inputs))
        return replace(self, inputs=tuple(inputs))

    def stating(self, **attributes: object) -> "Operator":
        return replace(self, attributes=self.attributes.model_copy(update=attributes))

    def __str__(self) -> str:
        """Its shapes, for people."""
        inputs, outputs = (
            " ".join("x".join(map(str, each.shape)) for each in own if each.shape) for own in (self.given, self.written)
        )
        types = "/".join(dict.fromkeys(str(each.dtype) for each in self.given[:2] or self.written[:1]))
        return f"{types} {inputs} -> {outputs}"
