"""Diffusion transformers: FLUX, SD3, Qwen-Image and Wan. A step is one pass."""

from math import prod
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator, Field

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.base.schema import Count, Size
from perfmodel.workloads.models.graph import Graph, Value
from perfmodel.workloads.models.step import Architecture, Layers, Sizes, Step, Width
from perfmodel.workloads.operators import Operand

TIME_FEATURES = 256
_DOUBLE, _SINGLE = r"((?<!single_)transformer|double)_blocks\.\d+\.", r"single_(transformer_)?blocks\.\d+\."


class _Stored(NamedTuple):
    """Patterns for one stream's weights, as Diffusers and the models' makers name them."""

    qkv: str
    out: str
    up: str
    down: str


_IMAGE = _Stored(
    r"attn\.to_[qkv]|img_attn\.qkv",
    r"attn\.to_out\.0|img_attn\.proj",
    r"(ff|img_mlp)\.(net\.0\.proj|0)",
    r"(ff|img_mlp)\.(net\.)?2",
)
_TEXT = _Stored(
    r"attn\.add_[qkv]_proj|txt_attn\.qkv",
    r"attn\.to_add_out|txt_attn\.proj",
    r"(ff_context|txt_mlp)\.(net\.0\.proj|0)",
    r"(ff_context|txt_mlp)\.(net\.)?2",
)


class Diffusion(Architecture):
    fusions: ClassVar[str] = (
        "Q, K and V are one product. A layer norm also scales and shifts, and a gate is one operator with its add. "
        "Both streams write where attention reads. The text encoders, the VAE and the host's gaps are left out."
    )
    usual: ClassVar[dict[str, int]] = {"tokens": 4096, "context": 512}

    num_attention_heads: Width
    attention_head_dim: Annotated[Width, Field(multiple_of=2)]
    num_layers: Layers
    in_channels: Width
    out_channels: Width | None = None
    guidance_embeds: bool = False

    @property
    def h(self) -> int:
        return self.num_attention_heads * self.attention_head_dim

    def sizes(self, step: Step) -> Sizes:
        if step.phase == "decode":
            raise InputError("phase: a diffusion model has no decode, since each step is a whole pass")
        if step.context == 0:
            raise InputError("context: a diffusion model needs at least one token of text")
        return Sizes(**self.usual | step.model_dump(exclude_none=True, exclude={"phase"}))

    def cautions(self, sizes: Sizes) -> list[str]:
        return [] if self.guidance_embeds else ["A step is one pass. For classifier-free guidance, double the batch."]

    def _embedder(self, g: Graph, name: str, rows: int, features: int) -> Value:
        return g.linear(f"{name} out", g.linear(f"{name} in", g.tensor(rows, features), self.h, True), self.h, True)

    def _norm(self, g: Graph, name: str, x: Value) -> Value:
        """Its scale and shift are the modulation's, and no weights."""
        return g.like(name, "AdaLayerNorm", x, *[Operand((x.width,), g.dtype)] * 2, kind="norm")

    def _gate(self, g: Graph, name: str, y: Value, x: Value) -> Value:
        return g.like(name, "Addcmul", g.all_reduce(y), x, Operand((x.width,), g.dtype))

    def _feed_forward(self, g: Graph, prefix: str, x: Value, width: int, up: str, down: str) -> Value:
        y = g.linear(f"{prefix}up", self._norm(g, f"{prefix}norm", x), pl.ceil_div(width, g.devices), True, up)
        y = g.linear(f"{prefix}down", g.like(f"{prefix}gelu", "GeluV2", y), self.h, True, down)
        return self._gate(g, f"{prefix}gated add", y, x)

    def _heads(self, g: Graph, x: Value, batch: int, rows: int | None = None) -> Value:
        """As attention takes it."""
        return x.part(
            batch, (rows or x.rows) // batch, g.shared(self.num_attention_heads, "heads"), self.attention_head_dim
        )


class TwoStreams(Diffusion):
    """Image and text have their own weights, and one attention."""

    has_rope: ClassVar[bool] = True

    joint_attention_dim: Width
    pooled_projection_dim: Width | None = None
    patch_size: Annotated[Size, Field(le=64)] = 1
    qk_norm: str | None = "rms_norm"

    def _project(self, g: Graph, prefix: str, x: Value, stored: str) -> list[Value]:
        heads, d = g.shared(self.num_attention_heads, "heads"), self.attention_head_dim
        q = k = v = g.linear(f"{prefix}qkv", x, 3 * heads * d, True, stored).part(x.rows, heads, d)
        if self.qk_norm:
            q, k = (g.rms_norm(f"{prefix}q or k norm", each) for each in (q, k))
        return [*(g.rope(f"{prefix}rope", q, k, x.rows) if self.has_rope else (q, k)), v]

    def _double_block(
        self, g: Graph, streams: list[Value], time: Value, last: bool = False, dual: bool = False
    ) -> list[Value]:
        """In a `last` one the text stops at attention. A `dual` one also has an attention of the image alone."""
        names, projected = (("image ", _IMAGE), ("text ", _TEXT)), []
        for x, (prefix, stored), vectors in zip(streams, names, (9 if dual else 6, 2 if last else 6), strict=True):
            g.linear("modulation", time, vectors * self.h, True)
            projected.append(self._project(g, prefix, self._norm(g, f"{prefix}norm", x), f"{_DOUBLE}({stored.qkv})"))
        tokens = sum(x.rows for x in streams)
        o = g.attention("attention", *(self._heads(g, each, time.rows, tokens) for each in projected[0]))
        results = []
        for x, (prefix, stored) in zip(streams[: 2 - last], names, strict=False):
            y = g.linear(f"{prefix}attention out", o.part(x.rows, o.width), self.h, True, f"{_DOUBLE}({stored.out})")
            x = self._gate(g, f"{prefix}gated add", y, x)
            if dual and stored is _IMAGE:
                own = self._project(g, "second ", self._norm(g, "image norm", x), _DOUBLE + r"attn2\.to_[qkv]")
                y = g.attention("second attention", *(self._heads(g, each, time.rows, x.rows) for each in own))
                y = g.linear("second attention out", y, self.h, True, _DOUBLE + r"attn2\.to_out\.0")
                x = self._gate(g, "image gated add", y, x)
            results.append(self._feed_forward(g, prefix, x, 4 * self.h, _DOUBLE + stored.up, _DOUBLE + stored.down))
        return results

    def build(self, g: Graph, sizes: Sizes) -> None:
        batch, image, text = sizes.batch, sizes.batch * sizes.tokens, sizes.batch * sizes.context
        time = self._embedder(g, "time", batch, TIME_FEATURES)
        if self.guidance_embeds:
            self._embedder(g, "guidance", batch, TIME_FEATURES)
        if self.pooled_projection_dim:
            self._embedder(g, "pooled text", batch, self.pooled_projection_dim)
        streams = [g.linear("patches in", g.tensor(image, self._patch()), self.h, True)]
        streams.append(g.linear("text in", self._text(g, g.tensor(text, self.joint_attention_dim)), self.h, True))
        x = self._blocks(g, streams, time).part(image, self.h)
        g.linear("last modulation", time, 2 * self.h, True)
        outputs = self.patch_size**2 * (self.out_channels or self.in_channels)
        g.linear("patches out", self._norm(g, "last norm", x), outputs, True)

    def _patch(self) -> int:
        return self.in_channels

    def _text(self, g: Graph, text: Value) -> Value:
        return text

    def _blocks(self, g: Graph, streams: list[Value], time: Value) -> Value:
        for _ in range(self.num_layers):
            streams = self._double_block(g, streams, time)
        return streams[0]


class Flux(TwoStreams):
    num_single_layers: Layers

    def _blocks(self, g: Graph, streams: list[Value], time: Value) -> Value:
        x = super()._blocks(g, streams, time).part(sum(each.rows for each in streams), self.h)
        for _ in range(self.num_single_layers):
            g.linear("single modulation", time, 3 * self.h, True)
            y = self._norm(g, "single norm", x)
            wide = g.linear("single up", y, pl.ceil_div(4 * self.h, g.devices), True, _SINGLE + "(proj_mlp|linear1)")
            wide = g.like("single gelu", "GeluV2", wide)
            own = self._project(g, "single ", y, _SINGLE + r"attn\.to_[qkv]")
            o = g.attention("attention", *(self._heads(g, each, time.rows, x.rows) for each in own))
            (y,) = g.run("concatenate", "ConcatD", [o, wide], [(x.rows, o.width + wide.width)])
            y = g.linear("single out", y, self.h, True, _SINGLE + "(proj_out|linear2)")
            x = self._gate(g, "single gated add", y, x)
        return x


class QwenImage(TwoStreams):
    pooled_projection_dim: Annotated[None, BeforeValidator(lambda _: None)] = None
    """Some of its files have the key, but the model never uses it."""

    def _text(self, g: Graph, text: Value) -> Value:
        return g.rms_norm("text norm in", text)


class Sd3(TwoStreams):
    has_rope: ClassVar[bool] = False
    usual: ClassVar[dict[str, int]] = {"tokens": 4096, "context": 333}

    qk_norm: str | None = None
    dual_attention_layers: tuple[Count, ...] = ()

    def _patch(self) -> int:
        return self.in_channels * self.patch_size**2

    def _blocks(self, g: Graph, streams: list[Value], time: Value) -> Value:
        for layer in range(self.num_layers):
            streams = self._double_block(
                g, streams, time, layer == self.num_layers - 1, layer in self.dual_attention_layers
            )
        return streams[0]


def _text_only(given: Any) -> None:
    raise ValueError("Wan's attention to an input image is not modelled")


class Wan(Diffusion):
    usual: ClassVar[dict[str, int]] = {"tokens": 75_600, "context": 512}

    ffn_dim: Width
    freq_dim: Width = TIME_FEATURES
    text_dim: Width = 4096
    patch_size: tuple[Size, Size, Size] = (1, 2, 2)
    cross_attn_norm: bool = True
    added_kv_proj_dim: Annotated[None, BeforeValidator(_text_only)] = None

    def cautions(self, sizes: Sizes) -> list[str]:
        return [
            *super().cautions(sizes),
            "Wan2.2 A14B has two such models, of which a step runs one. Only one is counted.",
        ]

    def build(self, g: Graph, sizes: Sizes) -> None:
        batch, h, patch, block = sizes.batch, self.h, prod(self.patch_size), r"blocks\.\d+\."
        own = g.shared(self.num_attention_heads, "heads") * self.attention_head_dim
        x = g.linear("patches in", g.tensor(batch * sizes.tokens, patch * self.in_channels), h, True)
        text = self._embedder(g, "text", batch * sizes.context, self.text_dim)
        modulation = g.linear("modulation", self._embedder(g, "time", batch, self.freq_dim), 6 * h, True)
        for _ in range(self.num_layers):
            g.like("add table", "Add", modulation, g.weight(6 * h))
            v = g.linear("qkv", self._norm(g, "norm", x), 3 * own, True, block + r"(attn1\.to_|self_attn\.)[qkv]").part(
                x.rows, own
            )
            q, k = (self._heads(g, g.rms_norm("q or k norm", v), batch) for _ in "qk")
            o = g.attention("attention", *g.rope("rope", q, k, x.rows), self._heads(g, v, batch))
            x = self._gate(
                g, "gated add", g.linear("attention out", o, h, True, block + r"(attn1\.to_out\.0|self_attn\.o)"), x
            )

            y = (
                g.like("cross norm", "LayerNormV3", x, g.weight(h), g.weight(h), kind="norm")
                if self.cross_attn_norm
                else x
            )
            q = g.rms_norm("q or k norm", g.linear("cross q", y, own, True, block + r"(attn2\.to_|cross_attn\.)q"))
            v = g.linear("cross kv", text, 2 * own, True, block + r"(attn2\.to_|cross_attn\.)[kv]").part(text.rows, own)
            o = g.attention(
                "cross attention", *(self._heads(g, each, batch) for each in (q, g.rms_norm("cross k norm", v), v))
            )
            y = g.linear("cross out", o, h, True, block + r"(attn2\.to_out\.0|cross_attn\.o)")
            x = g.like("add", "Add", g.all_reduce(y), x)
            x = self._feed_forward(g, "", x, self.ffn_dim, block + r"ffn\.(net\.0\.proj|0)", block + r"ffn\.(net\.)?2")
        g.weight(2 * h)  # the last norm's table
        g.linear("patches out", self._norm(g, "last norm", x), patch * (self.out_channels or self.in_channels), True)
