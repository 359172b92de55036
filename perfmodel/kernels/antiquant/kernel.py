"""The tensors of `antiquant`, and its tiles."""

from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.antiquant import reference, tmp_size
from perfmodel.kernels.antiquant.call import antiquantise, block_of, warn_of_groups
from perfmodel.kernels.antiquant.params import AntiquantParams
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.scaled import Scaled
from perfmodel.kernels.vector_common import Sizes, Slots
from perfmodel.kernels.vector_space import tiles_and_buffers


@pl.kernel
def antiquant(launch: pl.Launch, p: AntiquantParams) -> None:
    """AscendAntiQuant: scale x (weight + offset), from an 8- or 4-bit type to a float type."""
    p = p.settled(launch.chip)
    launch.resolve(**dict(p))
    assert p.scale_dtype
    path, block = Path(p, launch.chip), block_of(p)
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
    scaled.record(plan, partial(antiquantise, path))

    warn_of_groups(p, launch.chip, launch.warn)
    expected = partial(reference.expected, p, path.arithmetic)
    vector_common.check_bits(launch, dst, expected, partial(reference.make_inputs, src, factors))


antiquant.search(partial(tiles_and_buffers, antiquant))
