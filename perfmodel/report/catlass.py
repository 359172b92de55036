"""A built-in cube kernel's tiling as the C++ lines to put in the CATLASS example that builds it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from perfmodel.base.arith import ceil_div
from perfmodel.base.schema import validate
from perfmodel.kernels.matmul.kernel import MatmulParams
from perfmodel.kernels.svd_quant.params import TILES, SvdQuantParams
from perfmodel.kernels.tiling import ASCEND_950, Stages
from perfmodel.lang import Schedule
from perfmodel.study.results import Run

_NOT_IN_CATLASS = ("a_resident", "keep_whole_strips", "drain_each_tile", "l1_halves", "mix_1_2")


class _Example(NamedTuple):
    name: str
    policy: str
    tla: bool = True
    """It writes shapes as tla::Shape, and not as GemmShape."""


def aliases(run: Run) -> str:
    """Empty for a kernel that is not CATLASS's, and a comment for one that no example builds as it was timed."""
    if run.source or run.kernel not in ("matmul", "svd_quant"):
        return ""
    if run.broken_rules:
        return f"// Nothing to paste: see the warnings on {', '.join(run.broken_rules)}."
    lines = _svd_quant(run) if run.kernel == "svd_quant" else _matmul(run)
    return "\n".join(lines)


def _svd_quant(run: Run) -> Iterator[str]:
    p = validate(SvdQuantParams, run.params)
    assert p.l1_tile and p.mmad1_tile
    common_tiles = ceil_div(p.m, TILES["common"][0]) * ceil_div(p.n, TILES["common"][1])
    tag = "Small" if common_tiles < run.chip["cube_cores"] else "Common"
    options = f"{'with' if p.smooth else 'no'} smoothing and {'a' if p.bias else 'no'} bias"
    yield f"// Example 61, with its types set for {p.dtype}, {options}."
    yield f"// In TilingTag2Config<SvdQuantTilingTag::{tag}>, which main() picks for this shape:"
    yield from _shapes("1", p.mmad1_tile, p.mmad1_l0_k)
    yield from _shapes("2", (*p.l1_tile[:2], p.mmad2_k), p.mmad2_l0_k)
    yield from _shapes("3", p.l1_tile, p.l0_k)
    yield "// In Run():"
    yield f"using DispatchPolicy1 = {_policy('MmadSvd1', 'ArchTag', p.unit_flag)};"
    yield f"using DispatchPolicy2 = {_policy('MmadSvd2', 'ArchTag', p.unit_flag, *_stages(p.stages))};"
    third = _policy("MmadSvd3", "ArchTag", p.unit_flag, p.scale_factor_k, *_stages(p.stages))
    yield f"using DispatchPolicy3 = {third};"
    yield _scheduler(p.schedule)
    yield _launch(run)


def _matmul(run: Run) -> Iterator[str]:
    p, architecture = validate(MatmulParams, run.params), run.chip["architecture"]
    if beyond := list(_beyond_plain(p)):
        hint = " With params.split_k: 1, tune keeps to those." if beyond == ["split_k"] else ""
        yield f"// Nothing to paste: lines are written only for plain products, and this has {', '.join(beyond)}.{hint}"
        return
    if lacking := list(_lacking(p, architecture)):
        yield f"// Nothing to paste: no CATLASS example has this kernel's {', '.join(lacking)}."
        return
    assert p.l1_tile
    example = _example(p, architecture)
    operands = f"A {p.dtype} {p.a_layout}, B {p.b_dtype} {p.b_layout}, C {p.out_dtype}"
    if p.bias:
        operands += ", a bias"
    yield f"// Example {example.name}, with its types and layouts set for {operands}."
    yield f"using DispatchPolicy = {example.policy};"
    yield from _shapes("", p.l1_tile, p.l0_k, example.tla)
    yield "// Wherever the example has one of these:"
    yield _scheduler(p.schedule)
    yield _launch(run)


def _beyond_plain(p: MatmulParams) -> Iterator[str]:
    """CATLASS has examples of these, but `matmul` is no port of them, so their times would differ."""
    has = {"batch": p.batch, "split_k": p.split_k not in (None, 1), "an epilogue": p.has_epilogue}
    return (name for name, own in (has | {"weight-only quantisation": p.weight_only}).items() if own)


def _lacking(p: MatmulParams, architecture: int) -> Iterator[str]:
    """The parameters whose values no example has."""
    assert p.l1_tile
    on_950, schedule = architecture == ASCEND_950, p.schedule
    aswt = schedule.order == "aswt" and p.dtype.mx  # example 46 has it for other types, but stores through UB
    upstream = Schedule(order="aswt") if aswt else Schedule(offset=schedule.offset, direction=schedule.direction)
    differs = {
        "loop": p.loop != "pingpong",
        "l1_kb": p.l1_kb not in (None, p.l1_tile[2]),
        "schedule": schedule != upstream.with_tail(p.tail if aswt else "none"),
        "separate_signals": p.loop == "pingpong" and not p.separate_signals,
        "l2_hint": p.loop == "pingpong" and p.l2_hint != on_950,
        "library": p.library != "none",
        "preload_next_tile": p.preload_next_tile and (on_950 or p.bias or p.stages != Stages()),
        "shuffle_k": p.shuffle_k and not p.preload_next_tile,
        **{name: getattr(p, name) for name in _NOT_IN_CATLASS},
    }
    return (name for name, lacks in differs.items() if lacks)


def _example(p: MatmulParams, architecture: int) -> _Example:
    stages = _stages(p.stages)
    if p.dtype.mx:
        name = "53" if p.dtype.bits == 8 else "54"
        if p.schedule.order == "aswt":
            name += " (its ASWT file)"
        return _Example(name, _policy("MmadMx", "ArchTag", p.unit_flag, p.scale_factor_k, *stages))
    if p.preload_next_tile:
        policy = _policy("MmadAtlasA2Preload", p.unit_flag, p.shuffle_k)
        return _Example("06, on operands that need no padding", policy, tla=False)
    if architecture == ASCEND_950 or p.stages != Stages():
        policy = _policy("MmadPingpong", "ArchTag", p.unit_flag, False, *stages)
        return _Example("43" if architecture == ASCEND_950 else "13", policy)
    if p.bias:
        return _Example("20", _policy("MmadAtlasA2PingpongBias", p.unit_flag), tla=False)
    return _Example("00", _policy("MmadAtlasA2Pingpong", p.unit_flag), tla=False)


def _policy(name: str, *arguments: object) -> str:
    words = (str(each).lower() if isinstance(each, bool) else str(each) for each in arguments)
    return f"Gemm::{name}<{', '.join(words)}>"


def _stages(stages: Stages) -> tuple[Any, ...]:
    """As every policy orders them. The second is ENABLE_L1_RESIDENT."""
    return stages.l0c, False, stages.l1a, stages.l1b, stages.l0a, stages.l0b


def _shapes(number: str, tile: tuple[int, int, int], l0_k: int | None, tla: bool = True) -> Iterator[str]:
    for level, sizes in (("L1", tile), ("L0", (*tile[:2], l0_k))):
        plain, static = "GemmShape<{}, {}, {}>".format(*sizes), "Shape<Int<{}>, Int<{}>, Int<{}>>".format(*sizes)
        yield f"using {level}TileShape{number} = " + (f"{static};  // or {plain}" if tla else f"{plain};")


def _scheduler(schedule: Schedule) -> str:
    name = f"GemmIdentityBlockSwizzle<{schedule.offset}, {schedule.direction}>"
    if schedule.order == "aswt":
        name = "BlockSchedulerAswt<L1TileShape, L0TileShape>"
    return f"using BlockScheduler = Gemm::Block::{name};"


def _launch(run: Run) -> str:
    return f"matmulOp(stream, {run.cores});"
