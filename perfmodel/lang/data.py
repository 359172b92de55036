"""Where a run's input tensors come from: a seed, a folder of upstream's .bin files, .npy files, or arrays."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from perfmodel.base.errors import InputError, KeyPath
from perfmodel.base.schema import Count, Schema
from perfmodel.base.text import well_formed
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import Array, e8m0
from perfmodel.program.tensors import Tensor

LayerPart = Literal["activations", "weight", "bias"]


@dataclass(frozen=True, repr=False)
class InMemory:
    """An array that a program gives in place of a file."""

    values: Array = field(compare=False)
    identity: bytes = field(default_factory=lambda: os.urandom(16))
    """It outlasts pickling, so that a worker knows the jobs that have the same array."""

    @classmethod
    def of(cls, name: str, given: Any) -> "InMemory":
        try:
            values = np.asarray(given)
            real = values.dtype.kind != "b" and np.can_cast(values.dtype, np.float64, "same_kind")
        except (TypeError, ValueError):
            real = False
        if not real:
            raise InputError(f"the input {name} must be an array of real numbers, not {given!r:.40}")
        # float32 holds every value of ml_dtypes' formats, which NumPy does not count as floats.
        ours = values.dtype.type.__module__ == "numpy"
        return cls(values.astype(values.dtype.newbyteorder("=") if ours else np.float32, copy=False))

    def __repr__(self) -> str:
        return "the given array"


def _file_or_array(given: Any, as_path: ValidatorFunctionWrapHandler) -> Any:
    return given if isinstance(given, InMemory) else as_path(given)


Source = Annotated[Path, WrapValidator(_file_or_array), PlainSerializer(str, when_used="json")]


class Data(Schema):
    seed: Annotated[Count, Field(description="For all that is generated.")] = 0
    dir: Path | None = None
    """A folder with input/NAME.bin for each input, and upstream's golden files if there are any."""
    inputs: dict[str, Source] = Field(default_factory=dict)
    """A .npy file for any input tensor, by name."""
    activations: Path | None = None
    """A layer's input [..., k], as .npy."""
    weight: Path | None = None
    """A layer's unquantised weight, as .npy."""
    weight_layout: Literal["kn", "nk"] = "kn"
    """`nk` is how PyTorch stores a Linear."""
    bias: Path | None = None
    """A layer's bias [n], as .npy."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dir and (self.inputs or self.layer_parts):
            raise ValueError("give either `dir` or .npy files, not both")
        if self.inputs and self.layer_parts:
            raise ValueError(f"give either `inputs` or `{self.layer_parts[0]}`, not both")
        if self.weight_layout != "kn" and not self.weight:
            raise ValueError("`weight_layout` has no effect without `weight`")
        return self

    @property
    def layer_parts(self) -> list[str]:
        return [name for name in get_args(LayerPart) if getattr(self, name)]

    def under(self, folder: Path) -> "Data":
        """With its paths made absolute from `folder`."""

        def absolute(path: Any) -> Any:
            if isinstance(path, InMemory):
                return path
            whole = str(folder / os.path.expanduser(path))
            if "\0" in whole or whole != well_formed(whole):
                raise InputError(f"data: {whole!a} is not a path that result.json can hold", ("data",))
            return Path(os.path.realpath(whole))

        paths = {name: absolute(getattr(self, name)) for name in ("dir", *self.layer_parts) if getattr(self, name)}
        if self.dir and not os.path.isdir(paths["dir"]):
            raise InputError(f"data.dir: there is no folder {paths['dir']}", ("data", "dir"))
        return self.model_copy(update=paths | {"inputs": {k: absolute(v) for k, v in self.inputs.items()}})

    def rng(self, name: str) -> np.random.Generator:
        """Each name has its own stream, so one tensor's size does not change another's values."""
        return np.random.default_rng([self.seed, *name.encode()])

    def given(self, tensor: Tensor) -> Array | None:
        """The tensor's values from `dir` or `inputs`, if they are to come from there."""
        if self.dir:
            return self.binary(f"input/{tensor.name}.bin", tensor)
        if (values := self.saved(tensor)) is None:
            return None
        return held_as(values, tensor, self.inputs[tensor.name], ("data", "inputs", tensor.name))

    def saved(self, tensor: Tensor) -> Array | None:
        """The tensor's file under `inputs`, in the type that it was saved in."""
        if tensor.name not in self.inputs:
            return None
        path, key = self.inputs[tensor.name], ("data", "inputs", tensor.name)
        values = self._input(tensor.name)
        if values.shape != tensor.shape:
            raise InputError(f"{path} is {list(values.shape)}, but {tensor.name} is {list(tensor.shape)}", key)
        return values

    def sizes(self, name: str, *axes: str) -> dict[str, int]:
        """The sizes of an input by the names of its axes, if `inputs` gives it with that many."""
        shape = self._input(name).shape if name in self.inputs else ()
        return dict(zip(axes, shape, strict=True)) if len(shape) == len(axes) and all(shape) else {}

    def _input(self, name: str) -> Array:
        source: Any = self.inputs[name]
        return source.values if isinstance(source, InMemory) else read_npy(source, ("data", "inputs", name))

    def has(self, file: str) -> bool:
        return self.dir is not None and os.path.isfile(self.dir / file)

    def binary(self, file: str, tensor: Tensor) -> Array:
        """A headerless file under `dir`, in the tensor's type and layout."""
        assert self.dir is not None
        path = self.dir / file
        try:
            size = path.stat().st_size
            if size != tensor.nbytes:
                raise InputError(
                    f"{path} has {size:,} B, but {tensor.name}, {list(tensor.shape)} of {tensor.dtype}, "
                    f"takes {tensor.nbytes:,} B; check the sizes and types in params",
                    ("data", "dir"),
                )
            return tensor.from_bytes(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}", ("data", "dir")) from None

    def layer_shape(self, part: LayerPart) -> tuple[int, ...] | None:
        """[m, k], [k, n] or [n], if the part is given."""
        return self._layer(part).shape if getattr(self, part) else None

    def layer(self, part: LayerPart, shape: tuple[int, ...]) -> Array | None:
        """The part's values, if it is given."""
        if not getattr(self, part):
            return None
        values, path = self._layer(part), getattr(self, part)
        if values.shape != shape:
            turned = part == "weight" and values.shape == shape[::-1]
            hint = f"; set weight_layout: {'nk' if self.weight_layout == 'kn' else 'kn'}" if turned else ""
            raise InputError(f"{path} is read as {list(values.shape)}, not {list(shape)}{hint}", ("data", part))
        if not np.isfinite(values).all():
            raise InputError(f"{path} holds inf or NaN", ("data", part))
        return np.array(values)

    def _layer(self, part: LayerPart) -> Array:
        path = getattr(self, part)
        values = read_npy(path, ("data", part))
        fits = {"activations": values.ndim >= 1, "weight": values.ndim == 2, "bias": values.ndim == 1}[part]
        if not fits or not values.size:
            raise InputError(f"{path} is {list(values.shape)}, which is no layer's {part}", ("data", part))
        if part == "activations":
            return values.reshape(-1, values.shape[-1])
        return values.T if part == "weight" and self.weight_layout == "nk" else values

    def random(self, tensor: Tensor) -> Array:
        """Normal values, small integers, or scales near 1."""
        rng, type_ = self.rng(tensor.name), tensor.dtype
        if type_ is e8m0:
            return rng.integers(mx.BIAS - 3, mx.BIAS + 4, tensor.shape, np.uint8)
        if type_.is_integer:
            bound = 2 ** (min(type_.bits, 12) - 1)
            low = 0 if type_.numpy.kind == "u" else -bound
            return rng.integers(low, low + 2 * bound, tensor.shape, type_.numpy)
        return type_.encode(rng.standard_normal(tensor.shape, np.float32))


def held_as(values: Array, tensor: Tensor, origin: object, key: KeyPath) -> Array:
    """A user's array in the tensor's type. `origin` says where it came from."""
    type_ = tensor.dtype
    if values.dtype == type_.numpy and (type_.bits != 4 or (type_.table is not None and values.max() < 16)):
        return np.array(values)
    if values.dtype.kind in "iu" and not type_.is_integer:  # they could be numbers or bit patterns
        raise InputError(f"{origin} holds {values.dtype}, but {tensor.name} is {type_}; save it as floats", key)
    with np.errstate(all="ignore"):
        encoded = type_.encode(values)
    if (
        not np.array_equal(encoded, values)
        if type_.is_integer
        else (np.isfinite(values) & ~np.isfinite(type_.decode(encoded))).any()
    ):
        raise InputError(f"{origin} holds values that {tensor.name}'s type, {type_}, cannot", key)
    return encoded


def read_npy(path: Path, key: KeyPath) -> Array:
    """Mapped, so that its shape costs nothing. It never unpickles."""
    try:
        with warnings.catch_warnings(action="ignore"):
            values: Array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", key) from None
    except Exception as error:  # NumPy's header parser lets several kinds through
        raise InputError(f"{path} is not a .npy file of numbers ({error})", key) from None
    if values.dtype.kind not in "fiu" or values.dtype.itemsize > 8:
        hint = "; .npy cannot name bfloat16, so save it as float32" if values.dtype.kind == "V" else ""
        raise InputError(f"{path} holds {values.dtype}, not real numbers{hint}", key)
    if extra := path.stat().st_size - getattr(values, "offset", 0) - values.nbytes:
        raise InputError(f"{path} has {extra:,} B after its array, {list(values.shape)} of {values.dtype}", key)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))
