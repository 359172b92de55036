"""What `model` reports. This is the format of model.json; docs/models.md defines each figure."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ModelOp(_Record):
    """The figures are those of one launch."""

    name: str
    kernel: str
    count: int
    task_us: float
    type: str
    """The library's name for it."""
    kind: str
    shapes: str
    bottleneck: str
    macs: int
    cube_type: str | None
    hbm_bytes: int
    gm_bytes: int
    simulated: float
    measured: bool
    """The library's operator has been measured on this architecture, at some sizes."""
    layer: str | None
    """The linear layer whose time it is part of."""
    notes: list[str]
    scenario: dict[str, Any]
    tuned: str = ""
    """With `tune`: the best tiling."""
    untuned_us: float | None = None
    """With `tune`: its time on the usual tiling."""

    @property
    def total_us(self) -> float:
        return self.count * self.task_us


class Communication(_Record):
    assumed: bool = True
    """The counts are exact, but the time is only a latency and bytes over a bandwidth."""
    all_reduces: int
    sent_bytes: int
    total_us: float
    link: dict[str, Any]


class Memory(_Record):
    """Of one device."""

    weight_bytes: int
    cache_bytes: int
    activation_bytes: int
    """Of the operator that has the most."""
    capacity_bytes: int
    fits: bool


class LayerError(_Record):
    name: str
    layer: str
    k: int
    n: int
    error: float
    activations: str
    """`given` or `synthetic`."""


class Mix(_Record):
    """The layers with the largest errors stay in 16 bits."""

    kept: int
    mean_error: float
    worst_error: float
    step_us: float


class Trade(_Record):
    """The errors of one scheme, against its time."""

    quant: str
    rank: int | None
    step: dict[str, Any]
    """The chip and the sizes that the times are for."""
    coverage: float
    """The checkpoint's weights over those that the scheme quantises in the config's model."""
    plain_step_us: float
    """Of the same step in 16 bits."""
    layers: list[LayerError]
    """The worst first."""
    mixes: list[Mix]
    """From no layer kept to all."""


class ModelResult(_Record):
    schema_version: int = SCHEMA_VERSION
    name: str
    architecture: str
    chip: str
    dtype: str
    phase: str | None
    batch: int
    tokens: int
    context: int
    quant: str
    rank: int
    tp: int
    total_us: float
    """The sum over the operators of one device."""
    step_us: float
    """With the communication, of which none is hidden."""
    steps_per_second: float
    tokens_per_second: float | None
    parameters: int
    active_parameters: int
    macs: int
    """Of one device."""
    by_kind: dict[str, float]
    by_bottleneck: dict[str, float]
    streamed_share: float
    communication: Communication | None
    memory: Memory
    assumptions: list[str]
    accuracy: str
    roofs: dict[str, float]
    """HBM's and L2's in TB/s, and the cube's for each type in TFLOPS."""
    ops: list[ModelOp]
    sweep: list["Point"] = Field(default_factory=list)
    quantisation: list[Trade] = Field(default_factory=list)

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"


class Point(_Record):
    values: dict[str, Any]
    reason: str | None = None
    """Why it has no result."""
    result: ModelResult | None = None

    @classmethod
    def of(cls, values: dict[str, Any], found: ModelResult | str) -> "Point":
        return cls(values=values, reason=found) if isinstance(found, str) else cls(values=values, result=found)
