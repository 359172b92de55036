"""The tensors of `antiquant`, and its vector function."""

from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.antiquant import reference, tmp_size
from perfmodel.kernels.antiquant.params import AntiquantParams
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.scaled import Scaled, Step, has_registers
from perfmodel.kernels.vector_common import Sizes, Slots
from perfmodel.kernels.vector_space import tiles_and_buffers


@pl.kernel
def antiquant(launch: pl.Launch, p: AntiquantParams) -> None:
    """AscendAntiQuant: scale x (weight + offset), from an 8- or 4-bit type to a float type."""
    p = p.settled(launch.chip)
    launch.resolve(**dict(p))
    assert p.scale_dtype
    path, block = Path(p, launch.chip), _block(p)
    scale_shape = (1,) if p.granularity == "per_tensor" else tuple(map(pl.ceil_div, p.stored, block))

    src = launch.input("input_src", p.stored, p.src)
    factors = [launch.input("input_scale", scale_shape, p.scale_dtype)]
    if p.offset:
        factors.append(launch.input("input_offset", scale_shape, p.scale_dtype))
    dst = launch.output("output", p.stored, p.dst)
    scaled = Scaled(src, dst, factors, p.stored, block, p.stored[1])

    def slots(tile: Sizes, buffers: int) -> list[Slots]:
        most, least, _, _ = tmp_size.sizes(tile, scaled.factor_shape(tile), p.transposed, p.src, p.dst)
        return scaled.slots(tile, buffers, max(most, least) if path.uses_temporary else 0)

    plan = vector_common.plan(launch, p, p.tile, p.stored, slots, (1, 8 // p.src.bits))
    scaled.record(plan, partial(_call, path))

    several_groups = p.group_size and p.k > p.group_size and not p.policy(launch.chip)
    if several_groups and p.offset and (has_registers(launch.chip) or not p.transposed):
        launch.warn(
            "with an offset, upstream's per-channel code reads only the first group's scales; "
            "this run follows the documented formula"
        )
    expected = partial(reference.expected, p, path.arithmetic)
    vector_common.check_bits(launch, dst, expected, partial(reference.make_inputs, src, factors))


antiquant.search(partial(tiles_and_buffers, antiquant))


def _block(p: AntiquantParams) -> Sizes:
    """The stored rows and columns that share a scale."""
    if p.group_size:
        block = (1, p.group_size) if p.k_dim else (p.group_size, 1)
    else:
        block = {"per_tensor": (p.k, p.n), "per_channel": (p.k, 1), "per_token": (1, p.n)}[p.granularity]
    return block[::-1] if p.transposed else block


def _call(path: Path, step: Step) -> None:
    p, arithmetic, scale_type = path.p, path.arithmetic, step.factors[0].dtype

    def rounded(values: pl.Array) -> pl.Array:
        """float32 has over twice the digits of either 16-bit type, so going through it changes no result."""
        return values if arithmetic is pl.float32 else arithmetic.decode(arithmetic.encode(values))

    def compute(codes: pl.Array, scales: pl.Array, *offsets: pl.Array) -> pl.Array:
        values = p.src.decode(codes)
        if offsets:
            values = rounded(values + step.spread(scale_type.decode(offsets[0])))
        product = values * step.spread(rounded(scale_type.decode(scales)))
        return p.dst.encode(product if arithmetic is p.dst else rounded(product))

    step.vector("antiquant", compute, *path.cost(step))
