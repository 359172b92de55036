"""Cast: a vector from one number format to another."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, PlainValidator, WithJsonSchema

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.case_file import case_of, stated
from perfmodel.kernels.tiling import ASCEND_950, refuse
from perfmodel.kernels.vector_common import Queues, Sizes, Slots, VectorParams
from perfmodel.kernels.vector_space import tiles_and_buffers

_COMPONENTS = {"complex32": pl.float16, "complex64": pl.float32}
_DISTINCT_INPUTS = 1_000_003  # a prime, so that no tiling hides a misplaced tile


def _type_or_complex(given: Any) -> pl.DType | str:
    name = str(given).strip().lower()
    return name if name in _COMPONENTS else pl.dtype(given)


CastType = Annotated[Any, PlainValidator(_type_or_complex), PlainSerializer(str), WithJsonSchema({"type": "string"})]


class CastParams(VectorParams):
    count: pl.Size = 512
    """Elements; even for 4-bit types."""
    src: CastType = pl.float16
    """The input's type."""
    dst: CastType = pl.int32
    """The output's type."""
    mode: Annotated[pl.Round, BeforeValidator(lambda name: pl.Round(name))] | None = None
    """By default ceil from float16 to an integer, as in upstream's samples, and otherwise to the nearest, if the pair
    has such a mode."""
    saturate: bool | None = None
    """By default integers and 4-bit floats saturate, and other floats overflow. Not every pair of types can switch."""
    scale: pl.Real | None = None
    """SetDeqScale's factor, by default 1. int32 to float16 multiplies by it, and ignores the mode."""
    tile: pl.Size | None = None
    """Elements; even for 4-bit types. By default one that fits."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        case = case_of(data)
        return (
            super().implied_by(data)
            | stated(case, count="params.count", mode="params.mode")
            | stated(case, src="inputs.0.dtype", dst="output.dtype")
            | stated(case, dst="params.dst_dtype")  # a packed output is listed as its bytes
        )


@pl.kernel
def cast(launch: pl.Launch, p: CastParams) -> None:
    """Converts a vector to another type, under any rounding mode that the chip has for the pair."""
    src, dst, parts = _components(launch.chip, p)
    as_upstream = pl.Round.CEIL if src is pl.float16 and dst.is_integer else None
    mode = pl.cast_mode(launch.chip, src, dst, p.mode or as_upstream)
    launch.resolve(mode=mode)
    if (src, dst) == (pl.int32, pl.float16) and mode not in (pl.Round.RINT, pl.Round.NONE):
        launch.warn(f"the chip ignores the mode {mode} from int32 to float16, and rounds to the nearest")
    unit = 2 if 4 in (src.bits, dst.bits) else 1
    if p.count % unit:
        raise refuse("count", f"4-bit elements are packed in pairs, so {p.count:,} must be even")
    x, y = launch.input("input_x", (parts * p.count,), src), launch.output("output", (parts * p.count,), dst)

    def slots(tile: Sizes, buffers: int) -> list[Slots]:
        shape = (parts * tile[0],)
        return [Slots("input", pl.VECIN, shape, src, buffers), Slots("output", pl.VECOUT, shape, dst, buffers)]

    plan = vector_common.plan(launch, p, p.tile, (p.count,), slots, (unit,))

    @plan.on_cores
    def program(core: pl.Core, queues: Queues) -> None:
        inputs, outputs = queues["input"], queues["output"]
        spans = [span if parts == 1 else pl.Span(parts * span.start, parts * span.size) for (span,) in plan.tiles(core)]

        @core.each(spans, key="tile")
        def work(part: pl.Span) -> None:
            a = inputs.alloc()
            core.copy(a, x[part])
            inputs.enque(a)

            a, b = inputs.deque(), outputs.alloc()
            core.cast(b, a, mode, part.size, saturate=p.saturate, scale=p.scale)
            outputs.enque(b)
            inputs.free(a)

            b = outputs.deque()
            core.copy(y[part], b)
            outputs.free(b)

    vector_common.check_bits(launch, y, partial(_expected, launch, p, src, dst, mode), partial(_inputs, launch, x, y))


cast.search(partial(tiles_and_buffers, cast))


def _components(chip: pl.Chip, p: CastParams) -> tuple[pl.DType, pl.DType, int]:
    """The types that are converted, and how many of them make an element."""
    if p.src not in _COMPONENTS and p.dst not in _COMPONENTS:
        return p.src, p.dst, 1
    if p.src not in _COMPONENTS or p.dst not in _COMPONENTS or p.src == p.dst == "complex32":
        raise refuse("dst", f"there is no cast from {p.src} to {p.dst}")
    if chip.architecture < ASCEND_950:
        raise refuse("src", f"{chip.name} cannot cast complex numbers")
    return _COMPONENTS[p.src], _COMPONENTS[p.dst], 2


def _inputs(launch: pl.Launch, x: pl.Tensor, y: pl.Tensor, data: pl.Data) -> pl.Arrays:
    """Finite values from the smallest to the largest that both types hold, and some that overflow."""
    if not data.inputs:
        launch.allow_inf_and_nan(y)
    rng, src, dst = data.rng(x.name), x.dtype, y.dtype
    count = min(x.shape[0], _DISTINCT_INPUTS)
    top = min(_largest_exponent(src), _largest_exponent(dst) + 1)
    bottom = 0 if src.is_integer else -3 if dst.is_integer else -top - 4
    values = np.exp2(rng.uniform(bottom, top, count))
    if not (src.is_integer and src.numpy.kind == "u"):
        values *= rng.choice([-1, 1], count)
    return {x.name: np.resize(pl.convert(values, pl.float64, src, saturate=True), x.shape)}


def _largest_exponent(type_: pl.DType) -> float:
    if type_.is_integer:
        return type_.bits - 1 if type_.numpy.kind == "i" else type_.bits
    return float(np.log2(type_.largest))


def _expected(
    launch: pl.Launch, p: CastParams, src: pl.DType, dst: pl.DType, mode: pl.Round, inputs: pl.Arrays
) -> pl.Array:
    scale = 1 if p.scale is None and (src, dst) == (pl.int32, pl.float16) else p.scale
    expected = pl.convert(inputs["input_x"], src, dst, mode, saturate=p.saturate, scale=scale)
    if launch.setting.data.inputs and not src.is_integer:  # generated values overflow on purpose
        for text in pl.losses("the output", dst, src.decode(inputs["input_x"]), dst.decode(expected)):
            launch.warn(text)
    return expected
