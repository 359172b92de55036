"""Finds a model's config.json, and the architecture that it describes."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import perfmodel.lang as pl
from perfmodel.base.errors import InputError, choices
from perfmodel.base.resources import shipped
from perfmodel.base.schema import validate
from perfmodel.base.text import well_formed
from perfmodel.base.yaml_file import read_text
from perfmodel.workloads.models.diffusion import Flux, QwenImage, Sd3, Wan
from perfmodel.workloads.models.language import EXPERT_COUNTS, Dense, Experts, Latent
from perfmodel.workloads.models.step import Architecture

MAX_BYTES = 2**24

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]

ARCHITECTURES: dict[str, type[Architecture]] = {
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen2_5_vl", "qwen2_5_vl_text", "qwen3", "qwen3_vl_text"), Dense),
    **dict.fromkeys(("mixtral", "qwen3_moe", "qwen3_vl_moe_text"), Experts),
    **dict.fromkeys(("deepseek_v2", "deepseek_v3", "kimi_k2"), Latent),
    "FluxTransformer2DModel": Flux,
    "SD3Transformer2DModel": Sd3,
    "QwenImageTransformer2DModel": QwenImage,
    "WanTransformer3DModel": Wan,
}


@dataclass(frozen=True)
class Config:
    name: str
    where: str
    values: Mapping[str, Any]
    """Of the language model, if the file has several parts."""
    multimodal: bool

    @classmethod
    def load(cls, source: ConfigSource) -> "Config":
        """From a file, its folder, a built-in's name, or its keys and values."""
        if isinstance(source, Mapping):
            name, where, values = "model", "the config", dict(source)
        else:
            path = _find(os.fspath(source))
            folder = path.resolve().parent
            name = (
                path.stem if path.stem != "config" else (folder.parent if folder.name == "transformer" else folder).name
            )
            where, values = str(path), _read(path)
        inner = values.get("text_config")
        if nested := isinstance(inner, Mapping):
            outer: dict[str, Any] = {
                key: values[key]
                for key in ("model_type", "torch_dtype", "dtype", "tie_word_embeddings")
                if key in values
            }
            values = {**outer, **inner}
        return cls(well_formed(name) or "model", where, values, nested or "vision_config" in values)

    @property
    def type(self) -> str:
        return str(self.values.get("_class_name") or self.values.get("model_type") or "")

    @property
    def token_pixels(self) -> int | None:
        """The side of the square that a token of an image stands for. Wan2.2's 5B has a VAE that shrinks it more."""
        if "_class_name" not in self.values:
            return None
        return 32 if self.type.startswith("Wan") and self.values.get("in_channels") == 48 else 16

    @property
    def dtype(self) -> pl.DType:
        """Whatever the checkpoint has, the step runs in 16 bits."""
        return pl.float16 if "float16" in (self.values.get("torch_dtype"), self.values.get("dtype")) else pl.bfloat16

    def architecture(self, changes: Mapping[str, Any]) -> Architecture:
        if not self.type:
            raise InputError(f"{self.where} has no model_type and no _class_name, so it is not a model's config.json")
        if self.type not in ARCHITECTURES:
            raise InputError(
                f"{self.where}: the architecture {self.type!r:.80} is not modelled. {choices(self.type, ARCHITECTURES)}"
            )
        kind = ARCHITECTURES[self.type]
        known = [name for name in kind.model_fields if name not in ("model_type", "experts")]
        known += [name for name in EXPERT_COUNTS if name in self.values]
        if key := next((key for key in changes if key not in known), None):
            raise InputError(f"config.{key}: this is no size of {self.type} that can be changed. {choices(key, known)}")
        try:
            return validate(
                kind, {key: value for key, value in {**self.values, **changes}.items() if value is not None}
            )
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None


def model_names() -> list[str]:
    return sorted(path.stem for path in (shipped("configs") / "models").glob("*.json"))


def _find(source: str) -> Path:
    path = Path(source)
    if path.name == "model_index.json" or os.path.isdir(path):
        folder = path if os.path.isdir(path) else path.parent
        inside = (folder / "config.json", folder / "transformer" / "config.json")
        if not (found := next(filter(os.path.isfile, inside), None)):
            raise InputError(f"{folder} has no config.json, and no transformer/config.json")
        return found
    if os.path.exists(path):
        return path
    if name := next((name for name in model_names() if name.lower() == source.lower()), None):
        return shipped("configs") / "models" / f"{name}.json"
    raise InputError(f"{source} is no file, folder or built-in model. {choices(source, model_names())}")


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    try:
        values = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: a config.json is keys and values, not {values!r:.40}")
    return values
