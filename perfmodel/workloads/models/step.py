"""What `model` times, and what every architecture gives it."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from perfmodel.base.schema import Count, Schema, Size
from perfmodel.workloads.models.graph import Graph, Quant

MAX_LAYERS = 1000
_QUANT_NAMES = {"bf16": "none", "fp16": "none", "svdquant": "svd_quant", "int8": "w8a8"}

Layers = Annotated[Count, Field(le=MAX_LAYERS)]
Width = Annotated[Size, Field(le=2**24)]


def _scheme(given: object) -> object:
    name = str(given).strip().lower().replace("-", "_")
    return _QUANT_NAMES.get(name, name)


class Step(Schema):
    phase: Literal["prefill", "decode"] | None = None
    batch: Annotated[Size, Field(le=2**16)] = 1
    tokens: Annotated[Size, Field(le=2**22)] | None = None
    """The new ones of each sequence, or those of the image or the video."""
    context: Annotated[Count, Field(le=2**24)] | None = None
    """Those that are cached already, or those of the text."""
    quant: Annotated[Quant, BeforeValidator(_scheme)] = "none"
    rank: Annotated[Size, Field(le=128)] = 32
    """SVDQuant's."""
    tp: Annotated[Size, Field(le=1024)] = 1


class Sizes(Step):
    """With nothing left open. Diffusion has no phase."""

    tokens: Size
    context: Count


class Architecture(BaseModel):
    """The keys of a config.json that decide its operators."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True, protected_namespaces=())
    fusions: ClassVar[str]

    def sizes(self, step: Step) -> Sizes:
        raise NotImplementedError

    def build(self, g: Graph, sizes: Sizes) -> None:
        raise NotImplementedError

    def cautions(self, sizes: Sizes) -> list[str]:
        return []
