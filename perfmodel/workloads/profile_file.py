"""Reads the profiler's list of launches: kernel_details.csv or op_summary*.csv."""

import json
import re
from collections import Counter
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
        places, width = _places(table), len(table.header)
        identity, own = itemgetter(*places[:_IDENTITY]), itemgetter(*places[_IDENTITY : _IDENTITY + 3])
        for line, cells in table.rows:
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}:{line}: {len(cells)} cells under {width} columns; quote any with {table.delimiter!r}"
                )
            cells += [""] * (width + 1 - len(cells))  # the last stands for any column that the file lacks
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
    profile.durations = table.numbers("duration", texts, lines)
    for line, text, duration in zip(lines, texts, profile.durations, strict=True):
        if duration is not None and not 0 <= duration < 1e15:
            raise InputError(f"{path}:{line}: duration: expected a time in microseconds, got {text!r:.40}")
    whole = {text: _count(text, f"{path}:{line}") for text, line in dict(zip(counts, lines, strict=True)).items()}
    profile.counts, profile.megahertz = [whole[text] for text in counts], median(clocks) if clocks else None
    return profile


def _places(table: LongTable) -> list[int]:
    names = [re.sub("[^a-z]", "", name) for name in table.header]
    places = []
    for column, spellings in _COLUMNS.items():
        found = [place for place, name in enumerate(names) if name in spellings.split()]
        if len(found) > 1:
            raise InputError(
                f"{table.path}: the columns {' and '.join(table.header[at] for at in found)} both give the {column}"
            )
        if not found and column == "input shapes":
            raise InputError(f"{table.path} has no shapes. {_LEVEL}")
        if not found and column in ("type", "input datatypes", "output shapes", "output datatypes"):
            raise InputError(f"{table.path} has no column for the {column.replace('datatypes', 'data types')}")
        places.append(found[0] if found else len(names))
    return places


def _is_no_launch(row: dict[str, str], first: str, where: str) -> bool:
    """A header that is repeated, a comment, or a spreadsheet's total."""
    if "_".join(row["duration"].lower().split()) in DURATIONS:
        return True
    if row["type"] or row["core"] or row["input shapes"]:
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
