"""The commands. Each parses, calls and prints, and imports the model only when it runs."""

import typer

from perfmodel.cli import accuracy, compare, describe, explain, run, search, workloads

app = typer.Typer(
    help="Is my kernel right, how long will it take on an Ascend NPU, and why?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (run, search, explain, compare, workloads, accuracy, describe):
    app.add_typer(module.app)
