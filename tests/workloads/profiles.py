"""Writes small profiles, as the profiler does."""

import csv
import json

import pytest

from tests.support import SHARED

needs_shared = pytest.mark.skipif(not (SHARED / "models").is_dir(), reason="the data are not beside the checkout")

COLUMNS = "Name,Type,Accelerator Core,Start Time(us),Duration(us),Block Dim,Input Shapes,Input Data Types,Input Formats"
COLUMNS = [*COLUMNS.split(","), "Output Shapes", "Output Data Types", "Output Formats"]
TYPES = {"h": "FLOAT16", "b": "DT_BF16", "f": "FLOAT", "c": "INT8", "i": "INT32", "l": "INT64", "?": "BOOL"}
TYPES |= {"8": "DT_FLOAT8_E4M3FN", "4": "DT_FLOAT4_E2M1", "e": "DT_FLOAT8_E8M0"}


def tensors(text):
    """`b:8,64 - c:2,4,16,32:nz` are three: bfloat16, an absent one, and int8 in fractals. `-*3` are three absent."""
    items = []
    for item in text.split():
        items += ["-"] * int(item[2:]) if item.startswith("-*") else [item]
    parts = [("", "DT_UNDEFINED", "NULL") if item == "-" else _tensor(*item.split(":")) for item in items]
    shapes, types, formats = (";".join(each[at] for each in parts) for at in range(3))
    return [f'"{shapes}"', types, formats]


def _tensor(type_, shape, nz=None):
    return shape, TYPES[type_], "FRACTAL_NZ" if nz else "ND"


def row(type_, inputs, outputs, us=10.0, core="AI_VECTOR_CORE", blocks=48, name=None, **attributes):
    cells = [
        name or f"{type_}_1",
        type_,
        core,
        "1736408883704643.212\t",
        us,
        blocks,
        *tensors(inputs),
        *tensors(outputs),
    ]
    return cells + ([json.dumps(attributes)] if attributes else [])


def write(path, rows, columns=COLUMNS, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        stated = ["Attributes"] * any(len(each) > len(columns) for each in rows)
        csv.writer(file, **dialect).writerows([[*columns, *stated], *rows])
    return path


NORM = row("RmsNorm", "b:64,1024 b:1024", "b:64,1024 f:64,1", 12.5)
LINEAR = row("MatMulV2", "b:64,1024 b:256,1024", "b:64,256", 9.25, "AI_CORE", 24)
ALL_REDUCE = ["hcom_allReduce__1", "hcom_allReduce_", "HCCL", "1\t", 500, 0, *["N/A"] * 6]
