"""Stands in for the host of a file that has only kernels. The scenario gives the entry point, blocks and arguments."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.ascendc.dialect import Kernel, Outline
from perfmodel.ascendc.memory import DeviceMemory
from perfmodel.ascendc.recording import SourceLaunch
from perfmodel.ascendc.settings import SourceSettings, TensorArgument
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.lang.checks import Reference
from perfmodel.lang.data import Data, held_as, read_npy
from perfmodel.numerics.dtypes import Array, dtype
from perfmodel.program.tensors import Tensor

MAX_STRUCT = 4096  # bytes of a parameter that is passed by value

_KEY = "source", "arguments"


def entry_point(settings: SourceSettings, translation: Outline) -> Kernel | None:
    """None for a program that has its own host. Raises InputError unless the scenario fits the file."""
    if translation.has_main:
        if key := next((key for key in ("entry", "blocks", "arguments") if getattr(settings, key)), None):
            raise InputError(
                f"source.{key}: {settings.file.name} has a main, which launches its kernels", ("source", key)
            )
        return None
    kernels = {kernel.name: kernel for kernel in translation.kernels}
    if not kernels:
        raise InputError(f"{settings.file} has neither a main nor a __global__ function")
    name = (settings.entry or "").partition("<")[0].rpartition(":")[2].strip() or " or ".join(kernels)
    if name not in kernels:
        raise InputError(f"source.entry: say which kernel to launch. {choices(name, kernels)}", ("source", "entry"))
    kernel = kernels[name]
    if extra := next((own for own in settings.arguments if own not in kernel.parameters), None):
        raise InputError(
            f"source.arguments: {name} has no {extra!r}. {choices(extra, kernel.parameters)}", (*_KEY, extra)
        )
    missing = [own for own in kernel.parameters if own not in settings.arguments]
    if missing or not settings.blocks:
        example = "".join(f"\n      {own}: ..." for own in kernel.parameters)
        raise InputError(
            f"{settings.file.name} has no main, so a scenario must give {name} its "
            f"{'argument ' + missing[0] if missing else 'blocks'}. An argument is a number, a .npy file, or "
            "{shape: [8, 2048], dtype: float16}, with `output: true` if the kernel fills it:\n"
            f"  source:\n    file: {settings.file.name}\n    blocks: 8\n    arguments:{example}",
            ("source",),
        )
    return kernel


def main_for(settings: SourceSettings, kernel: Kernel) -> str:
    arguments = ", ".join(f"perfmodel::Argument{{{place}}}" for place in range(len(kernel.parameters)))
    blocks = 'perfmodel::ask(perfmodel::Site(), "scenario\'s blocks")[0]'
    launch = f"{settings.entry or kernel.name}<<<{blocks}>>>({arguments});"
    return f'#include "perfmodel/arguments.h"\nint main() {{ {launch} }}\n'


class Arguments:
    def __init__(self, settings: SourceSettings, kernel: Kernel, seed: int) -> None:
        self.settings, self.names, self.data = settings, kernel.parameters, Data(seed=seed)
        self.tensors: dict[str, Tensor] = {}
        self.addresses: dict[str, int] = {}
        self.expected: dict[str, Array] = {}

    def upload(self, memory: DeviceMemory) -> None:
        self._memory = memory
        for name, given in self.settings.arguments.items():
            if isinstance(given, TensorArgument):
                self._upload(name, given)

    def words(self, place: int, form: str, nbytes: int) -> Sequence[int]:
        """The bits of a parameter. `form` is `pointer`, a number's type, or nothing for a struct."""
        name = self.names[place]
        given, wanted = (
            self.settings.arguments[name],
            "a tensor, or null" if form == "pointer" else f"a number of {form}",
        )
        if form == "pointer" and (given is None or name in self.addresses):
            return [self.addresses.get(name, 0)]
        if form not in ("pointer", "") and isinstance(given, int | float):
            scalar = Tensor(name, (1,), dtype(form), "input")
            raw = _held(np.array([given]), scalar, typed=False).tobytes()
        elif not form and name in self.tensors and self.tensors[name].nbytes == nbytes <= MAX_STRUCT:
            raw = self._memory.gm[self.tensors[name].allocation][:nbytes].tobytes()
        else:
            wanted = wanted if form else f"a struct of {nbytes:,} B, such as {{values: [...], dtype: uint32}}"
            raise InputError(f"source.arguments.{name}: the kernel takes {wanted}", (*_KEY, name))
        return np.frombuffer(raw.ljust(8 * ceil_div(len(raw), 8), b"\0"), np.uint64).tolist()  # type: ignore[no-any-return]

    def collect(self, launch: SourceLaunch) -> None:
        """Gives the launch its tensors in the scenario's shapes, and its verdict."""
        for name, tensor in self.tensors.items():
            if name in launch.tensors:
                launch.tensors[name] = replace(tensor, role=launch.tensors[name].role)
            if name in launch.outputs or name in self.expected or not tensor.given:
                launch.outputs[name] = tensor.read(self._memory.gm[tensor.allocation]).copy()
        for name, values in self.expected.items():
            given = self.settings.arguments[name]
            assert isinstance(given, TensorArgument)
            judge(launch, self.tensors[name], launch.outputs[name], values, given.rtol, given.atol)

    def _upload(self, name: str, given: TensorArgument) -> None:
        key = (*_KEY, name)
        values = _array(given.values, key)
        expected = _array(given.expected, key)
        model = expected if values is None else values
        typed = not isinstance(given.expected if values is None else given.values, list)
        if not (type_ := given.dtype or (dtype(model.dtype.name) if isinstance(model, np.ndarray) and typed else None)):
            raise InputError(f"source.arguments.{name} needs its dtype", key)
        own = () if model is None else (8 * len(model) // type_.bits,) if isinstance(model, bytes) else model.shape
        if not (shape := given.shape or own) or not prod(shape):
            raise InputError(f"source.arguments.{name} needs its shape, or values", key)
        filled = values is None and (given.output or expected is not None)
        tensor = Tensor(name, tuple(shape), type_, "output" if filled else "input")
        block = self._memory.allocate(tensor.nbytes, name)
        tensor = self.tensors[name] = replace(tensor, allocation=block.allocation)
        self.addresses[name], block.written = block.start, tensor.given
        if tensor.given:
            held = self.data.random(tensor) if values is None else _fitted(values, tensor, key)
            if isinstance(values, np.ndarray):
                held = _held(held, tensor, typed)
            self._memory.gm[block.allocation][: tensor.nbytes] = tensor.stored(held)
        if expected is not None:
            wanted = _fitted(expected, tensor, key)
            self.expected[name] = wanted if type_.is_integer or wanted.dtype != type_.numpy else type_.decode(wanted)


def judge(launch: SourceLaunch, tensor: Tensor, got: Array, wanted: Array, rtol: float, atol: float) -> None:
    """Adds one comparison to the launch's verdict. The first that fails stands for all."""
    reference = Reference(lambda: wanted, {tensor.name: tensor}, (), rtol, atol, launch.warn)
    with np.errstate(all="ignore"):
        figures = reference({}, {tensor.name: got})
    if launch.verdict is None or launch.verdict["passed"]:
        launch.verdict = figures


def _held(values: Array, tensor: Tensor, typed: bool) -> Array:
    """A whole number that is written in a scenario has no type, and may stand for a float."""
    if not typed and not tensor.dtype.is_integer:
        values = values.astype(np.float64)
    return held_as(values, tensor, f"source.arguments.{tensor.name}", (*_KEY, tensor.name))


def _array(given: Path | Array | list[Any] | None, key: KeyPath) -> Array | bytes | None:
    """A file that is no .npy has no header."""
    if not isinstance(given, Path):
        return None if given is None else np.asarray(given)
    return read_npy(given, key) if given.suffix.lower() == ".npy" else read_file(given, key)


def read_file(path: Path, key: KeyPath) -> bytes:
    if not path.is_file():
        raise InputError(f"{'.'.join(map(str, key))}: there is no file {path}", key)
    return path.read_bytes()


def _fitted(values: Array | bytes, tensor: Tensor, key: KeyPath) -> Array:
    whole = f"{tensor.name} is {list(tensor.shape)} of {tensor.dtype}"
    if isinstance(values, bytes):
        if len(values) != tensor.nbytes:
            raise InputError(f"{whole}, which takes {tensor.nbytes:,} B, but its file has {len(values):,}", key)
        return tensor.from_bytes(values)
    if values.shape not in (tensor.shape, (prod(tensor.shape),)):
        raise InputError(f"{whole}, but its values are {list(values.shape)}", key)
    return values.reshape(tensor.shape)
