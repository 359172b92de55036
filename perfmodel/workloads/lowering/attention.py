"""The attention operators, in all their layouts."""

from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call, held
from perfmodel.workloads.lowering.shapes import FLOATS, require, tensors
from perfmodel.workloads.operators import Attributes, Layout, Operand, Operator

LATENT = 512  # from this size on, a head with a part for RoPE is MLA's, whose K also serves as V
_USUAL_HEAD, _WIDEST_HEAD = 192, 576
_FEW_QUERIES = 16
_CAUSAL_MASKS = (2048, 2048), (512, 512), (128, 128)  # fixed patterns, whatever the length


class _Sizes(NamedTuple):
    """Of Q, K or V."""

    batch: int
    heads: int
    length: int
    size: int


def lower(operator: Operator, chip: Chip) -> Call:
    stated, guesses, notes = operator.attributes, dict[str, str](), list[str]()
    q, k, v, rope, rest = _operands(operator)
    require(q.dtype in FLOATS, f"its queries are {q.dtype}")
    table = next((each for each in rest if each.dtype is pl.int32 and len(each.shape) == 2 and each.elements), None)
    heads = stated.heads or _heads_of_statistics(operator)
    layout = stated.layout or _layout(q, k, heads, bool(table), operator.type == "attention")
    require(len(layout) == len(q.shape), f"Q does not have the layout {layout}")
    if not stated.layout:
        guesses["layout"] = layout
    if "H" in layout and not heads:
        size = 64 if q.width % 128 or k.width % 128 else 128
        heads, guesses["heads"] = max(1, q.width // size), f"heads of {size}"
    queries = _sizes(q, layout, heads=heads)
    if table:
        queries, keys, values = _paged(stated, queries, k, v, table, guesses)
    else:
        require(len(k.shape) == len(v.shape) == len(q.shape), "K and V are not laid out as Q is")
        keys = _sizes(k, layout, size=queries.size)
        values = _sizes(v, layout, heads=keys.heads)
        if layout == "TND":
            queries, keys = _packed(stated, queries, keys, rest, guesses, notes)
    require(keys.heads and values.size and queries.heads % keys.heads == 0, "its KV heads do not divide its heads")
    kv_len = stated.kv_len or keys.length
    causal = stated.causal
    if causal is None:
        masks = [each for each in rest if len(each.shape) > 1 and each is not table and each.dtype is not pl.float32]
        square = queries.length == kv_len
        causal = any(each.shape in _CAUSAL_MASKS or (square and each.shape[-2:] == (kv_len,) * 2) for each in masks)
        if queries.length > 1 and (masks or operator.type == "attention"):
            guesses["causal"] = str(causal).lower()
    if k.dtype is not q.dtype:
        notes.append(f"its {k.dtype} cache is timed as {q.dtype}")
    if operator.type.lower().endswith("grad"):
        queries = queries._replace(heads=pl.ceil_div(5 * queries.heads, 2))
        keys = keys._replace(heads=queries.heads)
        notes.append(
            "the backward pass has five products for the forward's two, and is timed as that on 5/2 of the heads"
        )

    params = {"batch": queries.batch, "heads": queries.heads, "kv_heads": keys.heads, "q_len": queries.length}
    params |= {"kv_len": kv_len, "head_dim": queries.size + rope, "v_head_dim": values.size}
    latent = bool(rope) and values.size >= LATENT
    switches = {"causal": causal and 1 < queries.length <= kv_len, "shared_kv": latent}
    families = {
        "mla_paged": latent and table,
        "mla": latent,
        "attention_decode": queries.length <= _FEW_QUERIES,
        "attention_ring": operator.type.upper().startswith("RINGMLA"),
        "attention_wide": queries.size + rope > _USUAL_HEAD,
        "attention_causal": switches["causal"],
    }
    family = next((name for name, fits in families.items() if fits), "attention")
    holds = held(q=q) if table or latent else held(q=q, k=k, v=v)
    given = {**params, "dtype": str(q.dtype), **{name: True for name, on in switches.items() if on}}
    return Call("attention", given, family, holds, "cold", guesses, tuple(notes))


def _operands(operator: Operator) -> tuple[Operand, Operand, Operand, int, list[Operand]]:
    """Q, K and V, the size of any part for RoPE, and the other inputs."""
    if operator.type.upper().startswith("RINGMLA"):
        q, rope, k, _, v = tensors(operator.given, 5, 3)
        return q, k, v, rope.width, [each for each in operator.given[5:] if len(each.shape) == 2]
    q, k, v = tensors(operator.given, 3, 3)
    if operator.type.lower().endswith("grad"):
        return q, k, v, 0, [each for each in operator.given[3:] if each.dtype.bits == 8]
    q_rope = operator.input(24)
    size = q_rope.elements * q.width // q.elements if q_rope and q.width <= _WIDEST_HEAD else 0
    return q, k, v, size, [each for each in operator.inputs[3:24] if each]


def _heads_of_statistics(operator: Operator) -> int | None:
    """FlashAttentionScore's softmax statistics are [batch, heads, length, 8]."""
    tensors = (*operator.written, *operator.given)
    return next((t.shape[1] for t in tensors if t.dtype is pl.float32 and len(t.shape) == 4 and t.width == 8), None)


def _layout(q: Operand, k: Operand, heads: int | None, paged: bool, ours: bool) -> Layout:
    """Where two would do, the one with fewer heads than keys, and with a smaller batch than length."""
    first, second, *_ = q.shape
    if len(q.shape) == 3:
        if heads == second or (not heads and q.width <= _WIDEST_HEAD):
            return "TND"
        return "SBH" if not paged and second == k.shape[1] and (first != k.shape[0] or second < first) else "BSH"
    require(len(q.shape) == 4, "Q has more than four axes")
    if ours or heads:
        return "BNSD" if ours or second == heads else "BSND"
    if paged:
        return "BNSD" if (second >= q.shape[2]) == (min(q.shape[1:3]) <= _FEW_QUERIES // 4) else "BSND"
    fits = second % k.shape[1] == 0, q.shape[2] % k.shape[2] == 0
    return "BNSD" if (k.shape[1] < k.shape[2] if all(fits) else fits[0]) else "BSND"


def _sizes(tensor: Operand, layout: Layout, heads: int | None = None, size: int | None = None) -> _Sizes:
    """`heads` or `size` parts H."""
    axes = dict(zip(layout, tensor.shape, strict=True))
    if "H" in axes:
        axes["N"] = max(1, heads or axes["H"] // (size or 1))
        axes["D"] = axes["H"] // axes["N"]
        require(axes["D"], "it has more heads than columns")
    return _Sizes(axes.get("B", 1), axes["N"], axes.get("S") or axes["T"], axes["D"])


def _paged(
    stated: Attributes, queries: _Sizes, k: Operand, v: Operand, table: Operand, guesses: dict[str, str]
) -> tuple[_Sizes, _Sizes, _Sizes]:
    """K and V are the whole pool, of which each sequence reads its own pages."""
    batch, width = table.shape
    inner = k.shape[1:-1]
    page = stated.block_size or (128 if 128 in inner else max(inner))
    heads = stated.kv_heads or max(1, k.elements // (k.shape[0] * page * queries.size))
    if not stated.kv_len:
        guesses["kv_len"] = f"{width * page:,}, which is only the most that its block table allows"
    tokens = queries.batch * queries.length
    keys = _Sizes(batch, heads, width * page, queries.size)
    values = keys._replace(size=v.elements // (v.shape[0] * page * heads))
    return queries._replace(batch=batch, length=pl.ceil_div(tokens, batch)), keys, values


def _packed(
    stated: Attributes, queries: _Sizes, keys: _Sizes, rest: list[Operand], guesses: dict[str, str], notes: list[str]
) -> tuple[_Sizes, _Sizes]:
    """As sequences of one length."""
    if stated.seq_lens:
        batch = max(1, round(sum(stated.seq_lens) ** 2 / sum(length**2 for length in stated.seq_lens)))
        if len(set(stated.seq_lens)) > 1:
            notes.append(f"its sequences are timed as {batch} of one length, which have as many scores")
    else:
        batch = next((each.elements for each in rest if len(each.shape) == 1 and each.dtype.is_integer), 1) or 1
        guesses["seq_lens"] = "one sequence" if batch == 1 else f"{batch} sequences of one length"
    own = (each._replace(batch=batch, length=pl.ceil_div(each.length, batch)) for each in (queries, keys))
    return next(own), next(own)
