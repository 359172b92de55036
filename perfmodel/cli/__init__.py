"""The commands. Each parses, calls and prints, and imports the model only when it runs."""

import sys

import typer

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.cli import accuracy, describe, explain, run, search

app = typer.Typer(
    help="Is my kernel right, how long will it take on an Ascend NPU, and why?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (run, search, explain, accuracy, describe):
    app.add_typer(module.app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):  # a name may not fit the terminal's encoding
            reconfigure(errors="replace")
    try:
        app(prog_name="perfmodel")
    except (InputError, KernelFault) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
