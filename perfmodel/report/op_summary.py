"""Runs as the rows of msprof's op_summary.csv, so that scripts read predictions as they read measurements."""

from collections.abc import Sequence

from perfmodel.report.csv_file import csv_bytes
from perfmodel.study.results import Run

_AIC = {
    "mac_us": "aic_mac",
    "scalar_us": "aic_scalar",
    "mte1_us": "aic_mte1",
    "mte2_us": "aic_mte2",
    "fixpipe_us": "aic_fixpipe",
}
_AIV = {"vec_us": "aiv_vec", "aiv_scalar_us": "aiv_scalar", "aiv_mte2_us": "aiv_mte2", "aiv_mte3_us": "aiv_mte3"}
RATIOS = {key: f"{stem}_ratio" for key, stem in (_AIC | _AIV).items()}


def op_summary(runs: Sequence[Run]) -> bytes:
    return csv_bytes([_row(run) for run in runs])


def _row(run: Run) -> dict[str, object]:
    cube, vector = run.profile["aicore_us"], run.profile["aiv_us"]
    row: dict[str, object] = {
        "Op Name": run.name,
        "OP Type": run.kernel.rpartition(":")[2],
        "Task Type": "MIX_AIC" if cube and vector else "AI_CORE" if cube else "AI_VECTOR_CORE",
        "Task Duration(us)": round(run.task_us, 3),
        "Block Dim": run.cores,
        "Mix Block Dim": run.cores * run.chip["vector_cores_per_cube"] if cube and vector else 0,
    }
    for column, time, pipes in (("aicore_time(us)", cube, _AIC), ("aiv_time(us)", vector, _AIV)):
        row[column] = round(time, 3)
        for key, stem in pipes.items():
            row[f"{stem}_time(us)"], row[RATIOS[key]] = round(run.profile[key], 3), round(run.ratio(key), 3)
    return row
