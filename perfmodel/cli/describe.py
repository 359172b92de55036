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
    from perfmodel.api import describe
    from perfmodel.base.text import printable
    from perfmodel.chip import load_chip
    from perfmodel.report.terminal import show, table
    from perfmodel.study.catalogue import chip_values

    if as_json:
        options.print_json(describe.chips(name))
    elif name:
        rows = chip_values(chip := load_chip(name))
        print(printable(f"{chip.name}: {chip.description}").removesuffix(": ") + "\n")
        show(table(list(rows[0]), [list(row.values()) for row in rows], (0, 2, 3)), wrap=True)
    else:
        headers = "chip", "cube cores", "clock", "fp16 TFLOPS", "HBM", "L2"
        show(table(headers, [list(row.values())[: len(headers)] for row in describe.chips()]))


@app.command()
def kernels(
    name: Annotated[str | None, typer.Argument(help="A built-in kernel, or FILE.py:FUNCTION.")] = None,
    as_json: options.Json = False,
) -> None:
    """Lists the kernels, or gives the parameters of one."""
    from perfmodel.api import describe
    from perfmodel.base.text import printable
    from perfmodel.report.terminal import show, table

    with redirect_stdout(sys.stderr):  # a user's file may print
        described = describe.kernels(name)
    if as_json:
        options.print_json(described)
    elif name:
        for paragraph in described["description"].split("\n\n"):
            print(textwrap.fill(printable(paragraph), 79) + "\n")
        rows = [
            (
                param["name"],
                "" if param["default"] is None else json.dumps(param["default"]).strip('"'),
                param["description"],
            )
            for param in described["params"]
        ]
        show(table(("parameter", "default", ""), rows, (0, 1, 2)), wrap=True)
    else:
        summaries = [(each["name"], each["description"].partition("\n")[0]) for each in described]
        show(table(("kernel", ""), summaries, (0, 1)), wrap=True)


@app.command()
def schema(as_json: options.Json = False) -> None:
    """Prints the JSON Schema of scenario files."""
    from perfmodel.api import describe

    options.print_json(describe.schema())
