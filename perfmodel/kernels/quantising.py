"""How real numbers become the codes and scales of a quantised operand, offline."""

import numpy as np

import perfmodel.lang as pl


def symmetric(values: pl.Array, type_: pl.DType) -> tuple[pl.Array, pl.Array]:
    """Codes, and a float32 scale for each row that takes its largest value to the type's."""
    scales = (np.abs(values).max(axis=1) / type_.largest).astype(np.float32)
    return type_.encode(values / np.where(scales > 0, scales, 1)[:, None]), scales


def in_groups(
    weight: pl.Array, type_: pl.DType, group: int, scale_type: pl.DType, with_offsets: bool
) -> tuple[pl.Array, pl.Array, pl.Array]:
    """Codes, scales and offsets for each `group` rows of each column: weight is about (code + offset) x scale."""
    starts, top = np.arange(0, len(weight), group), type_.largest
    low, high = np.minimum.reduceat(weight, starts), np.maximum.reduceat(weight, starts)
    steps = (high - low) / (2 * top + 1) if with_offsets else np.maximum(high, -low) / top
    floor = np.maximum(high, -low) / 2**10 if with_offsets else 0  # so that the offset of a constant group is modest
    scales = scale_type.encode(np.maximum(steps, floor))
    step = np.where(scales > 0, scale_type.decode(scales), 1)
    offsets = scale_type.encode(np.rint(low / step) + top + 1 if with_offsets else np.zeros_like(step))
    rows = np.arange(len(weight)) // group
    return type_.encode(weight / step[rows] - scale_type.decode(offsets)[rows]), scales, offsets
