"""Scenario files, and the cases that their variants and overrides make."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from numpy.typing import ArrayLike
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from perfmodel import kernels
from perfmodel.ascendc.settings import SUFFIXES, SourceSettings
from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.base.resources import shipped
from perfmodel.base.schema import Label, Schema, Size, validate
from perfmodel.base.text import well_formed
from perfmodel.base.yaml_file import Document, read_yaml
from perfmodel.chip import DEFAULT_CHIP, Chip, load_chip
from perfmodel.lang import Data, Kernel, Launch, Params
from perfmodel.lang.data import InMemory
from perfmodel.lang.inputs import misfit
from perfmodel.lang.launch import Setting
from perfmodel.study.changes import Changes as Changes  # these three are released under this module too
from perfmodel.study.changes import PathError as PathError
from perfmodel.study.changes import parse_overrides as parse_overrides
from perfmodel.study.changes import remark_on_replaced, steps_of, with_changes
from perfmodel.study.imports import late_imports
from perfmodel.study.kernel_files import find_kernel, refuse_plain, reload_kernels

if TYPE_CHECKING:
    from perfmodel.ascendc.program import Execution

FORMAT_VERSION = 1
MAX_VARIANTS = 1000
MAX_LAUNCHES = 1000

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | Kernel
Inputs = Mapping[str, ArrayLike]


def _names_as_text(given: Any) -> Any:
    """YAML reads the name `128` as a number, and an empty entry as null."""
    if not isinstance(given, Mapping):
        return given
    return {well_formed(str(name)): {} if value is None else value for name, value in given.items()}


def _each_path_once(changes: dict[str, Any]) -> dict[str, Any]:
    seen = set()
    for path in changes:
        steps = tuple(steps_of(path.lower()))
        if steps in seen:
            raise InputError("given twice", (path,))
        if steps[0] in ("variants", "sweep", "search", "version"):
            raise InputError("has no effect in a variant", (path,))
        seen.add(steps)
    return changes


def _name_or_keys(given: Any) -> Any:
    if not isinstance(given, str | Mapping):
        raise ValueError(f"expected a name, a file, or keys and values, got {given!r:.60}")
    return given


def _one_or_more(given: Any) -> Any:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _file_or_keys(given: Any) -> Any:
    return {"file": given} if isinstance(given, str | os.PathLike) else given


def _name_or_object(given: Any, as_text: ValidatorFunctionWrapHandler) -> Any:
    refuse_plain(given)
    return given if isinstance(given, Kernel) else as_text(given)


KernelName = Annotated[str, WrapValidator(_name_or_object)]
"""In Python it may be the Kernel itself."""
Variant = Annotated[dict[str, Any], AfterValidator(_each_path_once)]
NamedChanges = Annotated[dict[str, Variant], BeforeValidator(_names_as_text), Field(max_length=MAX_VARIANTS)]


class ListedLaunch(Schema):
    name: Label = ""
    """By default the kernel's."""
    kernel: KernelName
    params: dict[Any, Any] = Field(default_factory=dict)
    data: Data | None = None
    """By default the scenario's seed."""
    tensors: dict[str, Label] = Field(default_factory=dict)
    """For any of the kernel's tensors, a name on the device. Launches that give the same name share its bytes."""


class ScenarioFile(Schema):
    """What to simulate. A dotted path names the same value in `variants`, `sweep` and `--set`."""

    version: Size = FORMAT_VERSION
    """Of this format."""
    description: Label = ""
    kernel: KernelName = ""
    """A built-in, or FILE.py:FUNCTION relative to the scenario. The file is run."""
    source: Annotated[SourceSettings | None, BeforeValidator(_file_or_keys)] = None
    """In place of `kernel` and `params`: an Ascend C program, which is built and run."""
    chip: Annotated[str | dict[Any, Any], BeforeValidator(_name_or_keys)] = DEFAULT_CHIP
    """A built-in, a file, or a `base` and the values that differ."""
    params: dict[Any, Any] = Field(default_factory=dict)
    """The kernel's; `perfmodel kernels NAME` lists them."""
    launches: Annotated[list[ListedLaunch], Field(max_length=MAX_LAUNCHES)] = Field(default_factory=list)
    """In place of `kernel` and `params`: several, in a row on one device."""
    l2_start: Literal["cold", "warm"] = "cold"
    """Empty, or as the same launches left it."""
    l2_holds: Annotated[tuple[str, ...], BeforeValidator(_one_or_more)] = ()
    """The kernel's tensors that are in L2 all the same, as if the kernel before it had just written them."""
    data: Data = Field(default_factory=Data)
    variants: NamedChanges = Field(default_factory=dict)
    """Named sets of changes, which `run` compares with the scenario itself."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """For `sweep`: the values of each dotted path, or named shapes under any other key."""
    search: dict[str, Any] = Field(default_factory=dict)
    """For `tune`: the same. By default it searches what the kernel declares."""

    @model_validator(mode="before")
    @classmethod
    def _newer_or_empty(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {k: value for k, value in given.items() if value is not None or str(k).lower() not in cls.model_fields}
        for version in (value for key, value in given.items() if str(key).lower() == "version"):
            if str(version).removesuffix(".0") != str(FORMAT_VERSION):
                message = f"this release reads format {FORMAT_VERSION}, not {version!s:.40}; upgrade it"
                raise InputError(message, ("version",))
        return given

    @model_validator(mode="after")
    def _kernel_or_launches(self) -> Self:
        if self.source:
            beside: dict[str, object] = {"kernel": self.kernel, "params": self.params, "launches": self.launches}
            beside["data"] = self.data.model_fields_set - {"seed"}
            if key := next((key for key in beside if beside[key]), None):
                raise InputError("beside `source` it has no effect: the program has its own", (key,))
        elif not self.launches and "kernel" not in self.model_fields_set:
            raise InputError("missing; give it, a `source`, or a list of `launches`", ("kernel",))
        if self.l2_holds and (self.source or self.launches):
            raise InputError("is for one `kernel`; launches in a row leave their own tensors in L2", ("l2_holds",))
        files = self.data.model_fields_set - {"seed"}
        given = {"kernel": self.kernel, "params": self.params, "data": files}
        if self.launches and (key := next((key for key in given if given[key]), None)):
            raise InputError("beside `launches` it belongs to no launch; put it under one of them", (key,))
        return self


@dataclass(frozen=True)
class Case:
    """All that one simulation needs."""

    name: str
    kernel_name: str
    kernel: Kernel | None
    """None for a `source`, whose settings are then the `params`."""
    params: Params
    chip: Chip
    l2_start: Literal["cold", "warm"]
    data: Data
    given: Mapping[Any, Any] = field(default_factory=dict)
    """The plain values that `params` was made from."""
    tensors: Mapping[str, str] = field(default_factory=dict)
    after: tuple[str, ...] = ()
    """The names of the launches before it."""
    key: KeyPath = ()
    """Its place among the scenario's `launches`."""
    l2_holds: tuple[str, ...] = ()
    is_object: bool = False
    """The kernel is the user's, and was given itself, so its name does not find it."""

    def record(self, admit: Callable[[Launch], None] | None = None, setting: Setting | None = None) -> Launch:
        """Of a program, the launch that its settings choose. It has data only if it needs them."""
        if not self.kernel:
            return self.execute(with_data=False).chosen()
        with late_imports(self.kernel):
            launch = self.kernel.record(self.chip, self.params, admit, setting or Setting(self.data))
        if name := next((name for name in self.l2_holds if name not in launch.tensors), None):
            raise InputError(
                f"l2_holds: the kernel has no tensor {name!r}. {choices(name, launch.tensors)}", ("l2_holds",)
            )
        if self.data.inputs and (error := misfit(launch.tensors, self.data)):
            launch.warn(f"this time is not for the given arrays: {error}")
        return launch

    def execute(self, with_data: bool) -> "Execution":
        from perfmodel.ascendc.program import execute  # slow to import, and most scenarios have no source

        assert isinstance(self.params, SourceSettings)
        return execute(self.params, self.chip, self.data.seed, with_data)

    def located(self) -> AbstractContextManager[None]:
        return _under(self.key)


@contextmanager
def _under(key: KeyPath) -> Iterator[None]:
    """Says which of the `launches` an error is about."""
    try:
        yield
    except InputError as error:
        if not key:
            raise
        raise InputError(f"{'.'.join(map(str, key))}: {error}", (*key, *error.key)) from None


@dataclass(frozen=True)
class Scenario:
    name: str
    folder: Path
    """What its paths are relative to."""
    document: Document
    overrides: Changes
    _chips: dict[str, Chip] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def load(cls, source: ScenarioSource, overrides: Changes | None = None, inputs: Inputs | None = None) -> "Scenario":
        """From a path, a program's path, a built-in's name, a mapping or a kernel. Raises InputError if malformed."""
        refuse_plain(source)
        require_by_name(overrides, "overrides", "values by dotted path, such as {'params.m': 512}")
        require_by_name(inputs, "inputs", "arrays by name, such as {'x': x}")
        if isinstance(source, Kernel):
            scenario = cls(well_formed(source.name), Path.cwd(), Document({"kernel": source}), overrides or {})
        elif isinstance(source, Mapping):
            scenario = cls("scenario", Path.cwd(), Document(source), overrides or {})
        elif not isinstance(source, str | os.PathLike):
            raise InputError(f"a scenario is a path, a built-in's name, a mapping or a kernel, not {source!r:.40}")
        elif (name := os.fspath(source).lower()) in _bare_kernels() and not os.path.isfile(source):
            scenario = cls(name, Path.cwd(), Document({"kernel": name}), overrides or {})
        else:
            path = _find(os.fspath(source))
            lone = path.suffix.lower() in SUFFIXES
            document = Document({"source": {"file": path.absolute()}}) if lone else read_yaml(path)
            folder = Path.cwd() if lone else path.resolve().parent
            scenario = cls(well_formed(path.stem), folder, document, overrides or {})
        if inputs:
            scenario = replace(scenario, overrides={**scenario.overrides, **scenario._arrays(inputs)})
        scenario.settings()
        remark_on_replaced(scenario.overrides)
        reload_kernels()
        return scenario

    def _arrays(self, inputs: Inputs) -> Changes:
        """A program's are its kernel's arguments, and keep whatever else the scenario says of each."""
        if not self.settings().source:
            return {f"data.inputs.{name}": InMemory.of(name, given) for name, given in inputs.items()}
        stated = with_changes(self.document.value, self.overrides)
        for step in ("source", "arguments"):
            own = next((value for key, value in stated.items() if str(key).lower() == step), None)
            stated = own if isinstance(own, Mapping) else {}
        return {
            f"source.arguments.{name}{'.values' * isinstance(stated.get(name), Mapping)}": given
            for name, given in inputs.items()
        }

    def settings(self, changes: Changes | None = None) -> ScenarioFile:
        """The file's entries, with the overrides and then the changes."""
        if changes is None:
            with self.located():
                return self.settings({})
        values = self.document.value
        if not isinstance(values, Mapping):
            shown = "an empty file" if values is None else f"{values!r:.40}"
            raise InputError(f"a scenario is keys and values, such as `kernel: svd_quant`, not {shown}")
        return validate(ScenarioFile, with_changes(with_changes(values, self.overrides), changes))

    def case(self, name: str, changes: Changes) -> Case:
        """For the commands that take one kernel. Call it inside `located`, for errors that name the line."""
        first, *others = self.cases(name, changes)
        if others or first.key:
            raise InputError("only `run` takes a list of `launches`; give this command one `kernel`", ("launches",))
        return first

    def cases(self, name: str, changes: Changes) -> list[Case]:
        """The kernel, or each of the `launches`."""
        settings = self.settings({**changes, "variants": {}})  # which need not be checked again for each
        if settings.source:
            source = settings.source.under(self.folder)
            return [Case(name, str(source.file), None, source, self._chip(settings), settings.l2_start, settings.data)]
        if not settings.launches:
            return [self._case(name, settings, settings.kernel, settings.params, settings.data)]
        cases: list[Case] = []
        names = launch_names()
        for number, each in enumerate(settings.launches):
            own = names(each.name or str(each.kernel).rpartition(":")[2])
            with _under(key := ("launches", number)):
                case = self._case(
                    f"{name}: {own}" if changes else own, settings, each.kernel, each.params, each.data or settings.data
                )
            cases.append(replace(case, tensors=each.tensors, after=tuple(other.name for other in cases), key=key))
        return cases

    def _case(self, name: str, settings: ScenarioFile, named: str | Kernel, stated: dict[Any, Any], data: Data) -> Case:
        kernel_name, kernel = find_kernel(named, self.folder)
        data, keys = data.under(self.folder), {str(key).lower() for key in stated}
        given = {k: value for k, value in kernel.params.implied_by(data).items() if k not in keys} | stated
        params = validate(kernel.params, given, ("params",))
        case = Case(name, kernel_name, kernel, params, self._chip(settings), settings.l2_start, data, given)
        return replace(case, l2_holds=settings.l2_holds, is_object=kernel is named and kernel_name not in kernels.NAMES)

    def _chip(self, settings: ScenarioFile) -> Chip:
        if (spec := repr(settings.chip)) not in self._chips:
            self._chips[spec] = load_chip(settings.chip, self.folder)
        return self._chips[spec]

    @contextmanager
    def located(self, entry: KeyPath = ()) -> Iterator[None]:
        """Starts the message of an InputError with where its cause was written. `entry` holds the changes."""
        try:
            yield
        except InputError as error:
            key = ".".join(map(str, error.key)).lower()
            where = self.document.where((*entry, *error.key) if entry else error.key)
            if entry:
                where = f"{where}: in {'.'.join(map(str, entry))}".removeprefix(": ")
            for path, value in () if entry else self.overrides.items():
                if f"{key}.".startswith(f"{path.lower()}.") or (key != "params" and path.lower().startswith(f"{key}.")):
                    where = f"inputs[{path.split('.', 2)[2]!r}]" if isinstance(value, InMemory) else f"--set {path}"
            raise InputError(f"{where}: {error}" if where else str(error), error.key) from None


def require_by_name(given: object, name: str, expected: str) -> None:
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(key, str) for key in given)):
        raise InputError(f"{name} are {expected}, not {given!r:.40}")


def launch_names() -> Callable[[str], str]:
    """Gives a function that numbers a name from its second use on."""
    uses: Counter[str] = Counter()

    def numbered(name: str) -> str:
        uses[name] += 1
        return f"{name} {uses[name]}" if uses[name] > 1 else name

    return numbered


def scenario_names() -> list[str]:
    return sorted(path.stem for path in shipped("scenarios").glob("*.yaml"))


def _bare_kernels() -> list[str]:
    """The built-in kernels that have no scenario of their name. Each stands for one with its defaults."""
    return sorted(set(kernels.NAMES) - set(scenario_names()))


def _find(source: str) -> Path:
    path = Path(source)
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{source} is a folder" if os.path.isdir(path) else f"there is no file {source}")
    name = source.lower().replace("\\", "/").removeprefix("scenarios/").removesuffix(".yaml")
    if name in scenario_names():
        return shipped("scenarios") / f"{name}.yaml"
    names = sorted([*scenario_names(), *_bare_kernels()])
    raise InputError(f"{source} is neither a file nor a built-in scenario. {choices(path.stem, names)}")
