"""Builds a program's two images, and keeps them. One is for the host and the AIVs, and one for the AICs."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock

from perfmodel.ascendc.compiler import Compiler, find_compiler
from perfmodel.ascendc.diagnostics import errors_in, merged, refusal
from perfmodel.ascendc.dialect import Kernel, Outline, Translation
from perfmodel.ascendc.tokens import INCLUDE, own_files
from perfmodel.ascendc.unused import Image
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.resources import cache_folder

HERE = Path(__file__).parent
MAX_KEPT = 500  # builds, of about 100 KiB each
MAX_MISSING = 30  # headers

_REWRITERS = ("tokens", "dialect", "declarations", "specialisations", "constants", "unused")
_MISSING_HEADER = re.compile(
    r"^(.+?):(\d+):\d+: fatal error: (?:'(.+)' file not found|(.+): No such file)", re.MULTILINE
)


class Images(NamedTuple):
    program: Path
    cube: Path | None


@dataclass
class Build:
    file: Path
    include: Sequence[Path]
    defines: Mapping[str, str]
    architecture: int
    ending: str = ""
    """C++ to put after the file: a `main`, if it has none."""

    def images(self) -> Images:
        """Raises InputError if the program does not compile, or uses a name that is not modelled."""
        texts = self._texts
        folder = _cached("programs", self._compiler, [self.digest], partial(self._make, texts))
        return Images(folder / "program", folder / "cube.so" if len(texts) > 1 else None)

    @property
    def digest(self) -> str:
        """Of the program as the compiler sees it, with all that it includes."""
        return _digest(*self._texts)

    @property
    def files(self) -> list[Path]:
        """The user's own: the program, and the headers that it includes."""
        return sorted({Path(file) for text in self._texts for file in own_files(text) if os.path.isfile(file)})

    @cached_property
    def _compiler(self) -> Compiler:
        return find_compiler()

    @cached_property
    def translation(self) -> Outline:
        """Of the file alone, as the host sees it. It is kept, since a library takes long to read."""
        vector, cube = self._alone

        def make(folder: Path) -> None:
            (folder / "outline.json").write_text(json.dumps(Translation(vector.result()).outline))

        folder = _cached("outlines", self._compiler, [vector.result(), "" if cube.exception() else cube.result()], make)
        has_main, kernels, needs_cube_image = json.loads((folder / "outline.json").read_text())
        return Outline(has_main, [Kernel(name, tuple(parameters)) for name, parameters in kernels], needs_cube_image)

    @cached_property
    def _alone(self) -> list[Future[str]]:
        """The cube's text is made before it is known to be needed, so its errors wait."""
        return self._preprocess_at_once("", False, True)

    @cached_property
    def _texts(self) -> list[str]:
        images = (False, True) if self.translation.needs_cube_image else (False,)
        texts = self._preprocess_at_once(self.ending, *images) if self.ending else self._alone
        return [text.result() for text in texts[: len(images)]]

    def _preprocess_at_once(self, ending: str, *cubes: bool) -> list[Future[str]]:
        with ThreadPoolExecutor() as pool:
            return [pool.submit(self._preprocess, cube, ending) for cube in cubes]

    def _preprocess(self, cube: bool, ending: str) -> str:
        """A header that is missing is stood in for, so that the refusal can list the other unknown names too."""
        core, family = "CUBE" if cube else "VEC", "310" if self.architecture == 3510 else "220"
        builtin = {"__NPU_ARCH__": self.architecture, "__CCE_AICORE__": family, "__CCE__": 1, f"__DAV_{core}__": 1}
        builtin |= {f"__DAV_C{family}_{core}__": 1, "CATLASS_ARCH": self.architecture}
        missing: dict[str, str] = {}
        with TemporaryDirectory(prefix="perfmodel-") as scratch:
            (last := Path(scratch, "main.cpp")).write_text(f'#line 1 "the scenario\'s main"\n{ending}', "utf-8")
            arguments = [
                *("-E", "-x", "c++", "-std=gnu++17", "-fdiagnostics-color=never"),
                *(f"-D{name}={value}" for name, value in (builtin | dict(self.defines)).items()),
                *(f"-I{folder}" for folder in self.include),
                *("-isystem", INCLUDE, "-idirafter", HERE / "fallback", "-idirafter", Path(scratch, "missing")),
                *("-include", "perfmodel/language.h", *(("-include", self.file, last) if ending else (self.file,))),
            ]
            while (done := self._compiler.run(*arguments)).returncode:
                errors = done.stderr.decode(errors="replace")
                found = _MISSING_HEADER.search(errors)
                name = found and (found[3] or found[4])
                stand_in = Path(scratch, "missing", name or "").resolve()
                inside = stand_in.is_relative_to(Path(scratch).resolve())
                if not found or not name or name in missing or len(missing) > MAX_MISSING or not inside:
                    raise refusal(errors_in(errors), missing, output=errors)
                missing[name] = f"{found[1]}:{found[2]}"
                stand_in.parent.mkdir(parents=True, exist_ok=True)
                stand_in.touch()
            text = done.stdout.decode("latin-1").replace(str(last), "main.cpp")
            if missing:
                self._compile(text, Path(scratch, "trial.o"), missing)
        return text

    def _compile(self, text: str, output: Path, missing: Mapping[str, str]) -> None:
        Image(self._compiler, text, self.file.parent).compile(output, missing)

    def _make(self, texts: list[str], folder: Path) -> None:
        compiler, objects = self._compiler, [folder / f"{name}.o" for name in ("program", "cube")]
        with ThreadPoolExecutor() as pool:
            runtime = pool.submit(_cached, "runtime", compiler, [], partial(_make_runtime, compiler))
            images = [pool.submit(self._compile, text, each, {}) for text, each in zip(texts, objects, strict=False)]
        if failures := [failure for image in images if (failure := image.exception())]:
            raise merged(failures)
        links: list[tuple[object, ...]] = [
            (objects[0], runtime.result() / "runtime.o", "-pie", "-rdynamic", "-ldl", "-o", folder / "program")
        ]
        links += [(objects[1], "-shared", "-Wl,-Bsymbolic", "-o", folder / "cube.so")] if len(texts) > 1 else []
        for arguments in links:
            if (done := compiler.run(*arguments, "-pthread")).returncode:
                raise refusal([], {}, output=done.stderr.decode(errors="replace"))
        for each in objects:
            each.unlink(missing_ok=True)


def _make_runtime(compiler: Compiler, folder: Path) -> None:
    if compiler.is_zig:
        notify("the first build with ziglang also builds its C++ library, which takes a few minutes")
    whole = folder / "runtime.cpp"
    whole.write_text("".join(f'#include "{part.name}"\n' for part in sorted((HERE / "runtime").glob("*.cpp"))))
    folders = "-I", INCLUDE, "-I", HERE / "runtime"
    done = compiler.run(*compiler.flags, *folders, "-c", whole, "-o", folder / "runtime.o")
    if done.returncode:
        raise InputError(f"{compiler.command[0]} cannot build the runtime:\n{done.stderr.decode(errors='replace')}")


def _cached(shelf: str, compiler: Compiler, texts: Sequence[str], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills. It appears whole or not at all."""
    home = cache_folder() / shelf
    folder = home / _digest(_tools_digest(), repr((compiler, compiler.flags)), *texts)
    if not folder.is_dir():
        try:
            home.mkdir(parents=True, exist_ok=True)
            lock = FileLock(home / f"{folder.name[:2]}.lock").acquire()
        except OSError as error:
            raise InputError(f"builds cannot be kept in {home}: {error.strerror}. Set PERFMODEL_CACHE") from None
        with lock, TemporaryDirectory(dir=home) as scratch:
            if not folder.is_dir():
                (fresh := Path(scratch, "build")).mkdir()
                make(fresh)
                fresh.rename(folder)
        _forget_oldest(home)
    with suppress(OSError):
        folder.touch()
    return folder


def _forget_oldest(home: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        for folder in sorted(filter(Path.is_dir, home.iterdir()), key=os.path.getmtime)[:-MAX_KEPT]:
            shutil.rmtree(folder)


@cache
def _tools_digest() -> str:
    """The headers reach a program's key through its text, but the runtime's only through this."""
    rewriters = (HERE / f"{name}.py" for name in _REWRITERS)
    headers = (INCLUDE / f"perfmodel/{name}.h" for name in ("types", "wire", "language"))
    files = [*rewriters, *sorted((HERE / "runtime").iterdir()), *headers]
    return _digest(*(file.read_text("latin-1") for file in files))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogateescape")).hexdigest()[:32]
