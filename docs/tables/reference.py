"""Commands, kernels' parameters, chips, scenarios and models, as the product itself describes them."""

import re
from collections import defaultdict
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Annotated, get_args

import typer
from pydantic import TypeAdapter

import perfmodel.lang as pl
from docs.tables.markdown import table
from perfmodel import kernels
from perfmodel.base.docstrings import attribute_docstrings
from perfmodel.chip import chip_names, load_chip
from perfmodel.cli.commands import app
from perfmodel.kernels.overheads import Overheads
from perfmodel.study.catalogue import chip_summary, kernel_description
from perfmodel.study.scenario import Scenario

ROOT = Path(__file__).parents[2]
TYPES = list(dict.fromkeys(value for value in vars(pl).values() if isinstance(value, pl.DType)))
FEW = 3  # rows that are quicker to read again than to look up


def commands():
    """An option that several commands take, with one meaning, stands once."""
    found = typer.main.get_command(app).commands
    options = {name: list(filter(_is_option, command.params)) for name, command in found.items()}
    takers = defaultdict(list)
    for name in found:
        for option in options[name]:
            takers[_option(option)].append(name)
    shared = [(usage, ", ".join(f"`{name}`" for name in own), text) for (usage, text), own in takers.items() if own[1:]]
    parts = ["## Shared options\n", table(("Option", "Commands", "Meaning"), shared)]
    for name, command in found.items():
        arguments = {_usage(each): each.help or "" for each in command.params if not _is_option(each)}
        rows = [(f"`{usage}`", text) for usage, text in arguments.items()]
        rows += [row for row, own in takers.items() if own == [name]]
        parts += [f"## {name}\n", f"`{' '.join(['perfmodel', name, *arguments])}`\n", f"{command.help}\n"]
        parts += [table(("Argument", "Meaning"), rows)] if rows else []
        if also := [f"`{each.opts[0]}`" for each in options[name] if takers[_option(each)][1:]]:
            parts.append(f"It takes the [shared](#shared-options) {', '.join(also)}.\n")
    return "\n".join(parts)


def _is_option(parameter):
    return parameter.param_type_name == "option"


def _usage(argument):
    return argument.metavar or (argument.name.upper() if argument.required else f"[{argument.name.upper()}]")


def _option(option):
    default, text = option.default, option.help or ""
    value = "|".join(type(default)) if isinstance(default, Enum) else option.metavar or ""
    if default and "default" not in text:
        text += f" By default {default}."
    return f"`{' '.join([*option.opts, value]).strip()}`", text


def parameters():
    """A kernel refers to the earlier ones with which it shares several."""
    shown, parts = {}, []
    for name in kernels.NAMES:
        described, fields = kernel_description(name), kernels.built_in(name).params.model_fields
        rows = [_parameter(each, fields.get(each["name"])) for each in described["params"]]
        references = []
        for other, theirs in shown.items():
            if len(shared := [row for row in rows if row in theirs]) > FEW:
                rows = [row for row in rows if row not in shared]
                names = dict.fromkeys(re.sub(r"\.\w+", ".*", row[0]) for row in shared)
                references.append(f"As in [`{other}`](#{other}): {', '.join(names)}.\n")
        shown[name] = rows
        parts += [f"## {name}\n", f"{described['description']}\n"]
        parts += [table(("Parameter", "Default", "Meaning"), rows)] if rows else []
        parts += references
    return "\n".join(parts)


def _parameter(described, field):
    default, text = described["default"], described["description"]
    if field and pl.DType in _classes(field.annotation):
        text = f"One of {', '.join(_types(field))}. {text}"
    default = str(default).lower() if isinstance(default, bool) else default
    return f"`{described['name']}`", "" if default is None else f"`{default}`", text


def _classes(annotation):
    return [annotation, *(each for argument in get_args(annotation) for each in _classes(argument))]


def _types(field):
    """The number formats that it accepts, which only its validators know."""
    adapter = TypeAdapter(Annotated[field.annotation, *field.metadata, None])
    for each in sorted(TYPES, key=lambda each: (-each.bits, each.name)):
        with suppress(ValueError):
            yield str(adapter.validate_python(each))


def overheads():
    meanings = attribute_docstrings(Overheads)
    return table(("Key", "Meaning"), [(f"`{key}`", meanings[key]) for key in Overheads.model_fields])


def chips():
    rows = []
    for chip in map(load_chip, chip_names()):
        own = chip_summary(chip)
        figures = (own[key] for key in ("clock", "fp16_tflops", "hbm", "l2"))
        rows.append((f"`{chip.name}`", chip.description, f"{chip.cube_cores} + {chip.vector_cores}", *figures))
    return table(("Chip", "Is", "AICs + AIVs", "Clock", "fp16 TFLOPS", "HBM", "L2"), rows)


def scenarios():
    rows = []
    for file in sorted(ROOT.glob("scenarios/*.yaml")):
        own = Scenario.load(file).settings()
        link = f"[`{file.stem}`](../scenarios/{file.name})"
        rows.append((link, "`sweep`" if own.sweep else "`run`", own.description))
    return table(("Scenario", "For", "About"), rows)


def models():
    links = (f"[`{file.stem}`](../configs/models/{file.name})" for file in sorted(ROOT.glob("configs/models/*.json")))
    return f"The built-ins are {', '.join(links)}.\n"
