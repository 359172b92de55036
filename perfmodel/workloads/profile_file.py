"""Reads the profiler's list of launches: kernel_details.csv or op_summary*.csv."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.schema import MAX_SIZE, validate
from perfmodel.base.table_file import Line, LongTable, long_table
from perfmodel.workloads.operators import Attributes, Operand, Operator

MAX_BYTES = 2**32
MAX_LAUNCH_BYTES = 2**26  # for `read_launches`, which keeps every row
MAX_ROWS = 5_000_000
MAX_OPERATORS = 20_000
DURATIONS = ("duration(us)", "task_duration(us)", "duration_(us)", "task_duration_(us)")

# Each column's names, without spaces or punctuation. The first nine say which operator a row is.
_COLUMNS = {
    "type": "type optype",
    "core": "acceleratorcore tasktype",
    **{f"{side} {what}": side + what for side in ("input", "output") for what in ("shapes", "datatypes", "formats")},
    "attributes": "attributes",
    "name": "name opname",
    "duration": "durationus taskdurationus",
    "count": "count",
    "blocks": "blockdim blocknum",
    "start": "starttimeus taskstarttimeus",
    "vector time": "aivtimeus",
    "vector cycles": "aivtotalcycles",
}
_IDENTITY = 9
# By the keys of a run's profile.
_PIPE_TIMES = {
    "aicore_us": "aicore_time(us)",
    "aiv_us": "aiv_time(us)",
    "vec_us": "aiv_vec_time(us)",
    **{f"{pipe}_us": f"aic_{pipe}_time(us)" for pipe in ("mac", "scalar", "mte1", "mte2", "fixpipe")},
    **{f"aiv_{pipe}_us": f"aiv_{pipe}_time(us)" for pipe in ("scalar", "mte2", "mte3")},
}
_ABSENT = {"", "N/A", "NA", "#N/A", "NAN", "NULL", "-"}
_NOT_COMPUTE = {"HCCL": "communication", "COMMUNICATION": "communication", "AI_CPU": "the AI CPU", "DSA_SQE": "the DSA"}
_WAITS_FOR_RANKS = re.compile(
    r"hcom_.*|hccl.*|aivkernel|.*aicpukernel|moedistribute.*|.*(all(reduce|gather|toall)|reducescatter).*", re.I
)
# The toolkit's numbers, which some files have in place of the names.
_FIRST_TYPES = "float float16 int8 int32 uint8 - int16 uint16 uint32 int64 uint64 double bool"
_NUMBERED = dict(enumerate(_FIRST_TYPES.split())) | {27: "bf16", 28: "undefined", 29: "int4", 34: "hifloat8"}
_NUMBERED |= {35: "e5m2", 36: "e4m3fn", 37: "e8m0", 40: "e2m1", 41: "e1m2"}
_SAME_SIZE = {"bool": "uint8", "complex32": "int32", "complex64": "int64", "uint1": "uint8"}
_NO_SHAPES = "the profiler recorded no shapes for it"
_LEVEL = "Profile again at level 1: profiler_level=ProfilerLevel.Level1 with torch_npu, or --task-time=l1 with msprof"


class Listed(NamedTuple):
    """A distinct operator of the file."""

    name: str
    """Of its first launch."""
    type: str
    operator: Operator | None
    reason: str | None = None
    """Why there is no operator."""
    elsewhere: bool = False
    """It does not run on the AI cores, or waits for other devices, so its time is carried over."""


class Launched(NamedTuple):
    """A row, for one who has the kernel's source and so needs no shapes."""

    where: str
    name: str
    blocks: int
    """0 if the file does not say."""
    duration: float | None
    profile: dict[str, float]
    """The core and pipe times that it has."""


@dataclass
class ProfileFile:
    """The lists after `operators` have an entry for each row."""

    path: Path
    operators: list[Listed] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    durations: list[float | None] = field(default_factory=list)
    cube_cores: Counter[int] = field(default_factory=Counter)
    """How many of the operators launch as many blocks as a chip with so many AI cores has."""
    megahertz: float | None = None
    from_a_run: bool = False
    """Its rows have start times or block counts, as those of single calls do not."""

    @property
    def folded(self) -> bool:
        """A row stands for several launches, so their order is lost."""
        return max(self.counts) > 1


def read_profile(path: Path) -> ProfileFile:
    profile, known, clocks = ProfileFile(path), dict[tuple[str, ...], int](), list[float]()
    texts, counts, lines, names = list[str](), list[str](), list[int](), dict[str, str]()
    with long_table(path, DURATIONS, MAX_BYTES) as table:
        places = _places(table)
        identity, own = itemgetter(*places[:_IDENTITY]), itemgetter(*places[_IDENTITY : _IDENTITY + 3])
        for line, cells in _padded(table):
            if (number := known.get(key := identity(cells))) is None:
                row = {name: cells[place].strip() for name, place in zip(_COLUMNS, places, strict=True)}
                if _is_no_launch(row, cells[0], f"{path}:{line}"):
                    continue
                number = known[key] = len(known)
                _add(profile, row, f"{path}:{line}", clocks)
            name, duration, count = own(cells)
            profile.numbers.append(number)
            profile.names.append(names.setdefault(name, name.strip() or profile.operators[number].type))
            texts.append(duration.strip())
            counts.append(count.strip())
            lines.append(line)
            if len(lines) > MAX_ROWS:
                raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    if not lines:
        raise InputError(f"{path} lists no launches")
    if not any(each.operator for each in profile.operators) and _NO_SHAPES in {
        each.reason for each in profile.operators
    }:
        raise InputError(f"{path} has no shapes. {_LEVEL}")
    profile.durations = _times(table, "duration", texts, lines)
    whole = {text: _count(text, f"{path}:{line}") for text, line in dict(zip(counts, lines, strict=True)).items()}
    profile.counts, profile.megahertz = [whole[text] for text in counts], median(clocks) if clocks else None
    return profile


def read_launches(path: Path) -> list[Launched]:
    """In the order of their starts, if the file has them."""
    rows: dict[int, dict[str, str]] = {}
    with long_table(path, DURATIONS, MAX_LAUNCH_BYTES) as table:
        places = dict(zip(_COLUMNS, _places(table, with_shapes=False), strict=True))
        pipes = {key: column for key, column in _PIPE_TIMES.items() if column in table.header}
        places |= {column: table.header.index(column) for column in pipes.values()}
        for line, cells in _padded(table):
            row = {name: cells[place].strip() for name, place in places.items()}
            if not _is_no_launch(row, cells[0], f"{path}:{line}", by_name=True):
                if _count(row["count"], f"{path}:{line}") > 1:
                    raise InputError(f"{path}:{line}: this row stands for several launches, so their order is lost")
                rows[line] = row
    if not rows:
        raise InputError(f"{path} lists no launches")
    if all(re.fullmatch(r"\d+([.,]\d*)?", row["start"]) for row in rows.values()):
        rows = dict(sorted(rows.items(), key=lambda each: float(each[1]["start"].replace(",", "."))))
    times = {
        column: _times(table, column, [row[column] for row in rows.values()], list(rows))
        for column in ("duration", *pipes.values())
    }
    launches = []
    for number, (line, row) in enumerate(rows.items()):
        duration, own = times["duration"][number], {key: times[column][number] for key, column in pipes.items()}
        # A counter that outlasts its task is garbage, which the profiler does write.
        profile = {key: time for key, time in own.items() if time and duration and time <= duration}
        name = row["type"] if row["name"].upper() in _ABSENT else row["name"]
        launches.append(Launched(f"{path}:{line}", name, int(_figure(row["blocks"])), duration, profile))
    return launches


def _padded(table: LongTable) -> Iterator[tuple[int, list[str]]]:
    """Its rows, each with a last cell that stands for any column that the file lacks."""
    width = len(table.header)
    for line, cells in table.rows:
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"{table.path}:{line}: {len(cells)} cells under {width} columns; quote any with {table.delimiter!r}"
            )
        cells += [""] * (width + 1 - len(cells))
        yield line, cells


def _times(table: LongTable, column: str, texts: list[str], lines: list[int]) -> list[float | None]:
    times = table.numbers(column, texts, lines)
    for line, text, time in zip(lines, texts, times, strict=True):
        if time is not None and not 0 <= time < 1e15:
            raise InputError(f"{table.path}:{line}: {column}: expected a time in microseconds, got {text!r:.40}")
    return times


def _places(table: LongTable, with_shapes: bool = True) -> list[int]:
    names = [re.sub("[^a-z]", "", name) for name in table.header]
    needed = ("type", "input datatypes", "output shapes", "output datatypes") if with_shapes else ("name",)
    places = []
    for column, spellings in _COLUMNS.items():
        found = [place for place, name in enumerate(names) if name in spellings.split()]
        if len(found) > 1:
            raise InputError(
                f"{table.path}: the columns {' and '.join(table.header[at] for at in found)} both give the {column}"
            )
        if not found and with_shapes and column == "input shapes":
            raise InputError(f"{table.path} has no shapes. {_LEVEL}")
        if not found and column in needed:
            raise InputError(f"{table.path} has no column for the {column.replace('datatypes', 'data types')}")
        places.append(found[0] if found else len(names))
    return places


def _is_no_launch(row: dict[str, str], first: str, where: str, by_name: bool = False) -> bool:
    """A header that is repeated, a comment, or a spreadsheet's total."""
    if "_".join(row["duration"].lower().split()) in DURATIONS:
        return True
    if row["type"] or row["core"] or row["input shapes"] or (by_name and row["name"] and not first.startswith("#")):
        return False
    if not first.startswith("#"):
        notify(f"{where}: this line has no type and no shapes, and is skipped")
    return True


def _count(text: str, where: str) -> int:
    line = Line(where, {"count": text})
    if (count := line.whole("count")) is not None and not 1 <= count <= MAX_SIZE:
        raise line.error("count", f"expected 1 or more launches, got {text!r:.40}")
    return count or 1


def _add(profile: ProfileFile, row: dict[str, str], where: str, clocks: list[float]) -> None:
    if len(profile.operators) == MAX_OPERATORS:
        raise InputError(f"{profile.path} has more than the limit of {MAX_OPERATORS:,} distinct operators")
    profile.operators.append(listed := _listed(row, where))
    blocks, time, cycles = (_figure(row[name]) for name in ("blocks", "vector time", "vector cycles"))
    profile.from_a_run |= bool(blocks) or row["start"].upper() not in _ABSENT
    on_vectors = row["core"].upper() in ("AI_VECTOR_CORE", "MIX_AIV")
    if blocks and not listed.elsewhere and not (on_vectors and blocks % 2):
        profile.cube_cores[int(blocks) // (1 + on_vectors)] += 1
    if blocks and time and cycles and on_vectors:
        clocks.append(cycles / time / blocks)


def _figure(text: str) -> float:
    """Of a column that only hints at the chip, so anything odd counts as nothing."""
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,15}([.,]\d*)?", text) else 0


def _listed(row: dict[str, str], where: str) -> Listed:
    type_ = row["name"] if row["type"].upper() in _ABSENT else row["type"]
    name, unit = row["name"] or type_, _NOT_COMPUTE.get(row["core"].upper())
    if unit == "communication" or _WAITS_FOR_RANKS.fullmatch(type_):
        return Listed(name, type_, None, "communication, whose time includes waiting for other devices", True)
    if unit:
        return Listed(name, type_, None, f"it runs on {unit}, which is not modelled", True)
    attributes = _attributes(row["attributes"], where)
    try:
        inputs, outputs = (_operands(row, side) for side in ("input", "output"))
    except InputError as error:
        return Listed(name, type_, None, str(error))
    if not any((*inputs, *outputs)):
        return Listed(name, type_, None, _NO_SHAPES)
    return Listed(name, type_, Operator(type_, inputs, outputs, attributes))


def _attributes(text: str, where: str) -> Attributes:
    """Keys that change no time are ignored."""
    try:
        given = {} if text.upper() in _ABSENT else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: attributes: not valid JSON: {error}") from None
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if key.lower() in Attributes.model_fields}
    try:
        return validate(Attributes, given, ("attributes",))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _operands(row: dict[str, str], side: str) -> tuple[Operand | None, ...]:
    shapes, types, formats = (
        [item.strip() for item in row[f"{side} {what}"].strip("\"'").split(";")]
        for what in ("shapes", "datatypes", "formats")
    )
    if (shapes[0] and shapes[0].upper() in _ABSENT) or shapes == types == [""]:
        return ()
    if any(shapes[len(types) :]):
        raise InputError(f"it has {len(shapes)} {side} shapes, but {len(types)} types")
    shapes, formats = (own + [""] * len(types) for own in (shapes, formats))
    return tuple(map(_operand, shapes, types, formats))


def _operand(shape: str, type_: str, format_: str) -> Operand | None:
    name = type_.lower().removeprefix("dt_").removesuffix(".0")
    name = _NUMBERED.get(int(name), name) if re.fullmatch(r"\d{1,9}", name) else name
    if not shape and (name == "undefined" or type_.upper() in _ABSENT or format_.upper() == "NULL"):
        return None
    sides = [side.strip() for side in shape.split(",")] if shape else []
    if not all(re.fullmatch(r"\d{1,13}(\.0)?", side) for side in sides) or len(sides) > 16:
        raise InputError(f"its shape {shape!r:.60} is not a list of sizes")
    sizes = tuple(int(side.removesuffix(".0")) for side in sides)
    if prod(sizes) > MAX_SIZE:
        raise InputError(f"its shape {shape} has more than the limit of {MAX_SIZE:,} elements")
    try:
        dtype = pl.dtype(_SAME_SIZE.get(name, name))
    except InputError:
        if not shape:
            return None
        raise InputError(f"its data type {type_!r:.40} is not known") from None
    if (nz := "FRACTAL_NZ" in format_.upper()) and len(sizes) >= 4:
        *leading, strips, bands, height, width = sizes
        sizes = (*leading, bands * height, strips * width)
    return Operand(sizes, dtype, nz)
