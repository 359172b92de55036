"""Follows tutorial.md as a reader would. `make pictures` runs this for the pictures, and a test for the claims."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image

PAGE = Path(__file__).with_suffix(".md")
PICTURES = {"slow.png": "slow/timeline.png", "fast.png": "fast/timeline.png", "change.png": "change/compare.png"}
_BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Step(NamedTuple):
    command: str
    status: int
    printed: str
    quoted: list[str]
    """The lines that the page says it prints."""


def follow(folder):
    """Saves the files, makes the edits, and runs the commands with the perfmodel beside this Python."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = []
    for name, language, text in _BLOCK.findall(PAGE.read_text(encoding="utf-8")):
        if name:
            (folder / name).write_text(text, encoding="utf-8")
        elif language == "diff":
            _edit(folder / "swish.py", text)
        elif language == "sh":
            done = subprocess.run(text, shell=True, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
            printed = (done.stdout + done.stderr).replace(f"{folder}{os.sep}", "")
            steps.append(Step(text.strip(), done.returncode, printed, []))
        elif steps:
            steps[-1].quoted.extend(text.splitlines())
    return steps


def _edit(file, diff):
    old, new = ("".join(f"{line[1:]}\n" for line in diff.splitlines() if line[:1] != other) for other in "+-")
    before, after = file.read_text(encoding="utf-8").split(old)
    file.write_text(before + new + after, encoding="utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as empty:
        follow(Path(empty))
        for name, made in PICTURES.items():
            few_colours = Image.open(Path(empty, made)).convert("RGB").quantize(32, Image.Quantize.FASTOCTREE)
            few_colours.save(PAGE.with_name("pictures") / name, optimize=True)
