"""Gathers a launch's input arrays: from the scenario's files, from the kernel's own function, or at random."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from perfmodel.base.errors import InputError, KernelFault, choices
from perfmodel.lang import authors
from perfmodel.lang.checks import Arrays, array_for
from perfmodel.lang.data import Data
from perfmodel.lang.losses import losses
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import Array, e8m0
from perfmodel.program.tensors import Tensor

UNQUANTISED = "{}_unquantised"


class Inputs:
    """It calls the kernel's function once, so the values that steer a recording are those of the run."""

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        data: Data,
        make: Callable[[Data], Arrays] | None,
        warn: Callable[[str], None],
    ) -> None:
        self.tensors, self.data, self.make, self.warn = tensors, data, make, warn
        where = authors.defined_at(make)
        self.made = authors.call(where, partial(make, data)) if make else {}
        if not isinstance(self.made, Mapping):
            raise KernelFault(f"{where}: the function must return a dict of arrays by name, not {self.made!r:.40}")
        wanted = {name: each for name, each in tensors.items() if each.given and not self._quantised_by_kernel(name)}
        self.quantised = _quantised(wanted, data, warn)

    def _quantised_by_kernel(self, name: str) -> bool:
        """Its codes then take the place of any file."""
        return name in self.made and UNQUANTISED.format(name) in self.made

    def of(self, tensor: Tensor) -> Array:
        name, data = tensor.name, self.data
        if name in self.quantised:
            return self.quantised[name]
        held, source = (None, None) if self._quantised_by_kernel(name) else (data.given(tensor), data.saved(tensor))
        if held is None and name in self.made:
            held = source = array_for(tensor, self.made[name], self.make)
            if source.dtype != tensor.dtype.numpy:
                held = tensor.dtype.encode(source)
        if held is not None and source is not None and source.dtype != tensor.dtype.numpy:
            elements = mx.element_type(tensor.dtype)
            for text in losses(f"the input {name}", elements, source, elements.decode(held)):
                self.warn(text)
        return data.random(tensor) if held is None else held


def require_known(tensors: Mapping[str, Tensor], data: Data) -> None:
    wanted = [name for name, tensor in tensors.items() if tensor.given]
    if name := next((name for name in data.inputs if name not in wanted), None):
        raise InputError(f"the kernel has no input {name!r}. {choices(name, wanted)}", ("data", "inputs", name))


def misfit(tensors: Mapping[str, Tensor], data: Data) -> InputError | None:
    """Of an array in hand, in its name or its shape. A launch without data would not notice."""
    arrays = {name: given for name, given in data.inputs.items() if not isinstance(given, Path)}
    try:
        require_known(tensors, data.model_copy(update={"inputs": arrays}))
        for name in arrays:
            data.saved(tensors[name])
    except InputError as error:
        return error
    return None


def _quantised(wanted: Mapping[str, Tensor], data: Data, warn: Callable[[str], None]) -> dict[str, Array]:
    """Real numbers for an MX input, with no file for its NAME_scale, give both its codes and its scales."""
    arrays = {}
    for name, tensor in wanted.items():
        if not tensor.dtype.mx or (values := data.saved(tensor)) is None:
            continue
        scale = wanted.get(f"{name}_scale")
        if not scale or scale.dtype is not e8m0 or scale.name in data.inputs:
            continue
        (rows, columns), matrix = tensor.matrix, values.reshape(tensor.matrix)
        along_rows = scale.matrix == (rows, mx.scale_count(columns))
        straddles = len(tensor.shape) > 2 and tensor.shape[-2] % mx.PAIR  # a group would span two matrices
        down_columns = scale.matrix == (mx.scale_count(rows), columns) and not straddles
        if values.dtype.kind != "f" or not (along_rows or down_columns):
            warn(f"the input {name} is given without {scale.name}, so its scales are generated")
            continue
        matrix = matrix if along_rows else matrix.T
        codes, scales = mx.quantise(matrix, tensor.dtype)
        for text in losses(f"the input {name}", tensor.dtype, matrix, mx.dequantise(codes, scales, tensor.dtype)):
            warn(text)
        for own, array in ((tensor, codes), (scale, scales)):
            arrays[own.name] = (array if along_rows else array.T).reshape(own.shape)
    return arrays
