"""One call of AscendAntiQuant."""

from collections.abc import Callable

import perfmodel.lang as pl
from perfmodel.kernels.antiquant.params import AntiquantParams
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.scaled import Step, has_registers
from perfmodel.kernels.vector_common import Sizes


def block_of(p: AntiquantParams) -> Sizes:
    """The stored rows and columns that share a scale."""
    if p.group_size:
        block = (1, p.group_size) if p.k_dim else (p.group_size, 1)
    else:
        block = {"per_tensor": (p.k, p.n), "per_channel": (p.k, 1), "per_token": (1, p.n)}[p.granularity]
    return block[::-1] if p.transposed else block


def antiquantise(path: Path, step: Step) -> None:
    p, arithmetic, scale_type = path.p, path.arithmetic, path.p.scale_dtype
    assert scale_type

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


def warn_of_groups(p: AntiquantParams, chip: pl.Chip, warn: Callable[[str], None]) -> None:
    several_groups = p.group_size and p.k > p.group_size and not p.policy(chip)
    if several_groups and p.offset and (has_registers(chip) or not p.transposed):
        warn(
            "with an offset, upstream's per-channel code reads only the first group's scales; "
            "this run follows the documented formula"
        )
