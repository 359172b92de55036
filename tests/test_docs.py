"""Runs what README.md and the pages of docs/ show, each page from top to bottom in a folder of its own.

- A block is saved as a file if its first line is a comment such as `# chip.yaml`, or if the paragraph above it ends in
  a colon and names a file of its type in backticks.
- `python` blocks are executed, and `yaml` blocks that are scenarios or chips are loaded.
- In `sh` blocks, a perfmodel command must exit with 0, or as its comment says: `# exits with 2`. Commands that install,
  test or benchmark are not run, but the targets and scripts that they name must exist.
- Unless PERFMODEL_FULL_SIZE is set, problems, models, sweeps and searches are cut down and plots are not rendered.
  Measurement tables are always cut to a few rows.
- The tutorial is followed as it is written, and must print what it quotes.
"""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from matplotlib.backends.backend_agg import FigureCanvasAgg

from docs import tutorial
from docs.tables import MARKED, PARTS, refreshed
from perfmodel.accuracy import predict, tables
from perfmodel.base.yaml_file import parse_yaml
from perfmodel.chip import load_chip
from perfmodel.cli import main
from perfmodel.kernels.cube_space import CubeSpace
from perfmodel.search import sweep, tune
from perfmodel.search.workers import InProcess
from perfmodel.study.scenario import Scenario
from perfmodel.workloads import timing
from perfmodel.workloads.models import diffusion, language, step
from perfmodel.workloads.models.config import Config
from tests.support import ROOT

LARGEST = {"m": 64, "n": 256, "k": 512, "s": 256, "rows": 256, "count": 2**17, "q_len": 32, "heads": 8, "batch": 1}
MODEL = {"num_hidden_layers": 1, "num_layers": 0, "num_single_layers": 1, "num_attention_heads": 8, "head_dim": 16}
MODEL |= {"attention_head_dim": 16, "hidden_size": 128, "intermediate_size": 128, "vocab_size": 128}
VALUES_AN_AXIS = 2
TILINGS = 2
ROWS_A_CHIP = 2
SUFFIXES = {"python": "py", "yaml": "yaml", "json": "json", "csv": "csv", "cpp": "asc"}
SET_UP = re.compile(r"(python3? -m )?(pip|venv|pytest)\b|(git clone|cd|source|\.) ")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Each fenced block, and the name of the file that it is, if any."""
    above = ""
    for token in tokens(page):
        if token.type == "inline":
            above = token.content
        elif token.type == "fence":
            name = rf"([\w-]+\.{SUFFIXES.get(token.info, '')})"
            names = re.findall(rf"\A# {name}\n", token.content) or re.findall(rf"`{name}`(?=(?s:.*):\Z)", above)
            yield token, names[-1] if names and token.info in SUFFIXES else None
            above = ""


@pytest.fixture
def small_problems(monkeypatch):
    if os.environ.get("PERFMODEL_FULL_SIZE"):
        return
    settings, cube_grid = Scenario.settings, CubeSpace.__iter__

    def cut(*arguments):
        whole = settings(*arguments)
        sizes = {key: min(size, LARGEST[key]) for key, size in whole.params.items() if key in LARGEST}
        axes = {name: axis[:VALUES_AN_AXIS] for name, axis in whole.sweep.items() if isinstance(axis, list)}
        return whole.model_copy(update={"params": whole.params | sizes, "sweep": whole.sweep | axes})

    def small_model(config, changes, whole=Config.architecture):
        own = whole(config, changes)
        return own.model_copy(update={key: size for key, size in MODEL.items() if hasattr(own, key)})

    def short(**sizes):
        return step.Sizes(**sizes | {"tokens": min(sizes["tokens"], 16), "context": min(sizes["context"], 16)})

    monkeypatch.setattr(Config, "architecture", small_model)
    for module in (diffusion, language):
        monkeypatch.setattr(module, "Sizes", short)
    monkeypatch.setattr(Scenario, "settings", cut)
    monkeypatch.setattr(CubeSpace, "__iter__", lambda *arguments: islice(cube_grid(*arguments), TILINGS))
    monkeypatch.setattr(FigureCanvasAgg, "print_png", lambda *_, **__: None)
    for module in (sweep, tune, timing):
        monkeypatch.setattr(module, "workers", lambda *_: closing(InProcess()))


@pytest.fixture
def few_measurements(monkeypatch):
    read = tables.read_measurements

    def shortest(*arguments, **options):
        by_chip = {}
        for row in sorted(read(*arguments, **options), key=lambda row: row.task_us):
            by_chip.setdefault(row.setup.chip.name, []).append(row)
        return [row for rows in by_chip.values() for row in rows[:ROWS_A_CHIP]]

    monkeypatch.setattr(tables, "read_measurements", shortest)
    monkeypatch.setattr(predict.Processes, "map", lambda _, task, jobs: enumerate(map(task, jobs)))


def run_command(line, monkeypatch):
    words = shlex.split(line, comments=True)
    command = re.sub(r"^\.venv/bin/", "", " ".join(words))
    if program := re.match(r"(python3? -m )?perfmodel\b", command):
        monkeypatch.setattr(sys, "argv", ["perfmodel", *words[len(program[0].split()) :]])
        if ">" in sys.argv:
            del sys.argv[sys.argv.index(">") :]
        with pytest.raises(SystemExit) as stop:
            main()
        expected = re.search(r"# exits with (\d)", line)
        assert stop.value.code == (int(expected[1]) if expected else 0), line
    elif command.startswith("make"):
        targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)
        assert {word for word in words[1:] if "=" not in word} <= set(targets), line
    elif script := re.match(r"(?:python3? )?((?:benchmarks|\.ci)/\S+)", command):
        assert (ROOT / script[1]).is_file(), line
    else:
        assert not words or SET_UP.match(command), f"this test does not know how to run: {line}"


def load_yaml(text):
    values = parse_yaml(text, "the block").value
    if "kernel" in values:
        scenario = Scenario.load(values)
        for name, changes in {"itself": {}, **scenario.settings().variants}.items():
            scenario.case(name, changes).record()
        if scenario.settings().sweep:
            sweep.Plan(scenario)
    elif "base" in values:
        load_chip(values)


@pytest.mark.parametrize("page", [page for page in PAGES if page != tutorial.PAGE], ids=lambda page: page.name)
@pytest.mark.usefixtures("small_problems", "few_measurements")
def test_the_code_and_commands_run(page, tmp_path, monkeypatch):
    for folder in ("configs", "examples", "scenarios"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block, file in blocks(page):
        print(f"{page.name}:{block.map[0] + 1}")
        assert block.info in {"sh", "text", *SUFFIXES}, "a block needs a language that says whether it runs"
        if file:
            Path(file).write_text(block.content, encoding="utf-8")
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
        elif block.info == "yaml":
            load_yaml(block.content)
        elif block.info == "sh":
            for line in block.content.replace("\\\n", " ").splitlines():
                run_command(line, monkeypatch)


def test_the_tutorial_goes_from_wrong_to_right_to_fast(tmp_path):
    steps = tutorial.follow(tmp_path)
    for each in steps:
        assert each.status == ("# exits with 1" in each.command), each.printed
        printed = " ".join(each.printed.split())
        assert each.quoted and [line for line in each.quoted if " ".join(line.split()) not in printed] == [], printed
    race, wrong = (each.printed for each in steps if each.status)
    assert "race: nothing orders" in race and "race" not in wrong and "FAILED" in wrong

    slow, fast = (json.loads((tmp_path / name / "result.json").read_bytes())["runs"][0] for name in ("slow", "fast"))
    assert slow["check"]["passed"] and fast["check"]["passed"]
    assert slow["task_us"] > 3 * fast["task_us"]
    assert json.loads((tmp_path / "reports/swish/tune.json").read_bytes())["best"]["params"] == fast["params"]
    path = json.loads((tmp_path / "change/compare.json").read_bytes())["critical_path"]
    assert sum(cause["after"] for cause in path if cause["name"] in ("launch", "HBM contention")) > fast["task_us"] / 2
    assert all((tmp_path / made).is_file() for made in tutorial.PICTURES.values())


@pages
def test_the_generated_tables_are_fresh(page):
    text = page.read_text(encoding="utf-8")
    assert refreshed(text) == text, "run `make docs`"


def test_each_generated_table_stands_once():
    asked = [name for page in PAGES for _, name, _ in MARKED.findall(page.read_text(encoding="utf-8"))]
    assert sorted(asked) == sorted(PARTS)


def test_the_tables_say_what_the_interface_does():
    assert "| `dtype` | `float16` | One of bfloat16, float16. " in PARTS["parameters"]().partition("## matmul")[0]
    assert r"| `--data first\|all\|none` | " in PARTS["commands"]()
    keys = re.findall(r"^\| `(\w+)`", PARTS["overheads"](), re.MULTILINE)
    assert keys == ["start", "tile", "step", "row", "element", "tile_limit"]
    assert "| 32 + 64 | 1.65 GHz | 433 | 1.6 TB/s | 128 MiB |" in PARTS["chips"]()


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    headings = (parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages
def test_the_links_lead_somewhere(page):
    links = [child.attrGet("href") or child.attrGet("src") for token in tokens(page) for child in token.children or ()]
    broken = []
    for link in (link for link in links if link and "://" not in link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
