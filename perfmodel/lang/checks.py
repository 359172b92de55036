"""How the outputs of a user's kernel are judged: against its reference, or without one."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, to_jsonable_python

from perfmodel.base.errors import KernelFault, choices
from perfmodel.lang import authors
from perfmodel.lang.losses import losses, underflowed
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.program.program import Program
from perfmodel.program.tensors import POISON, Region, Tensor
from perfmodel.program.work import Work

Arrays = Mapping[str, Array]
Figures = dict[str, Any]

_CHUNK = 1 << 20  # keeps the float64 temporaries small


@dataclass(frozen=True)
class Reference:
    """A function of the inputs that it names, and how near the outputs must come to what it returns."""

    function: Callable[..., Any]
    tensors: Mapping[str, Tensor]
    workspaces: Collection[str]
    rtol: float
    atol: float
    warn: Callable[[str], None]

    def __call__(self, inputs: Arrays, outputs: Arrays) -> Figures:
        returned = authors.call("the reference", partial(self.function, **self._arguments(inputs)))
        wrong, worst, first = 0, 0.0, None
        expected = self._by_name(returned, [name for name in outputs if name not in self.workspaces])
        for name, values in expected.items():
            got, wanted = outputs[name].reshape(-1), values.reshape(-1)
            type_ = self.tensors[name].dtype
            if type_.table is not None:  # it saturates, on both sides of the comparison
                for text in losses(f"the output {name}", type_, wanted, type_.decode(type_.encode(wanted))):
                    self.warn(text)
            for text in underflowed(f"the output {name}", type_, wanted):
                self.warn(text)
            for start in range(0, got.size, _CHUNK):
                part = slice(start, start + _CHUNK)
                right, error = self._compare(got[part], wanted[part], self.tensors[name].dtype)
                worst = float(np.maximum(worst, error))
                wrong += right.size - int(np.count_nonzero(right))
                if wrong and not first:
                    at = start + int(right.argmin())
                    value = _numbers(got[at : at + 1], self.tensors[name].dtype)[0]
                    first = f"{_element(self.tensors[name], at)} is {value!s}, not {wanted[at]!s}"
        figures = {"passed": not wrong, "wrong_elements": wrong, "max_abs_error": worst}
        return figures | {"rtol": self.rtol, "atol": self.atol} | ({"first_fault": first} if first else {})

    def _arguments(self, inputs: Arrays) -> dict[str, Array]:
        names = []
        for name, argument in inspect.signature(self.function).parameters.items():
            if argument.kind is argument.VAR_KEYWORD:
                names += list(inputs)
            elif name in inputs and argument.kind is not argument.POSITIONAL_ONLY:
                names.append(name)
            elif argument.default is argument.empty:
                raise self._fault(f"takes {name!r}, which is no input. {choices(name, inputs)}")
        return {
            name: np.array(_numbers(inputs[name], self.tensors[name].dtype)) if name in self.tensors else inputs[name]
            for name in names
        }

    def _by_name(self, returned: Any, names: list[str]) -> dict[str, Array]:
        if not isinstance(returned, Mapping):
            values = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
            if len(values) != len(names):
                raise self._fault(f"must return an array for each output ({', '.join(names)}), not {len(values)}")
            returned = dict(zip(names, values, strict=True))
        for name in returned:
            if name not in names and name not in self.workspaces:
                raise self._fault(f"returns {name!r}, which is no output. {choices(name, names)}")
        if not returned or (missing := [name for name in names if name not in returned]):
            listed = missing[0] if returned else "any output"
            raise self._fault(f"returns nothing for {listed}; declare scratch tensors with launch.workspace")
        return {name: array_for(self.tensors[name], returned[name], self.function) for name in returned}

    def _compare(self, held: Array, wanted: Array, type_: DType) -> tuple[Array, float]:
        got, exact = _numbers(held, type_), wanted.astype(np.float64)
        if type_.is_integer:  # encoding would round and clamp, and so hide an overflow
            same = got == wanted
        else:
            same = (got == _numbers(type_.encode(exact), type_)) | (np.isnan(got) & np.isnan(exact))
        error = np.where(same & ~np.isfinite(got), 0, np.abs(got.astype(np.float64) - exact))
        if self.rtol or self.atol:
            same |= np.isfinite(error) & (error <= self.atol + self.rtol * np.abs(exact))
        return same, float(error.max())

    def _fault(self, rule: str) -> KernelFault:
        return KernelFault(f"{authors.defined_at(self.function)}: the reference {rule}")


def check_written(program: Program, workspaces: Collection[str], _: Arrays, outputs: Arrays) -> Figures:
    """With no reference, every output element must at least be stored, and not from unwritten memory."""
    tensors = [program.tensors[name] for name in outputs if name not in workspaces]
    stored = {tensor.allocation: np.zeros(tensor.nbytes, np.uint8) for tensor in tensors}
    stores = {
        template: [view for work in template.instructions if isinstance(work, Work) for view in work.writes]
        for template in program.uses
    }
    for template, origin in (step for stream in program.streams for step in stream.steps):
        for region in stores[template]:
            if isinstance(region, Region) and region.tensor.allocation in stored:
                ones = np.full((region.rows, region.columns * region.dtype.numpy.itemsize), 0xFF, np.uint8)
                region.footprint(origin).write(stored[region.tensor.allocation], ones.view(region.dtype.numpy))
    wrong, first = 0, None
    for tensor in tensors:
        held, marks = outputs[tensor.name].reshape(-1), tensor.read(stored[tensor.allocation]).reshape(-1)
        right = (marks.view(f"u{marks.itemsize}") != 0) | tensor.initialised
        if not tensor.dtype.is_integer and tensor.dtype.table is None:  # a NaN that no arithmetic makes
            right &= held.view(f"u{held.itemsize}") != int.from_bytes(bytes([POISON] * held.itemsize))
        wrong += right.size - int(np.count_nonzero(right))
        if wrong and not first:
            first = f"{_element(tensor, int(right.argmin()))} is unwritten"
    if not tensors:
        first = "the kernel has no output to check"
    figures = {"passed": not first, "reference": False, "wrong_elements": wrong}
    return figures | ({"first_fault": first} if first else {})


def array_for(tensor: Tensor, given: Any, function: Any) -> Array:
    """What an author's function has returned for a tensor, if it is numbers of the right shape."""
    try:
        array = np.asarray(given)
        real = np.can_cast(array.dtype, np.float64, "same_kind")
    except ValueError:
        real = False
    if not real or array.shape != tensor.shape:
        found = list(array.shape) if real else f"{given!r:.40}"
        raise KernelFault(
            f"{authors.defined_at(function)}: {tensor.name} is {list(tensor.shape)} of {tensor.dtype}, "
            f"but the function gives {found}"
        )
    return array


def figures_of(function: Callable[[Arrays, Arrays], Any], verdict: bool, inputs: Arrays, outputs: Arrays) -> Any:
    """Calls an author's check or measure. What it returns must fit in a result file."""
    where = authors.defined_at(function)
    try:
        inspect.signature(function).bind(inputs, outputs)
    except TypeError:
        raise KernelFault(f"{where}: the function must take the inputs and the outputs") from None
    figures = authors.call(where, partial(function, inputs, outputs))
    if figures is None and not verdict:
        return None
    if verdict and isinstance(figures, bool | np.bool_):
        figures = {"passed": figures}
    if not isinstance(figures, Mapping) or (verdict and not isinstance(figures.get("passed"), bool | np.bool_)):
        needed = " whose `passed` is True or False" if verdict else ""
        raise KernelFault(f"{where}: the function must return a dict{needed}, not {figures!r:.60}")
    try:
        return to_jsonable_python(dict(figures), fallback=lambda value: value.tolist())
    except (AttributeError, ValueError, PydanticSerializationError):
        raise KernelFault(f"{where}: figures are numbers or text, not {figures!r:.60}") from None


def _numbers(held: Array, type_: DType) -> Array:
    """Formats that are held as codes become float32."""
    return held if type_.table is None else type_.decode(held)


def _element(tensor: Tensor, at: int) -> str:
    return f"{tensor.name}{list(map(int, np.unravel_index(at, tensor.shape)))}"
