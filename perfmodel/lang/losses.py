"""Says what number formats have lost. A check cannot: its reference starts from the same damaged values."""

from collections.abc import Iterator

import ml_dtypes
import numpy as np

from perfmodel.numerics.dtypes import Array, DType, e8m0, float32
from perfmodel.program.tensors import POISON, Tensor

# The share of the values that may round to 0 unremarked. Of normal values, MXFP4 loses about a tenth.
_VANISHING = {4: 0.25}
_VANISHING_OTHERWISE = 0.01


def losses(what: str, type_: DType, given: Array, held: Array) -> Iterator[str]:
    """A sentence for each way in which `held`, the values of `given` in this type, are worse than rounded."""
    finite = np.isfinite(given)
    if count := np.count_nonzero(~finite & np.isfinite(held)):
        yield f"{what}: {count:,} inf or NaN values are lost, since {type_} cannot hold them"
    if type_ is e8m0:
        if count := np.count_nonzero(finite & (given != held)):
            yield f"{what}: {count:,} scales are not powers of two in e8m0's range, and are rounded"
        return
    size = np.abs(given, dtype=np.float64)
    if count := np.count_nonzero(finite & ~np.isfinite(held)):
        yield f"{what}: {count:,} of {given.size:,} values overflow {type_}; they reach {size[finite].max():.4g}"
    # An MX block's scale follows its values as far as float32 goes. That its top values saturate is ordinary rounding.
    beyond = finite & np.isfinite(held) & (size > largest(float32 if type_.mx else type_))
    if count := np.count_nonzero(beyond):
        yield f"{what}: {count:,} of {given.size:,} values are clipped to {type_}; they reach {size[beyond].max():.4g}"
    if not type_.is_integer:
        live = given != 0
        yield from vanished(what, type_, int((live & (held == 0)).sum()), int(live.sum()))


def vanished(what: str, type_: DType, lost: int, count: int) -> Iterator[str]:
    """`lost` of `count` values that were not 0 have become 0."""
    if lost > count * _VANISHING.get(type_.bits, _VANISHING_OTHERWISE):
        cause = "beside the largest of their blocks " if type_.mx else ""
        yield f"{what}: {lost / count:.0%} of the values are lost: they are so small {cause}that they underflow {type_}"


def underflowed(what: str, type_: DType, values: Array) -> Iterator[str]:
    """For a result whose largest values, and not only its tail, are too small for the type's full precision."""
    if type_.is_integer or type_.table is not None:
        return
    least = float(ml_dtypes.finfo(type_.numpy).smallest_normal)
    if abs(float(values.flat[0])) < least and 0 < np.abs(values).max() < least:
        yield f"{what}: all the values underflow {type_}: below {least:.3g} they keep few bits, or become 0"


def largest(type_: DType) -> float:
    return type_.largest + type_.is_integer


def not_finite(tensor: Tensor, role: str, held: Array) -> Iterator[str]:
    """A sentence if the tensor holds inf or NaN. Elements that nothing has written are left out."""
    type_ = tensor.dtype
    if type_.is_integer or (type_.table is not None and np.isfinite(type_.table).all()):
        return
    odd = held[~(np.isfinite(held) if type_.table is None else np.isfinite(type_.table).take(held))]
    if role == "output":
        odd = odd[odd.view(f"u{odd.itemsize}") != int.from_bytes(bytes([POISON] * odd.itemsize))]
    nans = int(np.count_nonzero(np.isnan(type_.decode(odd))))
    counts = [f"{count:,} {kind}" for kind, count in (("inf", odd.size - nans), ("NaN", nans)) if count]
    if counts:
        hint = f"; {type_} overflows past {largest(type_):.6g}" if role == "output" and odd.size > nans else ""
        yield f"the {role} {tensor.name} holds {' and '.join(counts)} among {held.size:,} elements{hint}"
