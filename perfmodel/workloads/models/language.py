"""Language models: dense, with experts, and with multi-head latent attention (MLA)."""

from typing import Annotated, ClassVar, Self

from pydantic import AliasChoices, Field, model_validator

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.base.schema import Count, Size
from perfmodel.workloads.lowering.attention import PAGE
from perfmodel.workloads.lowering.products import routed
from perfmodel.workloads.models.graph import Graph, Inputs, Value
from perfmodel.workloads.models.step import Architecture, Layers, Sizes, Step, Width
from perfmodel.workloads.operators import Operand

PREFILL_TOKENS = DECODE_CONTEXT = 2048
EXPERT_COUNTS = "num_experts", "num_local_experts", "n_routed_experts"
_IN_A_LAYER = r"^(?!.*vis(ion|ual)).*layers\.\d+\."


class Dense(Architecture):
    fusions: ClassVar[str] = (
        "Q, K and V are one product, and so are gate and up. Each residual is added by the next norm. Splitting a "
        "tensor copies nothing. Sampling and the host's gaps are not included."
    )

    model_type: str
    hidden_size: Width
    intermediate_size: Width
    num_hidden_layers: Annotated[Layers, Field(gt=0)]
    num_attention_heads: Width
    num_key_value_heads: Width | None = None
    head_dim: Width | None = None
    vocab_size: Width
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    max_position_embeddings: Size | None = None
    sliding_window: Size | None = None
    use_sliding_window: bool | None = None
    max_window_layers: Count = 0

    def sizes(self, step: Step) -> Sizes:
        decode = step.phase == "decode"
        usual = {"tokens": 1, "context": DECODE_CONTEXT} if decode else {"tokens": PREFILL_TOKENS, "context": 0}
        return Sizes(**{"phase": "prefill"} | usual | step.model_dump(exclude_none=True))

    def cautions(self, sizes: Sizes) -> list[str]:
        length, found = sizes.context + sizes.tokens, []
        if length > (self.max_position_embeddings or length):
            found.append(f"{length:,} tokens are more than the model's {self.max_position_embeddings:,} positions.")
        if sizes.tokens > 1 and length > (self._window(self.num_hidden_layers - 1) or length):
            found.append("The sliding window is estimated: every query is given the mean number of keys.")
        return found

    def build(self, g: Graph, sizes: Sizes) -> None:
        rows, h, vocabulary = sizes.batch * sizes.tokens, self.hidden_size, pl.ceil_div(self.vocab_size, g.devices)
        table = g.weight(vocabulary, h)
        (residual,) = g.run("embedding", "GatherV2", [table, Operand((rows,), pl.int64)], [(rows, h)])
        x = g.rms_norm("first norm", residual)
        for layer in range(self.num_hidden_layers):
            if layer:
                x, residual = _add_and_norm(g, "add and norm", x, residual)
            x, residual = _add_and_norm(g, "add and norm", g.all_reduce(self._attend(g, x, sizes, layer)), residual)
            x = g.all_reduce(self._feed_forward(g, x, layer))
        x, _ = _add_and_norm(g, "last norm", x.part(sizes.batch, h), residual.part(sizes.batch, h))
        g.linear("logits", x, vocabulary)
        if self.tie_word_embeddings:
            g.parameters, g.weight_bytes = g.parameters - table.elements, g.weight_bytes - table.nbytes

    def _window(self, layer: int) -> int | None:
        """Qwen's is off unless it is asked for, and spares the first layers."""
        if self.model_type.startswith("qwen"):
            return self.sliding_window if self.use_sliding_window and layer >= self.max_window_layers else None
        return None if self.use_sliding_window is False else self.sliding_window

    def _attend(self, g: Graph, x: Value, s: Sizes, layer: int) -> Value:
        heads, groups = (
            g.shared(self.num_attention_heads, "heads"),
            self.num_key_value_heads or self.num_attention_heads,
        )
        if self.num_attention_heads % groups:
            raise InputError(f"num_key_value_heads: {groups} must divide the {self.num_attention_heads} heads")
        groups = 1 if g.devices % groups == 0 else g.shared(groups, "KV heads")
        d, bias = self.head_dim or self.hidden_size // self.num_attention_heads, self.attention_bias
        if d % 2 or not d:
            raise InputError(f"head_dim: RoPE needs an even size, not {d}")
        stored = _IN_A_LAYER + r"self_attn\.(q|k|v|qkv)_proj"
        qkv = g.linear("qkv", x, (heads + 2 * groups) * d, bias or self.model_type.startswith("qwen2"), stored)
        q, k, v = (qkv.part(x.rows, count, d) for count in (heads, groups, groups))
        if self.model_type.startswith("qwen3"):
            q, k = g.rms_norm("q norm", q), g.rms_norm("k norm", k)
        q, k = g.rope("rope", q, k, x.rows)
        length, window = s.context + s.tokens, self._window(layer)
        _cache(g, [k, v], s.batch * min(length, window or length))
        causal = not window or length <= window
        if window and not causal:
            short = max(0, window - s.context)  # the queries that do not fill the window
            length = window - short * (short - 1) // (2 * s.tokens)
        k, v = (
            g.tensor(s.batch, length, groups, d) if s.context else each.part(s.batch, length, groups, d)
            for each in (k, v)
        )
        o = g.attention("attention", q.part(s.batch, s.tokens, heads, d), k, v, causal=causal)
        return g.linear("attention out", o, self.hidden_size, bias, _IN_A_LAYER + r"self_attn\.o_proj")

    def _feed_forward(self, g: Graph, x: Value, layer: int) -> Value:
        return self._gated(g, x, self.intermediate_size)

    def _gated(self, g: Graph, x: Value, width: int, prefix: str = "", module: str = r"mlp\.") -> Value:
        f, module = pl.ceil_div(width, g.devices), _IN_A_LAYER + module
        both = g.linear(f"{prefix}gate and up", x, 2 * f, self.mlp_bias, module + "(gate|up|gate_up)_proj")
        (y,) = g.run(f"{prefix}swiglu", "SwiGlu", [both], [(x.rows, f)])
        return g.linear(f"{prefix}down", y, x.width, self.mlp_bias, module + "down_proj")


class Experts(Dense):
    experts: Annotated[Size, Field(le=4096, validation_alias=AliasChoices(*EXPERT_COUNTS))]
    num_experts_per_tok: Size
    moe_intermediate_size: Width | None = None
    mlp_only_layers: tuple[Count, ...] = ()
    decoder_sparse_step: Size = 1
    first_k_dense_replace: Count = 0
    moe_layer_freq: Size = 1
    n_shared_experts: Count = 0
    topk_method: str = ""

    @model_validator(mode="after")
    def _enough_experts(self) -> Self:
        if self.num_experts_per_tok > self.experts:
            raise InputError(f"is more than the {self.experts} experts", ("num_experts_per_tok",))
        return self

    def cautions(self, sizes: Sizes) -> list[str]:
        active = sum(map(bool, routed(sizes.batch * sizes.tokens, self.num_experts_per_tok, self.experts)))
        found = [f"Routing is taken to be uniform, so {active} of the {self.experts} experts have tokens."]
        if sizes.quant == "svd_quant":
            found.append("SVDQuant has no grouped form, so the routed experts stay in 16 bits.")
        return super().cautions(sizes) + found

    def _feed_forward(self, g: Graph, x: Value, layer: int) -> Value:
        sparse = (layer + 1) % self.decoder_sparse_step == 0 and layer % self.moe_layer_freq == 0
        if not sparse or layer < self.first_k_dense_replace or layer in self.mlp_only_layers:
            return super()._feed_forward(g, x, layer)
        tokens, reached, width = x.rows, self.num_experts_per_tok, self.moe_intermediate_size or self.intermediate_size
        rows, sizes, f = tokens * reached, routed(tokens, reached, self.experts), pl.ceil_div(width, g.devices)
        scores: Inputs = [
            g.linear("router", x, self.experts),
            *([g.weight(self.experts)] if self.topk_method == "noaux_tc" else []),
        ]
        choices = Operand((tokens, reached), pl.int32)
        shares, chosen = g.run("top-k", "MoeGatingTopK", scores, [choices.shape, choices])
        permuted, places = g.run("permute", "MoeInitRoutingV3", [x, chosen], [(rows, x.width), choices], rows=rows)
        module = _IN_A_LAYER + r"\w+\.experts\.\d+\."
        both = g.experts("experts gate and up", permuted, 2 * f, sizes, reached, module + "(gate_proj|up_proj|w1|w3)")
        (y,) = g.run("experts swiglu", "SwiGlu", [both], [(rows, f)])
        y = g.experts("experts down", y, x.width, sizes, reached, module + "(down_proj|w2)")
        (y,) = g.run("unpermute", "MoeTokenUnpermute", [y, places, shares], [(tokens, x.width)], rows=rows)
        if not self.n_shared_experts:
            return y
        shared = self._gated(g, x, self.n_shared_experts * width, "shared ", r"mlp\.shared_experts\.")
        return g.like("add shared", "Add", shared, y)


class Latent(Experts):
    q_lora_rank: Width | None = None
    kv_lora_rank: Width
    qk_nope_head_dim: Width
    qk_rope_head_dim: Annotated[Width, Field(multiple_of=2)]
    v_head_dim: Width

    def _attend(self, g: Graph, x: Value, s: Sizes, layer: int) -> Value:
        heads, rows, module = g.shared(self.num_attention_heads, "heads"), x.rows, _IN_A_LAYER + r"self_attn\."
        latent, plain, rope, length = (
            self.kv_lora_rank,
            self.qk_nope_head_dim,
            self.qk_rope_head_dim,
            s.context + s.tokens,
        )
        low = g.linear(
            "q and kv down", x, (self.q_lora_rank or 0) + latent + rope, stored=module + r"(q_a_proj|kv_a_proj\w*)"
        )
        q = g.rms_norm("q norm", low.part(rows, self.q_lora_rank)) if self.q_lora_rank else x
        kv = g.rms_norm("kv norm", low.part(rows, latent))
        q = g.linear("q up", q, heads * (plain + rope), stored=module + "(q_b|q)_proj")
        q_rope, k_rope = g.rope("rope", q.part(rows, heads, rope), low.part(rows, 1, rope), rows)
        _cache(g, [kv, k_rope], s.batch * length)
        if s.phase == "decode":
            o = self._absorbed(g, q.part(heads, rows, plain), q_rope, s)
        else:
            keys = s.batch * length
            kv = g.linear("kv up", g.tensor(keys, latent) if s.context else kv, heads * (plain + self.v_head_dim))
            inputs = [
                q.part(rows, heads, plain),
                q_rope,
                *(kv.part(keys, heads, d) for d in (plain, rope, self.v_head_dim)),
            ]
            stated = {"layout": "TND", "causal": True, "seq_lens": [s.tokens] * s.batch}
            (o,) = g.run(
                "attention",
                "RINGMLAPrefillBF16Kernel",
                inputs,
                [(rows, heads, self.v_head_dim)],
                "attention",
                None,
                **stated,
            )
        return g.linear("attention out", o.part(rows, heads * self.v_head_dim), x.width, stored=module + "o_proj")

    def _absorbed(self, g: Graph, q: Value, q_rope: Value, s: Sizes) -> Value:
        """The queries go to the latent size, so that all heads attend to the cache as it is."""
        (heads, rows, plain), latent, length = q.operand.shape, self.kv_lora_rank, s.context + s.tokens
        weight = g.weight(heads, plain, latent)
        (q,) = g.run("q to latent", "BatchMatMulV2", [q, weight], [(heads, rows, latent)], "linear", transpose_b=False)
        q, q_rope = (each.part(s.batch, s.tokens, heads, each.width) for each in (q, q_rope))
        table = Operand((s.batch, pl.ceil_div(length, PAGE)), pl.int32)
        pool = Operand((table.elements, 1, PAGE, latent), g.dtype)
        places: dict[int, Value | Operand] = {0: q, 1: pool, 2: pool, 14: table, 24: q_rope}
        stated = {"layout": "BSND", "causal": True, "kv_len": length, "kv_heads": 1, "block_size": PAGE}
        inputs = [places.get(place) for place in range(25)]
        (o,) = g.run("attention", "FusedInferAttentionScore", inputs, [q.operand.shape], "attention", None, **stated)
        inputs = [o.part(heads, rows, latent), g.weight(heads, latent, self.v_head_dim)]
        return g.run(
            "latent to v", "BatchMatMulV2", inputs, [(heads, rows, self.v_head_dim)], "linear", transpose_b=False
        )[0]


def _add_and_norm(g: Graph, name: str, x: Value, residual: Value) -> tuple[Value, Value]:
    y, total = g.run(name, "AddRmsNorm", [x, residual, g.weight(x.width)], [x.operand.shape] * 2, "norm")
    return y, total


def _cache(g: Graph, parts: list[Value], tokens: int) -> None:
    """Writes the new tokens' parts to a cache of so many."""
    pools = [Operand((tokens, 1, 1, each.operand.elements // each.operand.shape[0]), g.dtype) for each in parts]
    g.cache_bytes += sum(each.nbytes for each in pools)
    g.run("cache write", "ReshapeAndCache", [*parts, *pools], pools)
