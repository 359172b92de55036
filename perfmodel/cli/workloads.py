"""`perfmodel model` and `profile`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from perfmodel.base.errors import InputError
from perfmodel.cli import options

_KEPT = "the same command goes on from the operators that are done"
_ROWS_INDENTED = 10_000  # json.dumps indents slowly

app = typer.Typer()

Whole = Annotated[bool, typer.Option("--whole", help="Simulates even the longest operators to their ends.")]


def _number(text: str) -> Any:
    return typer.Option(metavar="N", help=text)


@app.command()
def model(
    config: Annotated[str, typer.Argument(help="A config.json, its folder, or a built-in such as FLUX.1-dev.")],
    phase: Annotated[str | None, typer.Option(metavar="prefill|decode", help="By default prefill.")] = None,
    batch: Annotated[int | None, _number("Sequences, images or videos; by default 1.")] = None,
    tokens: Annotated[int | None, _number("New tokens a sequence; for diffusion, those of the image or video.")] = None,
    context: Annotated[int | None, _number("Tokens already cached; for diffusion, those of the text.")] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH[xFRAMES]", help="For diffusion, in place of --tokens: such as 1024x1024.")
    ] = None,
    quant: Annotated[
        str | None, typer.Option(metavar="SCHEME", help="none, w8a8, w8a16, fp8, mxfp8, mxfp4 or svd_quant.")
    ] = None,
    rank: Annotated[int | None, _number("SVDQuant's; by default 32.")] = None,
    tp: Annotated[int | None, _number("The devices of tensor parallelism.")] = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B", help="Compares values, such as quant=none,w8a8. Repeatable.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Safetensors weights, for each layer's quantisation error.")
    ] = None,
    activations: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Safetensors with each layer's input; by default synthetic.")
    ] = None,
    chip: Annotated[str | None, typer.Option(metavar="NAME_OR_FILE", help="By default ascend950pr.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="Changes chip.KEY or config.KEY. Repeatable."),
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Gives every distinct operator its best tiling.")] = False,
    whole: Whole = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Times one step of a whole model, from its config.json."""
    from perfmodel.report.painter import painter

    with painter("perfmodel.report.model_plots") as paint, options.progress_bar("Simulating", _KEPT) as progress:
        from perfmodel.chip import DEFAULT_CHIP
        from perfmodel.report import model as report
        from perfmodel.report.folder import ReportFolder
        from perfmodel.report.operators import SCENARIOS, show
        from perfmodel.study.changes import parse_overrides
        from perfmodel.workloads.model import model as study
        from perfmodel.workloads.models.config import Config

        loaded, axes = Config.load(config), _axes(sweep or [])
        if size and (tokens or not loaded.token_pixels):
            raise InputError("--size is for a diffusion model, in place of --tokens")
        if chip and "chip" in map(str.lower, axes):
            raise InputError("chip is both given and swept; leave one out")
        folder = ReportFolder(options.report_folder(out, loaded.name), "model")
        folder.claim([*report.FILES, *report.SWEEP_FILES * bool(axes), *report.ERROR_FILES * bool(checkpoint)])
        result = study(
            config,
            chip or DEFAULT_CHIP,
            phase=phase,
            batch=batch,
            tokens=_tokens(size, loaded.token_pixels) if size and loaded.token_pixels else tokens,
            context=context,
            quant=quant,
            rank=rank,
            tp=tp,
            overrides=parse_overrides(assignments or []),
            sweep=axes,
            checkpoint=checkpoint,
            activations=activations,
            whole=whole,
            jobs=jobs,
            progress=progress,
            tune=tune,
            scheduler=scheduler,
        )
        scenarios = folder.within(SCENARIOS)
        scenarios.write(report.scenarios(result), replacing="*.yaml")
        folder.write(report.files(result, paint))
    if as_json:
        options.print_json(result.model_dump(mode="json"))
    else:
        show(report.title(result), report.sections(result, {}))
        _say_where(folder.page, scenarios.path)


@app.command()
def profile(
    table: Annotated[Path, typer.Argument(metavar="CSV", help="The profiler's kernel_details.csv or op_summary*.csv.")],
    chip: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="The one that it was measured on; by default a guess.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="NAME_OR_FILE", help="Projects the profile onto this chip.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="States TYPE.ATTRIBUTE, or changes chip.KEY. Repeatable."),
    ] = None,
    tune: Annotated[int, _number("Searches the tilings of the N operators with the most to win.")] = 0,
    whole: Whole = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Predicts each launch of a profile, and ranks the operators by the time to be won."""
    with options.progress_bar("Simulating", _KEPT) as progress:
        from perfmodel.report import profile as report
        from perfmodel.report.folder import ReportFolder
        from perfmodel.report.operators import SCENARIOS, show
        from perfmodel.study.changes import parse_overrides
        from perfmodel.workloads.profile import profile as study

        overrides = parse_overrides(assignments or [])
        if not table.exists():
            raise InputError(f"there is no file {table}")
        folder = ReportFolder(options.report_folder(out, table.stem), "profile")
        folder.claim(report.FILES)
        result = study(
            table,
            chip,
            to=to,
            overrides=overrides,
            tune=tune,
            whole=whole,
            jobs=jobs,
            progress=progress,
            scheduler=scheduler,
        )
        scenarios = folder.within(SCENARIOS)
        scenarios.write(report.scenarios(result), replacing="*.yaml")
        folder.write(report.files(result))
    if as_json:
        print(json.dumps(result.document(), indent=2 if len(result.rows) <= _ROWS_INDENTED else None))
    else:
        show(report.title(result), report.sections(result))
        _say_where(folder.page, scenarios.path)


def _say_where(page: Path, scenarios: Path) -> None:
    print(f"Report: {page}")
    print(f"Each operator is a scenario for run, explain or tune, by its number, in {scenarios}")


def _axes(given: list[str]) -> dict[str, list[Any]]:
    from perfmodel.base.yaml_file import parse_yaml

    axes: dict[str, list[Any]] = {}
    for each in given:
        name, _, values = (part.strip() for part in each.partition("="))
        if not name or not values:
            raise InputError(f"--sweep {each}: expected NAME=A,B, such as batch=1,8,32")
        if name.lower() in map(str.lower, axes):
            raise InputError(f"--sweep {name}: given twice")
        axes[name] = parse_yaml(values if values.startswith("[") else f"[{values}]", f"--sweep {name}").value
    return axes


def _tokens(size: str, pixels: int) -> int:
    """One for each square of pixels, of the first frame and of every fourth after it."""
    if not (
        found := re.fullmatch(r"(\d{1,6})[x*\u00d7](\d{1,6})(?:[x*\u00d7](\d{1,6}))?", size.lower().replace(" ", ""))
    ):
        raise InputError(f"--size {size}: expected WIDTHxHEIGHT or WIDTHxHEIGHTxFRAMES, such as 1280x720x81")
    width, height, frames = (int(each or 1) for each in found.groups())
    if min(width, height) < pixels or not frames:
        raise InputError(f"--size {size}: a token takes {pixels} x {pixels} pixels of at least one frame")
    return (width // pixels) * (height // pixels) * ((frames - 1) // 4 + 1)
