"""The chain of calls behind an instruction or a crash. It is turned into lines only when it is shown."""

import os
import shutil
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from perfmodel.ascendc import compiler
from perfmodel.ascendc.build import HERE, Images
from perfmodel.program.instructions import Source


class Callers(NamedTuple):
    images: Images
    frames: str
    """The innermost first. Each is the number of its image, and then its offset there in hexadecimal."""
    main_file: str

    def lines(self) -> list[Source]:
        """Outside our headers and the system's, as far as the first in the program's main file."""
        lines = [line for line, _ in groupby(_lines(self.images, self.frames))]
        return lines[: next((at + 1 for at, line in enumerate(lines) if line.file == self.main_file), len(lines))]

    def above(self, source: Source) -> list[Source]:
        """A call over several lines may be cited by another of them here, so its file finds it."""
        lines = self.lines()
        return lines[1:] if lines and os.path.samefile(lines[0].file, source.file) else lines


@lru_cache(maxsize=256)
def _lines(images: Images, frames: str) -> list[Source]:
    found = []
    for image, run in groupby(frames.split() if shutil.which("addr2line") else (), lambda frame: int(frame[0])):
        output = compiler.run(["addr2line", "-i", "-e", str(images[image]), *(frame[1:] for frame in run)]).stdout
        for place in os.fsdecode(output).splitlines():
            file, _, line = place.partition(" (discriminator")[0].rpartition(":")
            own = os.path.isfile(file) and not file.startswith((str(HERE), "/usr/")) and "/ziglang/" not in file
            if own and line.isdigit() and int(line):
                found.append(Source(file, int(line)))
    return found
