"""Turns the columns of a measurement table into a kernel's parameters. docs/accuracy.md gives the notation."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, get_args

from perfmodel import kernels
from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import split_sizes, validate
from perfmodel.base.table_file import Line
from perfmodel.base.yaml_file import parse_yaml
from perfmodel.kernels.tiling import Stages
from perfmodel.lang.schedule import Order, Schedule

_TILE = ("l1_tile.m", "l1_tile.n", "l1_tile.k")
_REQUIRED = {
    "matmul": ("m", "n", "k", "dtype", *_TILE),
    "copy": ("dst", "dtype", "rows", "cols", "tile_rows", "tile_cols"),
    "elementwise": ("dtype", "rows", "cols", "inputs", "ops", "tile_elements", "buffers"),
}
KERNELS = tuple(_REQUIRED)

_COUNTS = {
    **dict(zip(("l1_m", "l1_n", "l1_ka"), _TILE, strict=True)),
    **{f"{name}_stages": f"stages.{name}" for name in Stages.model_fields},
}
_ALIKE = "m n k cores b_dtype a_layout b_layout l1_kb l0_k unit_flag scale_factor_k schedule extras"
MATMUL_NOTATION = {"a_dtype": "dtype", "c_dtype": "out_dtype", **_COUNTS} | {name: name for name in _ALIKE.split()}
_PARTS = [*(f"stages.{name}" for name in Stages.model_fields), *(f"schedule.{name}" for name in Schedule.model_fields)]
_EVERYDAY = ("tiling", "library", "bias", "loop")
_LISTS = ("l1_tile", "schedule.block", "schedule.tail")  # in which 128,256 is no number

_HIGH_LEVEL = {"loop": "plain", "separate_signals": True, "keep_whole_strips": True}
_SWITCHES = (
    "preload_next_tile",
    "shuffle_k",
    "a_resident",
    "separate_signals",
    "drain_each_tile",
    "l1_halves",
    "mix_1_2",
)
_EXTRAS: dict[str, dict[str, Any]] = {
    **{f"loop={loop}": {"loop": loop} for loop in ("plain", "refill", "pingpong")},
    "mdl_template": _HIGH_LEVEL,
    "norm_template": _HIGH_LEVEL | {"separate_signals": False},  # its strips are one step deep, as the columns say
    "constant_tiling": {"library": "constant_tiling"},
    "runtime_tiling": {"library": "runtime_tiling"},
    "compiler_sync": {},  # the compiler's waits are not published
    **{switch: {switch: True} for switch in _SWITCHES},
}
_ORDER = r"row|col|swz\(\d+,\d\)|swat\(\d+\)"
_SCHEDULE = re.compile(
    rf"(?:rr|blk\((?P<block>\d+x\d+)\)):(?P<order>{_ORDER})(?(block)/(?P<inner>{_ORDER}))"
    r"(?P<modifiers>(?:\+(?:halves|tail\((?:fit|grow|\d+x\d+)\)))*)"
)


class Setting(NamedTuple):
    column: str
    path: str
    """A parameter, or after a dot one part of it."""
    value: Any


@cache
def columns(kernel: str) -> dict[str, str]:
    """What each column sets. Every parameter has one of its own name."""
    own = {name: name for name in kernels.built_in(kernel).params.model_fields}
    return MATMUL_NOTATION | own | {path: path for path in _PARTS} if kernel == "matmul" else own


def kernel_of(line: Line) -> str:
    kernel = line.cells.get("kernel", "").lower()
    if not kernel:
        raise line.error(
            "kernel", f"each row names its kernel; remove any row of totals or units. {choices('', KERNELS)}"
        )
    if kernel not in KERNELS:
        raise line.error("kernel", f"{kernel!r} has no table format. {choices(kernel, KERNELS)}")
    return kernel


def parameters(line: Line, kernel: str, settled: Iterable[Setting] = ()) -> dict[str, Any]:
    """Columns may give a parameter twice, or repeat what is `settled`, if they agree."""
    first: dict[str, Setting] = {}
    for setting in (*settled, *_settings(line, kernel)):
        other = first.setdefault(setting.path, setting)
        if other is not setting and _meaning(line, kernel, other) != _meaning(line, kernel, setting):
            conflict = f"it makes {setting.path} {setting.value}, but the column {other.column} makes it {other.value}"
            raise line.error(setting.column, f"{conflict}; keep one")
    if missing := [path for path in _REQUIRED[kernel] if path not in first]:
        column = next(column for column, sets in columns(kernel).items() if sets == missing[0])
        name = missing[0].partition(".")[0]
        other_name = "" if name == column else f", or {name}"
        raise line.error(column, f"a {kernel} row needs this column{other_name}")
    params: dict[str, Any] = {"l1_tile": [first.pop(path).value for path in _TILE]} if kernel == "matmul" else {}
    for path, setting in first.items():
        name, _, part = path.partition(".")
        params[name] = params.get(name, {}) | {part: setting.value} if part else setting.value
    return params


def strangers(line: Line) -> list[str]:
    """The columns of a matmul that are everyday words too, and whose value the parameter cannot take."""
    found = []
    for column in _EVERYDAY if line.cells.get("kernel", "matmul").lower() == "matmul" else ():
        try:
            validate(kernels.built_in("matmul").params, {column: _value(line, column)} if column in line.cells else {})
        except InputError:
            found.append(column)
    return found


def parts(column: str, name: str, value: Any) -> list[Setting]:
    """The settings that a parameter's whole value makes."""
    if name == "l1_tile":
        return [Setting(column, path, size) for path, size in zip(_TILE, value, strict=True)]
    if name in ("stages", "schedule"):
        return [Setting(column, f"{name}.{str(part).lower()}", each) for part, each in value.items()]
    return [Setting(column, name, value)]


def _settings(line: Line, kernel: str) -> Iterator[Setting]:
    for column, path in columns(kernel).items():
        if column == "schedule.tail" and line.texts.get(column, "").lower() == "none":  # elsewhere, an empty cell
            yield Setting(column, path, "none")
        elif column not in line.cells:
            continue
        elif column == "extras":
            yield from (Setting(column, name, value) for name, value in _extras(line).items())
        else:
            read = {"l1_tile": _tile, "stages": _stages, "schedule": _schedule}.get(column)
            yield from parts(column, path, read(line) if read else _value(line, column))


def _meaning(line: Line, kernel: str, setting: Setting) -> Any:
    """So that fp16 agrees with half, and 1 with true."""
    if "." in setting.path:
        words = re.findall(r"[a-wyz]+|\d+", str(setting.value).lower())  # the x of 1x2 only separates
        return [{"true": "1", "false": "0"}.get(word, word) for word in words]
    try:
        return getattr(validate(kernels.built_in(kernel).params, {setting.path: setting.value}), setting.path)
    except InputError as error:
        raise line.error(setting.column, str(error).removeprefix(f"{setting.path}: ")) from None


def _value(line: Line, column: str) -> Any:
    text = line.cells[column]
    if text.startswith(("[", "{")):
        return parse_yaml(text, f"{line.where}: {column}").value
    is_count = column in _COUNTS or (re.match(r"[-+.]*\d", text) and column not in _LISTS)
    return line.whole(column) if is_count else text


def _tile(line: Line) -> list[int]:
    sizes = split_sizes(_value(line, "l1_tile"))
    if not isinstance(sizes, list) or len(sizes) != len(_TILE) or not all(str(size).isdecimal() for size in sizes):
        raise line.error("l1_tile", f"expected the form of 128x256x64, got {line.cells['l1_tile']!r:.40}")
    return list(map(int, sizes))


def _stages(line: Line) -> dict[str, Any]:
    return _mapping(line, "stages", "l1a", "l1b", "l0a", "l0b")


def _mapping(line: Line, column: str, *keys: str) -> dict[str, Any]:
    """A lone value is that of all the `keys`."""
    value = _value(line, column)
    return value if isinstance(value, dict) else dict.fromkeys(keys, value)


def _extras(line: Line) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for extra in filter(None, line.cells["extras"].lower().replace(" ", "").split(";")):
        if extra not in _EXTRAS:
            raise line.error("extras", f"unknown option {extra!r}. {choices(extra, _EXTRAS)}")
        params |= _EXTRAS[extra]
    return params


def _schedule(line: Line) -> dict[str, Any]:
    text = line.cells["schedule"]
    if text.startswith("{") or text.lower() in get_args(Order):
        return _mapping(line, "schedule", "order")
    found = _SCHEDULE.fullmatch(text.lower().replace(" ", ""))
    if not found:
        raise line.error(
            "schedule", f"expected the form of rr:swz(3,0) or blk(2048x1024):col/row+halves, got {text!r:.60}"
        )
    tail = re.search(r"tail\((.*?)\)", found["modifiers"])
    schedule = {"block": found["block"], "halves": "halves" in found["modifiers"], "tail": tail[1] if tail else "none"}
    for key, order in (("order", found["order"]), ("inner_order", found["inner"])):
        if order:
            name, *numbers = re.findall(r"\w+", order)
            schedule[key] = {"col": "column", "swz": "swizzle", "swat": "aswt"}.get(name, name)
            for option, number in zip(("offset", "direction") if name == "swz" else ("window",), numbers, strict=False):
                if schedule.setdefault(option, number) != number:
                    raise line.error("schedule", f"the blocks and the tiles inside them must share one {option}")
    return {key: value for key, value in schedule.items() if value is not None}
