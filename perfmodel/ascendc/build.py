"""Builds a program's two images, and keeps them. One is for the host and the AIVs, and one for the AICs."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from perfmodel.ascendc.compiler import Compiler, find_compiler
from perfmodel.ascendc.diagnostics import refusal
from perfmodel.ascendc.dialect import Translation
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify

HERE = Path(__file__).parent
INCLUDE = HERE / "include"
MAX_KEPT = 500  # builds, of about 100 KiB each
MAX_MISSING = 30  # headers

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
        folder = _cached("programs", self._compiler, texts, partial(self._make, texts))
        return Images(folder / "program", folder / "cube.so" if len(texts) > 1 else None)

    @property
    def digest(self) -> str:
        """Of the program as the compiler sees it, with all that it includes."""
        return _digest(*self._texts)

    @cached_property
    def _compiler(self) -> Compiler:
        return find_compiler()

    @cached_property
    def translation(self) -> Translation:
        """Of the file alone, as the host sees it."""
        return Translation(self._preprocess(cube=False, ending=""))

    @cached_property
    def _texts(self) -> list[str]:
        vector = self._preprocess(False, self.ending) if self.ending else self.translation.original
        return [vector, self._preprocess(True, self.ending)] if self.translation.needs_cube_image else [vector]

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
                    raise refusal(errors, None, missing)
                missing[name] = f"{found[1]}:{found[2]}"
                stand_in.parent.mkdir(parents=True, exist_ok=True)
                stand_in.touch()
            text = done.stdout.decode("latin-1").replace(str(last), "main.cpp")
            if missing:
                errors = _compile(self._compiler, Translation(text), Path(scratch, "trial"), "-fsyntax-only")
                raise refusal(errors, Translation(text), missing)
        return text

    def _make(self, texts: list[str], folder: Path) -> None:
        compiler, translations = self._compiler, list(map(Translation, texts))
        objects = [folder / f"{name}.o" for name in ("program", "cube")]
        with ThreadPoolExecutor() as pool:
            runtime = pool.submit(_cached, "runtime", compiler, [], partial(_make_runtime, compiler))
            errors = list(pool.map(partial(_compile, compiler), translations, objects))
        for own, translation in zip(errors, translations, strict=True):
            if own:
                raise refusal(own, translation, {})
        links: list[tuple[object, ...]] = [
            (objects[0], runtime.result() / "runtime.o", "-pie", "-rdynamic", "-ldl", "-o", folder / "program")
        ]
        links += [(objects[1], "-shared", "-Wl,-Bsymbolic", "-o", folder / "cube.so")] if len(texts) > 1 else []
        for arguments in links:
            if (done := compiler.run(*arguments, "-pthread")).returncode:
                raise refusal(done.stderr.decode(errors="replace"), None, {})
        for each in objects:
            each.unlink(missing_ok=True)


def _compile(compiler: Compiler, translation: Translation, output: Path, mode: str = "-c") -> str:
    """Returns the errors, if it fails."""
    source = output.with_suffix(".cpp")
    source.write_text(translation.text, "latin-1")
    done = compiler.run(*compiler.flags, "-w", mode, source, "-o", output)
    source.unlink()
    return (done.stderr.decode(errors="replace") or "error: the compiler was killed") if done.returncode else ""


def _make_runtime(compiler: Compiler, folder: Path) -> None:
    if compiler.is_zig:
        notify("the first build with ziglang also builds its C++ library, which takes a few minutes")
    whole = folder / "runtime.cpp"
    whole.write_text("".join(f'#include "{part.name}"\n' for part in sorted((HERE / "runtime").glob("*.cpp"))))
    folders = "-I", INCLUDE, "-I", HERE / "runtime"
    done = compiler.run(*compiler.flags, "-O1", *folders, "-c", whole, "-o", folder / "runtime.o")
    if done.returncode:
        raise InputError(f"{compiler.command[0]} cannot build the runtime:\n{done.stderr.decode(errors='replace')}")


def cache_folder() -> Path:
    return Path(os.environ.get("PERFMODEL_CACHE") or user_cache_path("perfmodel")).absolute()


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
    names = ("types", "wire", "language")
    files = [HERE / "dialect.py", *sorted((HERE / "runtime").iterdir()), *(INCLUDE / f"perfmodel/{n}.h" for n in names)]
    return _digest(*(file.read_text("latin-1") for file in files))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogateescape")).hexdigest()[:32]
