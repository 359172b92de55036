"""A call that would take long to simulate, as a part of it that has the same steady state."""

from math import gcd
from typing import Any, NamedTuple

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import dtype
from perfmodel.workloads.calls import Call

# What is kept of a long one.
STRIPS = 64_000  # of a product: 256 x 256 results and 256 B of k
BLOCKS = 16_000  # of attention: 128 queries and 256 keys
BYTES = 2**30  # of a vector operator's largest tensor
FEWEST_WAVES = 8
_QUERIES, _KEYS, _SIDE = 128, 256, 256


class Part(NamedTuple):
    call: Call
    work: float = 1
    """How many times as much the whole has."""
    time: float = 1
    """The same for its busiest core."""


def shorten(call: Call, chip: Chip) -> Part:
    cut = {"attention": _attention, "grouped_matmul": _grouped, "matmul": _product, "svd_quant": _product}
    changes, work, time = cut.get(call.kernel, _rows)(dict(call.params), chip)
    return Part(call.changed(**changes), work, time or work) if work >= 2 else Part(call)


def effort(call: Call) -> float:
    """Roughly, in seconds."""
    p = dict(call.params)
    if call.kernel == "attention":
        return 2 * _blocks(p) / BLOCKS
    return 2 * (_strips(p) / STRIPS if call.is_product else _bytes(p) / BYTES)


_Cut = tuple[dict[str, Any], float, float | None]


def _strips(p: dict[str, Any]) -> int:
    down = sum(ceil_div(rows, _SIDE) for rows in p.get("group_sizes") or [p["m"]]) * p.get("batch", 1)
    return int(down) * ceil_div(p["n"], _SIDE) * ceil_div(dtype(p["dtype"]).bytes(p["k"]), 256)


def _keep(size: int, share: float, least: int, unit: int = 1) -> int:
    return min(size, round_up(max(least, round(size * share), 1), unit))


def _product(p: dict[str, Any], chip: Chip) -> _Cut:
    """Fewer matrices, or fewer rows against all of B."""
    share, across = STRIPS / _strips(p), ceil_div(p["n"], _SIDE)
    least = ceil_div(FEWEST_WAVES * chip.cube_cores, across)
    batch = _keep(p.get("batch", 1), share, ceil_div(least, ceil_div(p["m"], _SIDE)))
    if batch > 1 or p["m"] <= _SIDE:
        return {"batch": batch}, p.get("batch", 1) / batch, None
    # Whole waves, or the last one would count for too much.
    unit = _SIDE * chip.cube_cores // gcd(across, chip.cube_cores)
    m = _keep(p["m"], share * p.get("batch", 1), least * _SIDE, unit)
    return {"m": m} | ({"batch": 1} if "batch" in p else {}), p.get("batch", 1) * p["m"] / m, None


def _grouped(p: dict[str, Any], chip: Chip) -> _Cut:
    """Every so many of the groups by size, and then a part of each."""
    sizes, share = sorted(filter(None, p["group_sizes"])), STRIPS / max(1, _strips(p))
    if not sizes:
        return {}, 1, None
    count = _keep(len(sizes), share, 1)
    kept = [sizes[(2 * at + 1) * len(sizes) // (2 * count)] for at in range(count)]
    least = _SIDE * ceil_div(FEWEST_WAVES * chip.cube_cores, ceil_div(p["n"], _SIDE))
    kept = [_keep(rows, share * len(sizes) / count, least, _SIDE) for rows in kept]
    return {"group_sizes": kept}, sum(sizes) / sum(kept), _strips(p) / _strips(p | {"group_sizes": kept})


def _tasks(p: dict[str, Any]) -> int:
    together = max(1, _QUERIES // p["q_len"])
    tasks: int = p["batch"] * p["kv_heads"] * ceil_div(p["heads"] // p["kv_heads"], together)
    return tasks * ceil_div(p["q_len"], _QUERIES)


def _keys(p: dict[str, Any]) -> int:
    """That a task sees, on average."""
    keys: int = p["kv_len"] - (max(0, p["q_len"] - _QUERIES) // 2 if p.get("causal") else 0)
    return keys


def _blocks(p: dict[str, Any]) -> int:
    return _tasks(p) * ceil_div(_keys(p), _KEYS) * ceil_div(p["head_dim"], 192)


def _attention(whole: dict[str, Any], chip: Chip) -> _Cut:
    """Fewer sequences and heads. Past that, one wave of tasks, whose keys are as many as a task has on average."""
    p, cores = dict(whole), chip.cube_cores
    for name in ("batch", "kv_heads"):
        least = ceil_div(FEWEST_WAVES // 2 * cores * p[name], _tasks(p))
        p[name] = _keep(p[name], BLOCKS / _blocks(p), least)
        p["heads"] = p["kv_heads"] * whole["heads"] // whole["kv_heads"]
    if _blocks(p) > 2 * BLOCKS:
        if p["q_len"] >= _QUERIES and _tasks(p) > cores:
            p |= {"batch": 1, "heads": 1, "kv_heads": 1, "kv_len": _keys(p), "q_len": _QUERIES * cores, "causal": False}
        p["kv_len"] = _keep(p["kv_len"], BLOCKS / _blocks(p), p["q_len"] if p.get("causal") else 1, _KEYS)
    work = [own["batch"] * own["heads"] * own["q_len"] * _keys(own) for own in (whole, p)]
    # Equal tasks go in waves. Those under a mask are dealt by their lengths, and those of decode wait for HBM.
    in_waves = not whole.get("causal") and whole["q_len"] >= _QUERIES and _tasks(p) >= cores
    waves = [ceil_div(_tasks(own), cores) * _keys(own) for own in (whole, p)]
    return p, work[0] / work[1], waves[0] / waves[1] if in_waves else None


def _bytes(p: dict[str, Any]) -> int:
    if "cols" in p or "count" in p:
        return dtype(p.get("dtype") or p["src"]).bytes(p.get("count") or p["rows"] * p["cols"])
    return int(max(p.get(name, 0) for name in "xwy"))


def _rows(p: dict[str, Any], chip: Chip) -> _Cut:
    """Still several times what L2 holds, so that the writes which stay there count for little."""
    factor = _bytes(p) // max(BYTES, 4 * chip.l2.capacity)
    if factor < 2:
        return {}, 1, None
    if "cols" not in p:
        return {name: ceil_div(p[name], factor) for name in ("count", "x", "w", "y", "rows") if name in p}, factor, None
    name = "rows" if p["rows"] > 1 else "cols"
    size = _keep(p[name], 1 / factor, 1, p.get("heads", 2))
    return {name: size}, p[name] / size, None
