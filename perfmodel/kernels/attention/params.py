"""The parameters of `attention`, their defaults and their rules."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.overheads import WithOverheads
from perfmodel.kernels.tiling import FRACTAL, SizeList, refuse, require_multiple

MAX_SEQUENCES = 2**20  # batch x heads
MAX_HEAD_DIM = 1024


class AttentionParams(WithOverheads):
    batch: pl.Size = 1
    """Sequences."""
    heads: pl.Size = 8
    """Query heads."""
    kv_heads: pl.Size | None = None
    """It divides `heads`, and by default equals it. Consecutive query heads share a KV head."""
    q_len: pl.Size = 256
    """The queries of a sequence; 1 in a decode step."""
    kv_len: pl.Size | None = None
    """Its keys. By default `q_len`, or the longest of `kv_lens`."""
    head_dim: pl.Size = 128
    """Of Q and K."""
    v_head_dim: pl.Size | None = None
    """Of V and the output. By default `head_dim`. MLA's prefill has 192 and 128."""
    dtype: Annotated[pl.TypeName, pl.one_of(pl.float16, pl.bfloat16, pl.float32)] = pl.float16
    """Scores and sums are float32, and the weights P are rounded to this type."""
    causal: bool = False
    """The last query sees every key, and each earlier one sees one fewer. More queries than keys are refused."""
    scale: Annotated[pl.Real, Field(gt=0, le=2**20)] | None = None
    """Of the scores. By default 1 / sqrt(head_dim)."""
    kv_lens: SizeList | None = None
    """The keys that each sequence really has; a causal mask ends at the last. By default all have `kv_len`."""
    page_size: pl.Size | None = None
    """The keys in a page, a multiple of 16. With it, K and V are pools of pages, and `block_table` lists each
    sequence's."""
    pages: pl.Size | None = None
    """In each pool. By default enough for every sequence to have `kv_len` keys of its own."""
    shared_kv: bool = False
    """V is the first `v_head_dim` columns of K, and there is no input `v`. MLA's decode has this, with 576 and 512."""
    tiling: Literal["auto"] = "auto"
    """Fits to the shape whichever of the parameters below are not given."""
    block_q: pl.Size | None = None
    """The rows of a task, a multiple of 16. Where `q_len` is less, the heads that share a KV head fill them, so K and V
    are read once. By default 128, or fewer where that does not fit or leaves cores idle."""
    block_kv: pl.Size | None = None
    """The keys of one turn through the four stages, a multiple of 16. By default 512, but 256 on a 950 for more than 32
    rows; less if that does not fit."""
    kv_splits: Annotated[pl.Size, Field(le=64)] | None = None
    """Up to 64 tasks share a row's keys, in whole blocks. After a barrier the AIVs merge their outputs, each weighted
    by its total. By default, with fewer than two tasks a core, the count that leaves the busiest the least work."""
    lookahead: Annotated[pl.Count, Field(le=3)] | None = None
    """The blocks, 0 to 3, by which Q K' runs ahead of P V. By default 2."""
    cores: pl.Size | None = None
    """By default one for each task, up to the chip's."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        table = data.sizes("block_table", "batch", "width")
        axes = ("pages", "kv_heads", "page_size") if table else ("batch", "kv_heads", "kv_len")
        sizes = data.sizes("v", *axes, "v_head_dim") | data.sizes("k", *axes, "head_dim")
        if table and sizes:
            sizes["kv_len"] = table["width"] * sizes["page_size"]
        sizes |= data.sizes("q", "batch", "heads", "q_len", "head_dim")
        return super().implied_by(data) | sizes

    def problem(self) -> "Problem":
        """Raises InputError for sizes that do not agree."""
        kv_heads, kv_len = self.kv_heads or self.heads, self.kv_len or max(self.kv_lens or (self.q_len,))
        v_head_dim = self.v_head_dim or self.head_dim
        if self.heads % kv_heads:
            raise refuse("kv_heads", f"{kv_heads} must divide the {self.heads} query heads")
        if self.batch * self.heads > MAX_SEQUENCES:
            raise refuse("batch", f"{self.batch:,} x {self.heads:,} heads are past the limit of {MAX_SEQUENCES:,}")
        lengths = self.kv_lens or (kv_len,) * self.batch
        if len(lengths) != self.batch:
            raise refuse("kv_lens", f"has {len(lengths)} lengths, but the batch is {self.batch}")
        if max(lengths) > kv_len:
            raise refuse("kv_lens", f"{max(lengths)} is more than kv_len, {kv_len}")
        if self.causal and min(lengths) < self.q_len:
            rule = (
                f"the mask ends at the last key, so with {min(lengths)} keys the first of {self.q_len} queries see none"
            )
            raise refuse("causal", rule)
        if self.shared_kv and v_head_dim > self.head_dim:
            raise refuse("v_head_dim", f"with shared_kv it is at most head_dim, {self.head_dim}, not {v_head_dim}")
        if self.page_size:
            require_multiple("page_size", "the keys in a page", self.page_size, FRACTAL)
        elif self.pages:
            raise refuse("pages", "has no effect without page_size")
        for name in ("head_dim", "v_head_dim"):
            if (getattr(self, name) or 0) > MAX_HEAD_DIM:
                raise refuse(name, f"{getattr(self, name):,} is past the limit of {MAX_HEAD_DIM:,}")
        scale = self.scale or self.head_dim**-0.5
        return Problem(self, kv_heads, kv_len, v_head_dim, scale, lengths)


class Problem(NamedTuple):
    """What is computed, with nothing left open."""

    p: AttentionParams
    kv_heads: int
    kv_len: int
    v_head_dim: int
    scale: float
    lengths: tuple[int, ...]

    @property
    def group(self) -> int:
        """The query heads that share a KV head."""
        return self.p.heads // self.kv_heads

    @property
    def keys_seen(self) -> int:
        """By a query, on average."""
        return sum(self.lengths) // self.p.batch - self.p.causal * (self.p.q_len // 2)

    @property
    def table_width(self) -> int:
        """The pages of a sequence."""
        assert self.p.page_size
        return pl.ceil_div(self.kv_len, self.p.page_size)

    @property
    def pages(self) -> int:
        return self.p.pages or self.p.batch * self.table_width
