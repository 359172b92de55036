"""Describes the chips, the kernels and the scenario format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from perfmodel import kernels
from perfmodel.base.docstrings import attribute_docstrings
from perfmodel.base.schema import words_of
from perfmodel.chip import Chip
from perfmodel.chip.files import leaves
from perfmodel.lang import DType, Kernel
from perfmodel.lang.schedule import Order
from perfmodel.study.kernel_files import find_kernel
from perfmodel.study.scenario import ScenarioFile


def chip_summary(chip: Chip) -> dict[str, Any]:
    settings = chip.settings()
    return {
        "name": chip.name,
        "cube_cores": chip.cube_cores,
        "clock": settings["clock"],
        "fp16_tflops": round(2 * (chip.cube.rates.get("float16") or 0) * chip.cube_cores * chip.clock / 1e12),
        "hbm": settings["hbm"]["bandwidth"],
        "l2": settings["l2"]["capacity"],
        "description": chip.description,
    }


def chip_values(chip: Chip) -> list[dict[str, Any]]:
    """Each value that the chip's files give, with where it comes from."""
    return [
        {"path": path, "value": value, **chip.provenance[path].model_dump()}
        for path, value in leaves(chip.settings(library=True))
        if path in chip.provenance
    ]


def kernel_description(name: str | Kernel) -> dict[str, Any]:
    name, kernel = find_kernel(name, Path())
    return {"name": name, "description": kernel.description, "params": list(_fields(kernel.params, ""))}


def _fields(model: type[BaseModel], above: str) -> Iterator[dict[str, Any]]:
    docstrings = attribute_docstrings(model)
    for name, field in model.model_fields.items():
        default = "required" if field.is_required() else field.get_default(call_default_factory=True)
        description = field.description or docstrings.get(name, "")
        if (words := list(words_of(field.annotation))) and not all(word in description for word in words):
            description = f"One of {', '.join(words)}. {description}".strip()
        if isinstance(default, BaseModel):
            yield {"name": above + name, "default": None, "description": description}
            yield from _fields(type(default), f"{above}{name}.")
        else:
            shown = str(default) if isinstance(default, DType) else to_jsonable_python(default, fallback=str)
            yield {"name": above + name, "default": shown, "description": description}


class _Generator(GenerateJsonSchema):
    def encode_default(self, dft: Any) -> Any:
        return str(dft) if isinstance(dft, DType) else super().encode_default(dft)


def scenario_schema() -> dict[str, Any]:
    """JSON Schema, with each built-in kernel's parameters. It describes the canonical spellings."""
    schema = ScenarioFile.model_json_schema()
    schema["allOf"] = []
    for name in kernels.NAMES:
        params = kernels.built_in(name).params.model_json_schema(schema_generator=_Generator)
        schema["$defs"] |= params.pop("$defs", {})
        matches = {"properties": {"kernel": {"const": name}}, "required": ["kernel"]}
        schema["allOf"].append({"if": matches, "then": {"properties": {"params": params}}})
    for name, short_form in (("Schedule", {"enum": list(get_args(Order))}), ("Stages", {"type": "integer"})):
        schema["$defs"][name] = {"anyOf": [schema["$defs"][name], short_form]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
