"""The operators that have no kernel. Each is timed as a stream of the bytes that it touches."""

import re

from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call
from perfmodel.workloads.operators import Operand, Operator

FAMILIES = "stream", "gather", "gating", "routing", "sort"
_PICKS = r"gather\w*|index|index(select|bytensor)|embedding|(strided)?sliced?|asstrided|\w*cacheload\w*|rope\w*cache"
_UPDATES = r"\w*scatter\w*|indexput\w*|\w*cache\w*|viewcopy|inplaceindex\w*|mlaprolog"
_FILLS = r"fill|(ones|zeros)like"


def plain_name(type_: str) -> str:
    """In lower case, without underscores or a version."""
    return re.sub(r"v\d+$", "", type_.lower().replace("_", ""))


def stream(operator: Operator, chip: Chip) -> Call:
    name, reads, writes = plain_name(operator.type), operator.given, operator.written
    family, rows, guesses, used = "stream", 1, {}, operator.attributes.rows
    if re.fullmatch(_FILLS, name):
        reads = []
    elif re.fullmatch(_PICKS, name) and reads and writes:
        picked = max(writes, key=lambda each: each.elements)
        pools = [
            each
            for each in reads
            if each is reads[0] or (each.dtype is picked.dtype and each.elements > picked.elements)
        ]
        indices = [each.elements for each in reads[1:] if each.dtype.is_integer]
        reads = [each._replace(shape=picked.shape) if each in pools else each for each in reads]
        if "slice" not in name and "strided" not in name:
            family, rows = "gather", max([1, *indices])
    elif re.fullmatch(_UPDATES, name):
        reads, writes = _updates(reads, writes)
    elif name.startswith("moegatingtopk") and reads:
        family, rows = "gating", reads[0].rows
    elif re.fullmatch(r"sort|topk", name):
        family = "sort"
    elif buffer := routed_buffer(operator):
        family, rows, part = (
            "routing",
            buffer.rows,
            buffer._replace(shape=(min(used or buffer.rows, buffer.rows), buffer.width)),
        )
        reads, writes = ([part if each is buffer else each for each in own] for own in (reads, writes))
        if reads[0].elements > part.elements:  # a token that no expert here takes is not read
            reads[0] = reads[0]._replace(shape=part.shape)
        guesses = {} if used else {"rows": f"all {rows:,} rows of its buffer are in use"}
    x, w = (sum(each.nbytes for each in reads if each.held is held) for held in (True, False))
    params = {"x": x, "w": w, "y": sum(each.nbytes for each in writes)} | ({"rows": rows} if rows > 1 else {})
    return Call("stream", params, family, ("x",) if x else (), guesses=guesses)


def routed_buffer(operator: Operator) -> Operand | None:
    """The tensor with a row for each token and each of its experts."""
    name = plain_name(operator.type)
    if re.fullmatch(r"moeinitrouting\w*|moetokenpermute", name) and operator.given:
        own = operator.written
    elif re.fullmatch(r"moetokenunpermute|moefinalizerouting|groupedmatmul\w*", name):
        own = operator.given
    else:
        return None
    return own[0] if own and len(own[0].shape) == 2 and own[0].elements else None


def _updates(reads: list[Operand], writes: list[Operand]) -> tuple[list[Operand], list[Operand]]:
    """An output that is also an input is changed in place, by as much as one other input of its type brings."""
    reads, others, pools = list(reads), [], []
    for output in writes:
        if (same := next((each for each in reads if each[:2] == output[:2]), None)) is None:
            others.append(output)
        else:
            reads.remove(same)
            pools.append(same.dtype)
    updates = sorted(
        (each for each in reads if each.dtype in pools), key=lambda each: (len(each.shape) < 2, each.elements)
    )
    return reads, [*others, *updates[: len(pools)]]
