"""Runs as the rows of msprof's op_summary.csv, so that scripts read predictions as they read measurements."""

from collections.abc import Collection, Sequence

from pydantic import TypeAdapter

from perfmodel.base.arith import ceil_div
from perfmodel.chip.units import Hertz
from perfmodel.program.tensors import Tensor
from perfmodel.report.csv_file import csv_bytes
from perfmodel.study.results import Run

MISSING = "N/A"

_AIC = {
    "mac_us": "aic_mac",
    "scalar_us": "aic_scalar",
    "mte1_us": "aic_mte1",
    "mte2_us": "aic_mte2",
    "fixpipe_us": "aic_fixpipe",
}
_AIV = {"vec_us": "aiv_vec", "aiv_scalar_us": "aiv_scalar", "aiv_mte2_us": "aiv_mte2", "aiv_mte3_us": "aiv_mte3"}
RATIOS = {key: f"{stem}_ratio" for key, stem in (_AIC | _AIV).items()}

_CLOCK = TypeAdapter(Hertz)
_WITH_AIC_MTE3 = 3510  # its profiler has these columns, though no kernel here gives an AIC such work
_TYPES = {
    "float32": "FLOAT",
    "bfloat16": "DT_BF16",
    "mxfp8": "DT_FLOAT8_E4M3FN",
    "mxfp8_e5m2": "DT_FLOAT8_E5M2",
    "mxfp4": "DT_FLOAT4_E2M1",
    "mxfp4_e1m2": "DT_FLOAT4_E1M2",
    "float4_e2m1fn": "DT_FLOAT4_E2M1",
    "float4_e1m2fn": "DT_FLOAT4_E1M2",
    "float8_e8m0fnu": "DT_FLOAT8_E8M0",
    "e8m0": "DT_FLOAT8_E8M0",
}


def op_summary(runs: Sequence[Run], tensors: Sequence[Collection[Tensor]]) -> bytes:
    """`tensors` are those of each run. The runs follow one another on one stream."""
    rows, start = [], 0.0
    with_mte3 = any(run.chip["architecture"] == _WITH_AIC_MTE3 for run in runs)
    for number, (run, own) in enumerate(zip(runs, tensors, strict=True)):
        rows.append(_task(run, number, start) | _operands(own) | {"Context ID": MISSING} | _counters(run, with_mte3))
        start += run.task_us
    return csv_bytes(rows)


def _task(run: Run, number: int, start: float) -> dict[str, object]:
    cubes, vectors = (any(core.startswith(kind) for core in run.core_us) for kind in ("AIC", "AIV"))
    return {
        "Device_id": 0,
        "Model ID": 2**32 - 1,  # the profiler's value for a launch outside any model
        "Task ID": number,
        "Stream ID": 0,
        "Op Name": run.name,
        "OP Type": run.kernel.rpartition(":")[2],
        "OP State": "static",
        "Task Type": "MIX_AIC" if cubes and vectors else "AI_CORE" if cubes else "AI_VECTOR_CORE",
        "Task Start Time(us)": round(start, 3),
        "Task Duration(us)": round(run.task_us, 3),
        "Task Wait Time(us)": 0,
        "Block Dim": run.cores,
        "Mix Block Dim": run.cores * run.chip["vector_cores_per_cube"] if cubes and vectors else 0,
        "HF32 Eligible": "NO",
    }


def _operands(tensors: Collection[Tensor]) -> dict[str, object]:
    columns: dict[str, object] = {}
    for role in ("Input", "Output"):
        own = [tensor for tensor in tensors if (tensor.given if role == "Input" else tensor.written)]
        shapes = ";".join(",".join(map(str, _stored_shape(tensor))) for tensor in own)
        columns[f"{role} Shapes"] = f'"{shapes}"'  # the profiler quotes them twice
        columns[f"{role} Data Types"] = ";".join(_type(tensor.dtype.name) for tensor in own)
        columns[f"{role} Formats"] = ";".join("FRACTAL_NZ" if tensor.layout.align > 1 else "ND" for tensor in own)
    return columns


def _type(name: str) -> str:
    return _TYPES.get(name) or (f"DT_{name}" if name.startswith(("float8", "hifloat", "int4")) else name).upper()


def _stored_shape(tensor: Tensor) -> tuple[int, ...]:
    layout = tensor.layout
    major, minor = tensor.matrix[::-1] if layout.transposed else tensor.matrix
    if layout.align > 1:
        return ceil_div(major, layout.fold), ceil_div(minor, layout.align), layout.align, layout.fold
    if layout.fold > 1:
        return ceil_div(major, layout.fold), minor, layout.fold
    return (major, minor) if layout.transposed else tensor.shape


def _counters(run: Run, with_mte3: bool) -> dict[str, object]:
    row: dict[str, object] = {}
    totals = {kind: sum(us for core, us in run.core_us.items() if core.startswith(kind)) for kind in ("AIC", "AIV")}
    megahertz = _CLOCK.validate_python(run.chip["clock"]) / 1e6
    for kind, time, pipes in (("aic", "aicore", _AIC), ("aiv", "aiv", _AIV)):
        row[f"{time}_time(us)"] = round(run.profile[f"{time}_us"], 3)
        row[f"{kind}_total_cycles"] = round(totals[kind.upper()] * megahertz)
        for key, stem in pipes.items():
            row[f"{stem}_time(us)"], row[RATIOS[key]] = round(run.profile[key], 3), round(run.ratio(key), 3)
            if with_mte3 and key == "mte2_us":
                row["aic_mte3_time(us)"] = row["aic_mte3_ratio"] = 0
        row[f"{kind}_icache_miss_rate"] = MISSING
    available = run.chip["cube_cores"] * run.task_us
    return row | {"cube_utilization(%)": round(100 * totals["AIC"] / available, 3) if available else 0}
