"""`perfmodel chips`, `kernels` and `schema`."""

import json
import sys
import textwrap
from contextlib import redirect_stdout
from typing import Annotated

import typer

from perfmodel.cli import options

app = typer.Typer()


@app.command()
def chips(
    name: Annotated[str | None, typer.Argument(help="A built-in chip or a chip file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Lists the chips, or gives each value of one with its source."""
    from perfmodel.base.text import printable
    from perfmodel.chip import chip_names, load_chip
    from perfmodel.report.terminal import show, table
    from perfmodel.study.catalogue import chip_summary, chip_values

    if name:
        chip = load_chip(name)
        rows = chip_values(chip)
        document: object = chip.model_dump(mode="json")
    else:
        document = rows = [chip_summary(load_chip(each)) for each in chip_names()]
    if as_json:
        options.print_json(document)
    elif name:
        print(printable(f"{chip.name}: {chip.description}").removesuffix(": ") + "\n")
        show(table(list(rows[0]), [list(row.values()) for row in rows], (0, 2, 3)), wrap=True)
    else:
        headers = "chip", "cube cores", "clock", "fp16 TFLOPS", "HBM", "L2"
        show(table(headers, [list(row.values())[: len(headers)] for row in rows]))


@app.command()
def kernels(
    name: Annotated[str | None, typer.Argument(help="A built-in kernel, or FILE.py:FUNCTION.")] = None,
    as_json: options.Json = False,
) -> None:
    """Lists the kernels, or gives the parameters of one."""
    from perfmodel.base.text import printable
    from perfmodel.kernels import NAMES
    from perfmodel.report.terminal import show, table
    from perfmodel.study.catalogue import kernel_description

    with redirect_stdout(sys.stderr):  # a user's file may print
        described = [kernel_description(each) for each in ([name] if name else NAMES)]
    if as_json:
        options.print_json(described[0] if name else described)
    elif name:
        for paragraph in described[0]["description"].split("\n\n"):
            print(textwrap.fill(printable(paragraph), 79) + "\n")
        rows = [
            (
                param["name"],
                "" if param["default"] is None else json.dumps(param["default"]).strip('"'),
                param["description"],
            )
            for param in described[0]["params"]
        ]
        show(table(("parameter", "default", ""), rows, (0, 1, 2)), wrap=True)
    else:
        summaries = [(each["name"], each["description"].partition("\n")[0]) for each in described]
        show(table(("kernel", ""), summaries, (0, 1)), wrap=True)


@app.command()
def schema(as_json: options.Json = False) -> None:
    """Prints the JSON Schema of scenario files."""
    from perfmodel.study.catalogue import scenario_schema

    options.print_json(scenario_schema())
