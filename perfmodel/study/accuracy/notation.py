"""Turns the columns of a measurement table into a kernel's parameters. docs/accuracy.md gives the notation."""

import re
from typing import Any

from perfmodel.base.errors import choices
from perfmodel.base.table_file import Line

_COUNTS = {
    "copy": ("cores", "rows", "cols", "tile_rows", "tile_cols", "repeats", "col_slices"),
    "elementwise": ("cores", "rows", "cols", "inputs", "tile_elements", "buffers"),
}
_WORDS = {
    "copy": ("dst", "dtype", "partition", "l2_mode"),
    "elementwise": ("dtype", "ops", "fused", "sync", "partition", "l2_mode"),
}
_REQUIRED = {
    "matmul": ("m", "n", "k", "a_dtype", "l1_m", "l1_n", "l1_ka"),
    "copy": ("dst", "dtype", "rows", "cols", "tile_rows", "tile_cols"),
    "elementwise": ("dtype", "rows", "cols", "inputs", "ops", "tile_elements", "buffers"),
}
_OPTIONAL = {
    "matmul": (
        *("cores", "b_dtype", "c_dtype", "a_layout", "b_layout", "l1_kb", "l0_k", "unit_flag", "scale_factor_k"),
        *("l1a_stages", "l1b_stages", "l0a_stages", "l0b_stages", "l0c_stages", "schedule", "extras"),
    ),
    **{kernel: _COUNTS[kernel] + _WORDS[kernel] for kernel in _COUNTS},
}
COLUMNS = {column for table in (_REQUIRED, _OPTIONAL) for columns in table.values() for column in columns}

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
    "norm_template": _HIGH_LEVEL,  # its strips are one step deep, which the columns say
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

_OPERAND = r"([a-z0-9]+)x([a-z]+)"
_TILE = r"(\d+)x(\d+)x(\d+)"
_MSTUNER = re.compile(
    rf"(?:catlass_gemm_)?(.*)_{_OPERAND}_{_OPERAND}_{_OPERAND}_{_TILE}_{_TILE}(?:_(?:swizzle(\d+)x(\d))?)?"
)
_MSTUNER_LAYOUTS = {"rowmajor": "row", "columnmajor": "column", "zn": "nz", "nz": "nz"}


def kernel_and_params(line: Line) -> tuple[str, dict[str, Any]]:
    kernel = line.cells.get("kernel", "").lower()
    if not kernel:
        raise line.error(
            "kernel", f"each row names its kernel; remove any row of totals or units. {choices('', _REQUIRED)}"
        )
    if kernel not in _REQUIRED:
        raise line.error("kernel", f"{kernel!r} has no table format. {choices(kernel, _REQUIRED)}")
    for column in (column for column in _REQUIRED[kernel] if column not in line.cells):
        raise line.error(column, f"a {kernel} row needs this column")
    if kernel == "matmul":
        return kernel, _given(_matmul(line))
    counts = {column: line.whole(column) for column in _COUNTS[kernel]}
    words = {column: line.cells.get(column) for column in _WORDS[kernel]}
    return kernel, _given(counts | words | {"fused": _switch(line, "fused")})


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def _switch(line: Line, column: str) -> object:
    text = line.cells.get(column)
    return line.whole(column) if text and text[0].isdigit() else text


def _matmul(line: Line) -> dict[str, Any]:
    params: dict[str, Any] = {
        **{column: line.whole(column) for column in ("m", "n", "k", "cores", "l1_kb", "l0_k", "scale_factor_k")},
        **{column: line.cells.get(column) for column in ("b_dtype", "a_layout", "b_layout")},
        "dtype": line.cells["a_dtype"],
        "out_dtype": line.cells.get("c_dtype"),
        "l1_tile": [line.whole(column) for column in ("l1_m", "l1_n", "l1_ka")],
        "stages": _given({name: line.whole(f"{name}_stages") for name in ("l1a", "l1b", "l0a", "l0b", "l0c")}),
        "unit_flag": _switch(line, "unit_flag"),
        "schedule": _schedule(line) if "schedule" in line.cells else None,
    }
    for extra in filter(None, line.cells.get("extras", "").lower().replace(" ", "").split(";")):
        if extra not in _EXTRAS:
            raise line.error("extras", f"unknown option {extra!r}. {choices(extra, _EXTRAS)}")
        params |= _EXTRAS[extra]
    return params


def _schedule(line: Line) -> dict[str, Any]:
    text = line.cells["schedule"]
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
    return _given(schedule)


def mstuner_params(line: Line) -> tuple[str, dict[str, Any]]:
    """The template's name, and the parameters that msTuner spells out in its `description` column."""
    found = _MSTUNER.fullmatch(line.cells.get("description", "").lower())
    if not found:
        raise line.error("description", "expected catlass_gemm_KERNEL_A_B_C_L1TILE_L0TILE_swizzleOxD")
    template, a, a_layout, b, b_layout, c, c_layout, *tiles, offset, direction = found.groups()
    if not re.search(r"(basic|optimized)_matmul", template) or "group_count" in line.cells:
        raise line.error("description", f"only the basic and optimized matmuls are modelled, not {template}")
    a_layout, b_layout = (layout.removeprefix("padding") for layout in (a_layout, b_layout))
    if c_layout != "rowmajor" or not {a_layout, b_layout} <= _MSTUNER_LAYOUTS.keys():
        raise line.error("description", "A and B must be RowMajor, ColumnMajor, zN or nZ, and C RowMajor")
    if tiles[:2] != tiles[3:5]:
        raise line.error("description", "the L0 tile's M and N must be the L1 tile's")
    for column in (column for column in "mnk" if column not in line.cells):
        raise line.error(column, "an msTuner row needs this column")
    return template, {
        **{column: line.whole(column) for column in "mnk"},
        **{"dtype": a, "b_dtype": b, "out_dtype": c, "l1_tile": tiles[:3], "l0_k": tiles[5]},
        **{"a_layout": _MSTUNER_LAYOUTS[a_layout], "b_layout": _MSTUNER_LAYOUTS[b_layout]},
        **dict.fromkeys(("preload_next_tile", "shuffle_k"), "optimized" in template),
        "schedule": {"offset": offset or 1, "direction": direction or 0},
    }
