"""The sizes of attention's Q, K and V, in whichever layout they lie."""

from typing import NamedTuple

from perfmodel.workloads.lowering.shapes import require
from perfmodel.workloads.operators import Layout, Operand

MOST_HEADS = 256
_USUAL_HEAD, _LATENT_HEAD = 256, 576  # the largest of each


class Sizes(NamedTuple):
    batch: int
    heads: int
    length: int
    size: int


def sizes_of(tensor: Operand, layout: Layout, heads: int | None = None, size: int | None = None) -> Sizes:
    """`heads` or `size` parts H."""
    require(len(layout) == len(tensor.shape), f"Q, K and V do not all have the layout {layout}")
    axes = dict(zip(layout, tensor.shape, strict=True))
    if "H" in axes:
        axes["N"] = max(1, heads or axes["H"] // (size or 1))
        axes["D"] = axes["H"] // axes["N"]
        require(axes["D"], "it has more heads than columns")
    return Sizes(axes.get("B", 1), axes["N"], axes.get("S") or axes["T"], axes["D"])


def by_statistics(q: Operand, statistics: Operand) -> Layout | None:
    """FlashAttentionScore's are [batch, heads, length, 8], or [tokens, heads, 8]."""
    if len(statistics.shape) == 3:
        return "TND"
    known = dict(zip("BNS", statistics.shape, strict=False))
    layouts: tuple[Layout, ...] = ("BNSD", "BSND") if len(q.shape) == 4 else ("BSH", "SBH")
    return next((each for each in layouts if tuple(known[axis] for axis in each[:-1]) == q.shape[:-1]), None)


def by_shapes(q: Operand, k: Operand, heads: int | None) -> Layout:
    """Where two would do, the one with fewer heads than keys, and with a smaller batch than length."""
    first, second, *_ = q.shape
    require(len(q.shape) == len(k.shape) <= 4, "K is not laid out as Q is")
    if len(q.shape) == 3:
        one_head = q.width == k.width <= (_LATENT_HEAD if k.shape[1] == 1 else _USUAL_HEAD)
        if one_head and second % k.shape[1] == 0 and (second == heads if heads else second <= MOST_HEADS):
            return "TND"
        return "SBH" if second == k.shape[1] and (first != k.shape[0] or second < first) else "BSH"
    if heads:
        return "BNSD" if second == heads else "BSND"
    fits = second % k.shape[1] == 0, q.shape[2] % k.shape[2] == 0
    return "BNSD" if (k.shape[1] < k.shape[2] if all(fits) else fits[0]) else "BSND"


def beside_a_pool(q: Operand, token: int, heads: int | None) -> Layout:
    """K is a pool of pages, with so many elements for each `token`. Where two would do, the one with more heads."""
    require(len(q.shape) <= 4, "Q has more than four axes")
    if len(q.shape) == 3:
        one_head = token % q.width == 0 and q.width <= (_LATENT_HEAD if token == q.width else _USUAL_HEAD)
        return "TND" if one_head and (q.shape[1] == heads if heads else 1 < q.shape[1] <= MOST_HEADS) else "BSH"
    groups = max(1, token // q.width)
    second, third = ((side == heads, side <= MOST_HEADS and side % groups == 0, side) for side in q.shape[1:3])
    return "BNSD" if second >= third else "BSND"
