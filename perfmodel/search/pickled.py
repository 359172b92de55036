"""How a kernel that is given as an object, and so may have no file, reaches a worker."""

import hashlib
import inspect
import io
import linecache
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import cloudpickle

from perfmodel.base.errors import InputError
from perfmodel.base.notebook import file_name
from perfmodel.lang import Kernel
from perfmodel.lang.authors import cause, defined_at, is_library

_CACHED = type(lru_cache(int))


@dataclass(frozen=True)
class PickledKernel:
    """With the user's own functions, classes and values that it reaches, as they were when the search began."""

    content: bytes = field(repr=False)
    digest: str
    original: Kernel | None = None
    """It stays in its process, where unpickling would give the user's classes frozen copies of their methods."""

    @classmethod
    def of(cls, kernel: Kernel) -> "PickledKernel":
        file = io.BytesIO()
        try:
            with ExitStack() as registered:
                pickler = _Pickler(file, registered)
                pickler.dump((kernel, _annotations(kernel)))
            pickle.dump(pickler.cells, file)
        except Exception as error:  # any object may refuse in its own way
            raise InputError(
                f"{defined_at(kernel.function)}: {kernel.name} uses a value that cannot be sent to a worker "
                f"({cause(error)}). Make that value inside the kernel, or give the kernel as FILE.py:FUNCTION",
                ("kernel",),
            ) from None
        return cls(file.getvalue(), hashlib.sha256(file.getvalue()).hexdigest(), kernel)

    def __reduce__(self) -> tuple[Any, ...]:
        return PickledKernel, (self.content, self.digest)

    @property
    def kernel(self) -> Kernel:
        return self.original or _unpickled(self.content)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The user's modules go by value: a worker may lack them, or find them edited, and the digest must cover them."""

    def __init__(self, file: io.BytesIO, registered: ExitStack) -> None:
        super().__init__(file)
        self.registered = registered
        self.cells: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kernel):  # its model of the parameters is quickly made again, and never pickles alike
            own = {name: each for name, each in vars(value).items() if not name.startswith("_")}
            return object.__new__, (type(value),), own
        if isinstance(value, CodeType):  # cloudpickle leaves out the file's name, which errors cite
            if (name := file_name(value.co_filename)) != value.co_filename:
                self.cells[name] = linecache.getlines(value.co_filename)
            return _code, (name, *self.dispatch_table[CodeType](value.replace(co_filename=name)))
        if isinstance(value, FunctionType | type | ModuleType | _CACHED):
            is_users = self._by_value(value if isinstance(value, ModuleType) else sys.modules.get(value.__module__))
            if is_users and isinstance(value, _CACHED):  # which would go by its name
                return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def _by_value(self, module: ModuleType | None) -> bool:
        if module is None or module.__name__ == "__main__" or module.__name__ not in sys.modules:
            return True  # as cloudpickle has it
        file = Path(getattr(module, "__file__", None) or "")
        if file.suffix != ".py" or is_library(file):
            return False
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return True


def _annotations(kernel: Kernel) -> dict[str, Any]:
    """Those that are text name globals which the code does not, so these would be left behind."""
    function, found = inspect.unwrap(kernel.function), {}
    for name, hint in inspect.get_annotations(function).items():
        with suppress(NameError):  # a name that only type checkers see
            found[name] = eval(hint, function.__globals__) if isinstance(hint, str) else hint
    return found


def _code(file: str, make: Callable[..., CodeType], parts: tuple[object, ...]) -> CodeType:
    return make(*parts).replace(co_filename=file)


def _cached(function: FunctionType, options: dict[str, Any]) -> object:
    return lru_cache(**options)(function)


@lru_cache(maxsize=1)  # no more, since loading another version of a class changes the one that was loaded before
def _unpickled(content: bytes) -> Kernel:
    file = io.BytesIO(content)
    kernel, annotations = pickle.load(file)
    inspect.unwrap(kernel.function).__annotations__.update(annotations)
    for name, lines in pickle.load(file).items():  # for the messages that quote a line
        linecache.cache[name] = (len(lines), None, lines, name)
    return cast(Kernel, kernel)
