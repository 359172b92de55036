"""The result file of CATLASS's msTuner, which spells out each kernel in its `description` column."""

import re

from perfmodel.accuracy.notation import Setting, parts
from perfmodel.base.table_file import Line

TIME = "task_duration(us)"
COLUMNS = {TIME, "case_id", "device_id", "operation", "description", "a", "b", "c", "group_count", "element_size"}

_OPERAND = r"([a-z0-9]+)x([a-z]+)"
_TILE = r"(\d+)x(\d+)x(\d+)"
_DESCRIPTION = re.compile(
    rf"(?:catlass_gemm_)?(.*)_{_OPERAND}_{_OPERAND}_{_OPERAND}_{_TILE}_{_TILE}(?:_(?:swizzle(\d+)x(\d))?)?"
)
_LAYOUTS = {"rowmajor": "row", "columnmajor": "column", "zn": "nz", "nz": "nz"}


class UnusableRow(Exception):
    """The row is well formed, but says nothing about the model. The rest of its file may."""


def described(line: Line) -> tuple[str, list[Setting]]:
    """The template's name, and what its description settles."""
    if line.number(TIME) == 0:
        raise UnusableRow("its run failed, which msTuner records as a time of 0")
    found = _DESCRIPTION.fullmatch(line.cells.get("description", "").lower())
    if not found:
        raise line.error("description", "expected catlass_gemm_KERNEL_A_B_C_L1TILE_L0TILE_swizzleOxD")
    template, a, a_layout, b, b_layout, c, c_layout, *sizes, offset, direction = found.groups()
    tiles = list(map(int, sizes))
    if not re.search(r"(basic|optimized)_matmul", template) or "group_count" in line.cells:
        raise UnusableRow(f"only the basic and optimized matmuls are modelled, not {template}")
    if "padding" in template.replace("without_padding", "") + a_layout + b_layout + c_layout:
        raise UnusableRow("it pads an operand in a pass of its own, which is not modelled")
    if c_layout != "rowmajor" or not {a_layout, b_layout} <= _LAYOUTS.keys():
        raise UnusableRow(
            "its layouts are not modelled: A and B may be RowMajor, ColumnMajor, zN or nZ, and C RowMajor"
        )
    if tiles[:2] != tiles[3:5]:
        raise UnusableRow("an L0 tile whose M and N are not the L1 tile's is not modelled")
    params = {
        **{"dtype": a, "b_dtype": b, "out_dtype": c, "l1_tile": tiles[:3], "l0_k": tiles[5]},
        **{"a_layout": _LAYOUTS[a_layout], "b_layout": _LAYOUTS[b_layout]},
        **dict.fromkeys(("preload_next_tile", "shuffle_k"), "optimized" in template),
        "schedule": {"order": "swizzle", "offset": offset or 1, "direction": direction or 0},
    }
    return template, [setting for name, value in params.items() for setting in parts("description", name, value)]
