"""Builds the wheel, installs it in a clean environment, and uses it from an empty folder."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]
HOMES = {"perfmodel": "", "configs": "perfmodel/", "scenarios": "perfmodel/"}  # where each folder lies in the wheel
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def call(folder: Path, *command: object) -> str:
    arguments = list(map(str, command))
    print(" ".join(arguments), file=sys.stderr)
    return subprocess.check_output(arguments, cwd=folder, env=ENVIRONMENT, encoding="utf-8")


def check_contents(wheel: Path) -> None:
    expected = {
        home + path.relative_to(ROOT).as_posix()
        for folder, home in HOMES.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts and ".perfmodel" not in path.parts
    }
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected, f"the wheel lacks {sorted(expected - held)}, and should not hold {sorted(held - expected)}"


def check_commands(scripts: Path, empty: Path) -> None:
    def perfmodel(*arguments: object) -> dict:
        return json.loads(call(empty, scripts / "perfmodel", *arguments, "--json"))

    assert perfmodel("run", "svd_quant")["runs"][0]["check"]["passed"]
    assert (empty / "reports/svd_quant/report.html").is_file()
    assert perfmodel("sweep", "weight_layout", "--jobs", 2, "--set", "params.k=1024")["simulated"] == 4
    for name in ("matmul_relu.asc", "block_matmul.h", "host.h"):
        shutil.copy(ROOT / "examples/ascendc" / name, empty)
    assert perfmodel("run", "matmul_relu.asc")["program"]["exit_status"] == 0
    assert perfmodel("model", "Qwen3-0.6B", "--phase", "decode")["parameters"] == 596_049_920
    assert perfmodel("validate", "--chip", "ascend910b4")["rows"]


def check_notebook(scripts: Path, empty: Path) -> None:
    notebook = Path(shutil.copy(ROOT / "examples/tour.ipynb", empty))
    assert not outputs(notebook), "the notebook is committed without outputs"
    call(empty, scripts / "jupyter-execute", "--inplace", "--timeout=300", notebook.name)
    shown = outputs(notebook)
    pages = ["".join(each.get("data", {}).get("text/html", "")) for each in shown]
    assert sum("<table" in page and "<img" in page for page in pages) == 4, "run, explain, sweep and tune"
    assert any("image/png" in each.get("data", {}) for each in shown), "the timeline"
    printed = "".join("".join(each.get("text", "")) for each in shown)
    assert "Cell In[" in printed and "core.copy(y, slot)" in printed, printed
    assert any("proved illegal. The first: Cell In[" in page for page in pages), "a worker names the cell too"
    assert "ipykernel_" not in printed + "".join(pages), "a cell is named by its temporary file"
    assert not [each for each in shown if each.get("name") == "stderr"], printed
    assert list(empty.iterdir()) == [notebook], "the functions write no file"


def outputs(notebook: Path) -> list[dict]:
    return [each for cell in json.loads(notebook.read_bytes())["cells"] for each in cell.get("outputs", ())]


def main() -> None:
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        venv.create(scratch / "env", with_pip=True)
        scripts = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
        pip = (scripts / "python", "-m", "pip", "--quiet", "--disable-pip-version-check")
        call(scratch, *pip, "wheel", "--no-deps", ROOT)
        (wheel,) = scratch.glob("*.whl")
        check_contents(wheel)
        call(scratch, *pip, "install", "--no-compile", wheel, "ipykernel", "nbclient>=0.10")
        for check in (check_commands, check_notebook):
            (empty := scratch / check.__name__).mkdir()
            check(scripts, empty)
    print("The wheel works.")


if __name__ == "__main__":
    main()
