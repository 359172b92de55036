"""The attention operators."""

from dataclasses import dataclass, field
from typing import Any

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call, held
from perfmodel.workloads.lowering import layouts
from perfmodel.workloads.lowering.layouts import Sizes, sizes_of
from perfmodel.workloads.lowering.shapes import FLOATS, require, tensors
from perfmodel.workloads.operators import Layout, Operator

LATENT = 512  # from this size on, a head with a part for RoPE is MLA's, whose K also serves as V
PAGE = 128
_Q_ROPE = 24  # its place among the inputs
_WIDE_HEAD = 192
_FEW_QUERIES = 16
_CAUSAL_MASKS = (2048, 2048), (512, 512), (128, 128)  # fixed patterns, whatever the length


def lower(operator: Operator, chip: Chip) -> Call:
    return _Attention(operator).call()


@dataclass
class _Attention:
    operator: Operator
    guesses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Absent inputs may be left out, so each after V is known by its shape and its type."""
        self.stated, name, given = self.operator.attributes, self.operator.type.lower(), self.operator.given
        self.ring, self.backward = name.startswith("ringmla"), name.endswith("grad")
        first = tensors(given, 5 if self.ring else 3, 3)
        self.q, self.k, self.v = first[::2] if self.ring else first
        self.rest = [
            each for each in (first[1:2] if self.ring else []) + given[len(first) :] if each.shape and each.elements
        ]
        like_q = (each for each in self.rest if each.shape[:-1] == self.q.shape[:-1] and each.dtype in FLOATS[:2])
        in_place = first[1] if self.ring else self.operator.input(_Q_ROPE)
        self.rope = next((each for each in like_q if each is in_place or self.q.width / each.width in (2, 8)), None)
        self.table = next((each for each in self.rest if each.dtype is pl.int32 and len(each.shape) == 2), None)
        wide = (each for each in (*self.operator.written, *self.rest) if each.dtype is pl.float32 and each.elements)
        self.statistics = next((each for each in wide if len(each.shape) in (3, 4) and each.width == 8), None)

    def call(self) -> Call:
        layout, queries, keys, v_size = self._sizes()
        require(keys.heads and v_size and queries.heads % keys.heads == 0, "its KV heads do not divide its heads")
        causal = self._causal(queries, keys)
        if "T" in layout:
            queries, keys = self._unpacked(queries, keys, causal)
        if self.backward:
            queries = queries._replace(heads=pl.ceil_div(5 * queries.heads, 2))
            keys = keys._replace(heads=queries.heads)
            self.notes.append(
                "it has five products for the forward pass's two, and is timed as that on 5/2 of the heads"
            )
        type_ = self.q.dtype if self.q.dtype in FLOATS else pl.bfloat16
        if self.k.dtype is not type_:
            self.notes.append(f"its {self.k.dtype} keys are timed as {type_}")

        rope = self.rope.width * queries.size // self.q.width if self.rope else 0
        latent, causal = bool(rope) and v_size >= LATENT, causal and 1 < queries.length <= keys.length
        params: dict[str, Any] = {"batch": queries.batch, "heads": queries.heads, "kv_heads": keys.heads}
        params |= {"q_len": queries.length, "kv_len": keys.length, "head_dim": queries.size + rope}
        params |= {"v_head_dim": v_size, "dtype": str(type_)}
        params |= {name: True for name, on in (("causal", causal), ("shared_kv", latent)) if on}
        families = {
            "mla_paged": latent and self.table,
            "mla": latent,
            "attention_decode": queries.length <= _FEW_QUERIES,
            "attention_ring": self.ring,
            "attention_wide": queries.size + rope > _WIDE_HEAD,
            "attention_causal": causal,
        }
        family = next((name for name, fits in families.items() if fits), "attention")
        holds = held(q=self.q) if self.table or latent else held(q=self.q, k=self.k, v=self.v)
        return Call("attention", params, family, holds, "cold", self.guesses, tuple(self.notes))

    def _sizes(self) -> tuple[Layout, Sizes, Sizes, int]:
        """Of the queries and the keys, and of a head of V. With a block table, K and V are the whole pool."""
        q, k, v, stated = self.q, self.k, self.v, self.stated
        heads = stated.heads or (self.statistics and self.statistics.shape[1])
        page = stated.block_size or (PAGE if PAGE in k.shape[1:-1] else max(k.shape[1:-1]))
        k_token, v_token = (each.elements // (each.shape[0] * page) if self.table else each.width for each in (k, v))
        require(k_token, "its pages are larger than its cache")
        layout = stated.layout or (self.statistics and layouts.by_statistics(q, self.statistics))
        if not layout:
            layout = layouts.beside_a_pool(q, k_token, heads) if self.table else layouts.by_shapes(q, k, heads)
            layout = self.guesses["layout"] = "BNSD" if self.operator.type == "attention" else layout
        if "H" in layout and not heads:
            size = k_token // (stated.kv_heads or 1)
            if not stated.kv_heads and not (self.rope and size == LATENT):
                size = k.width if len(k.shape) == 4 else 64 if q.width % 128 or k_token % 128 else 128
                self.guesses["heads"] = f"heads of {size}"
            heads = max(1, q.width // max(1, size))
        queries = sizes_of(q, layout, heads=heads)
        if not self.table:
            keys = sizes_of(k, layout, size=queries.size)
            return (
                layout,
                queries,
                keys._replace(length=stated.kv_len or keys.length),
                sizes_of(v, layout, keys.heads).size,
            )
        if not stated.kv_len:
            self.guesses["kv_len"] = (
                f"{self.table.width} pages of {page}, which is only the most that its block table allows"
            )
        groups = stated.kv_heads or max(1, k_token // queries.size)
        keys = Sizes(self.table.shape[0], groups, stated.kv_len or self.table.width * page, queries.size)
        return layout, queries, keys, v_token // groups

    def _causal(self, queries: Sizes, keys: Sizes) -> bool:
        if self.stated.causal is not None:
            return self.stated.causal
        masks = [each for each in self.rest if len(each.shape) > 1 and each.dtype.bits <= 16]
        square = (keys.length,) * 2 if queries.length == keys.length else None
        causal = any(
            each.shape in _CAUSAL_MASKS or (each.shape[-2:] == square and each.rows == each.width) for each in masks
        )
        if queries.length > 1 and any(each.shape[:-1] not in (self.q.shape[:-1], self.k.shape[:-1]) for each in masks):
            self.guesses["causal"] = str(causal).lower()
        return causal

    def _unpacked(self, queries: Sizes, keys: Sizes, causal: bool) -> tuple[Sizes, Sizes]:
        """Packed sequences, as ones of one length whose queries see as many keys on average."""
        if not (lengths := self.stated.seq_lens):
            lists = (each.elements for each in self.rest if len(each.shape) == 1 and each.dtype in (pl.int32, pl.int64))
            batch = next((count for count in lists if count <= queries.length), min(keys.batch, queries.length))
            if batch < queries.length:
                self.guesses["seq_lens"] = "one sequence" if batch == 1 else f"{batch} sequences of one length"
            tokens, usual = queries.length, queries.length / batch
        elif (tokens := sum(lengths)) > queries.length:
            raise InputError(f"seq_lens add up to {tokens:,}, but it has {queries.length:,} tokens")
        else:
            usual = sum(length**2 for length in lengths) / tokens  # the length of a token's sequence, on average
            batch = len(lengths) if self.table else pl.ceil_div(tokens**2, sum(length**2 for length in lengths))
            if len(set(lengths)) > 1:
                self.notes.append(f"its sequences are timed as {batch} of one length, with as many scores")
        length = pl.ceil_div(tokens, batch)
        own = keys.length if self.table or self.stated.kv_len else usual * keys.length / queries.length
        own = max(length, own + (length - usual) / 2) if causal and own >= usual else own
        return queries._replace(batch=batch, length=length), keys._replace(length=max(1, round(own)))
