"""Changes that may speed a run up. Parameters are known by their names, so a user's kernel gets them too."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.explanation.critical_path import BANKS, BARRIER, BUFFER, COPIES, HBM, L2, LATENCY, SCALAR
from perfmodel.explanation.waste import Balance
from perfmodel.kernels.tiling import FRACTAL
from perfmodel.program.program import Program
from perfmodel.program.work import VectorFunction
from perfmodel.study.changes import Changes
from perfmodel.study.results import Run

IMBALANCE = "load imbalance"

_PORTS = ("gm_to_l1", "gm_to_ub", "ub_to_gm", "l0c_to_gm")
_PORT_COPIES = tuple(COPIES[path] for path in _PORTS)
_TRAFFIC = (HBM, L2, *_PORT_COPIES)
_STALLS = (BUFFER, LATENCY)


@dataclass(frozen=True)
class Idea:
    kind: Literal["kernel", "chip"]
    text: str
    """Of ideas with the same text, only the best is reported."""
    ways: list[Changes]
    """The first that is legal is simulated."""
    against: tuple[str, ...]
    """The causes that it may shrink."""


def kernel_ideas(run: Run, balance: Balance) -> Iterator[Idea]:
    params, root = run.params, "params"
    if run.source:
        params, root = (
            {name: int(text) for name, text in params["defines"].items() if text.isdecimal()},
            "source.defines",
        )
    for text, ways, against in (
        *_stages(params),
        *_switches(params),
        *_schedules(params, balance),
        *_cube_tiles(params, balance),
        *_by_name(params, balance),
    ):
        new = [way for way in ways if any(params.get(name) != value for name, value in way.items())]
        if new:
            yield Idea("kernel", text, [{f"{root}.{name}": v for name, v in way.items()} for way in new], against)


_Draft = tuple[str, list[dict[str, Any]], tuple[str, ...]]


def _whole(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _cube_tile(params: Mapping[str, Any]) -> list[int] | None:
    tile = params.get("l1_tile")
    return tile if isinstance(tile, list) and len(tile) == 3 and all(map(_whole, tile)) else None


def _with_room(params: Mapping[str, Any], change: dict[str, Any]) -> list[dict[str, Any]]:
    """The change alone, and then with shallower steps or strips to make room for it."""
    ways, l0_k = [change], params.get("l0_k")
    if (tile := change.get("l1_tile") or _cube_tile(params)) and _whole(l0_k):
        m, n, k = tile
        step = min(k, params["l0_k"])
        for strip, depth in ((k, step), (k, step // 2), (k // 2, step), (k // 2, step // 2), (k // 4, step // 4)):
            room = {"l1_tile": [m, n, strip], "l0_k": min(strip, depth)}
            ways.append(change | {name: size for name, size in room.items() if size != params[name]})
    return ways


def _stages(params: Mapping[str, Any]) -> Iterator[_Draft]:
    if not _cube_tile(params) or not (given := params.get("stages")):
        return
    operands = ("l1a", "l1b", "l0a", "l0b")
    stages = given if isinstance(given, dict) else dict.fromkeys(operands, given) | {"l0c": 1}
    if not all(_whole(stages.get(name)) for name in (*operands, "l0c")):
        return
    if any(stages[name] == 1 for name in operands):
        doubled = {f"stages.{name}": 2 for name in operands if stages[name] == 1}
        change = {"stages": 2} if given == 1 else doubled
        yield "Two stages, for double buffers in L1 and L0", _with_room(params, change), _STALLS
    deeper = {f"stages.{name}": stages[name] + 1 for name in operands[:2]}
    yield "Another stage of L1 buffers", _with_room(params, deeper), _STALLS
    if stages["l0c"] == 1:
        change = {"stages.l0c": 2} | ({"unit_flag": False} if params.get("unit_flag") else {})
        yield "A second stage of the L0C buffer", [change], (BUFFER, COPIES["l0c_to_gm"])


def _switches(params: Mapping[str, Any]) -> Iterator[_Draft]:
    for name, wanted, text, against in (
        ("unit_flag", True, "The unit flag, so that FixPipe trails the cube", (BUFFER, COPIES["l0c_to_gm"])),
        ("drain_each_tile", False, "No barrier after each tile", (BARRIER,)),
        ("preload_next_tile", True, "Preloading the next tile", (*_STALLS, *_PORT_COPIES)),
        ("shuffle_k", True, "Starting each core at another strip of k", (HBM, L2)),
        ("fused", True, "One fused vector function", ("vector",)),
        *((name, False, "No barrier", (BARRIER,)) for name in params if "barrier" in name.lower()),
    ):
        if params.get(name) is (not wanted):
            yield text, [{name: wanted}], against
    for name, layouts in (("b_layout", ("nz", "column", "row")), ("a_layout", ("nz",))):
        for layout in layouts if params.get(name) in ("row", "column", "nz") else ():
            words = "NZ" if layout == "nz" else f"{layout}-major"
            yield f"The {words} layout for {name[0].upper()}", [{name: layout}], _TRAFFIC


def _schedules(params: Mapping[str, Any], balance: Balance) -> Iterator[_Draft]:
    now = params.get("schedule")
    if not isinstance(now, dict) or not {"order", "offset", "direction", "tail", "block"} <= now.keys():
        return
    if balance.last_round < balance.cores and not now["block"]:
        everyone = {"cores": balance.cores} if params.get("cores", balance.cores) != balance.cores else {}
        for rule in sorted({"even", "grow"} - {now["tail"]}):
            text = "A tail split among the idle cores, against load imbalance"
            yield text, [{"schedule.tail": rule} | everyone], (IMBALANCE,)
    if balance.rounds > 1:
        kept = {"tail": now["tail"]} if now["tail"] not in ("none", "auto") else {}
        side = round(balance.cores**0.5)  # the tiles of a round then form a square, which shares the most
        for offset, direction in dict.fromkeys(((side, 0), (side, 1), (2 * side, now["direction"]), (3, 0))):
            order = {"order": "swizzle", "offset": offset, "direction": direction}
            if not order.items() <= now.items():
                yield f"The schedule swizzle <{offset},{direction}>", [{"schedule": order | kept}], (HBM,)


def _cube_tiles(params: Mapping[str, Any], balance: Balance) -> Iterator[_Draft]:
    tile = _cube_tile(params)
    if not tile or not all(_whole(params.get(name)) for name in "mnk"):
        return
    m, n, k = tile
    rows, columns, depth = (round_up(params[name], FRACTAL) for name in "mnk")
    height, width = min(m, rows), min(n, columns)

    def tiled(text: str, against: tuple[str, ...], *tiles: tuple[int, int, int]) -> _Draft:
        shapes = [[round_up(a, FRACTAL), round_up(b, FRACTAL), c] for a, b, c in tiles]
        changes = [{"l1_tile": shape} for shape in shapes if shape != tile]
        return text, [way for change in changes for way in _with_room(params, change)], against

    if balance.last_round < balance.cores:
        across = max(1, balance.rounds * balance.cores // ceil_div(rows, height))
        fitted = [
            (height, ceil_div(columns, across), deeper * k) for deeper in (4, 2, 1) if deeper * k <= max(k, depth)
        ]
        yield tiled("Narrower tiles that fill the idle cores, against load imbalance", (IMBALANCE,), *fitted)
        if params.get("split_k") == 1:
            count = balance.cores // max(1, balance.last_round) if balance.rounds == 1 else 1
            text = "A split of k among the idle cores, against load imbalance"
            yield text, [{"split_k": count if count > 1 else "stream"}], (IMBALANCE,)
    if min(height, width) > FRACTAL:
        halved = (height // 2, width, k) if height >= width else (height, width // 2, k)
        yield tiled("Tiles of half the size", (IMBALANCE, BUFFER), halved)
    if height < rows or width < columns:
        sides = ((16, 16), (8, 8), (4, 4), (2, 2), (1, 2), (2, 1))
        larger = [(min(a * height, rows), min(b * width, columns), k) for a, b in sides if a * b * m * n <= 2**18]
        yield tiled("Larger tiles", (*_TRAFFIC, LATENCY, SCALAR), *larger)
    deeper = [(height, width, factor * k) for factor in (8, 4, 2) if factor * k <= depth]
    text, ways, against = tiled("Deeper strips, for fewer and larger copies", (LATENCY, SCALAR), *deeper)
    yield text, [way for way in ways if way["l1_tile"][2] > k], against


def _by_name(params: Mapping[str, Any], balance: Balance) -> Iterator[_Draft]:
    """Counts of buffers and cores, and the sizes of tiles, under the names that authors give them."""
    words = {name: set(name.lower().split("_")) for name in params}
    sized = [name for name in params if "tile" in words[name] or name in ("block_q", "block_kv")]
    tiles = [name for name in sized if _scaled(params[name], 1) and not _cube_tile(params)]
    for name, count in params.items():
        if not _whole(count):
            continue
        if words[name] & {"buffers", "buffer", "stages", "slots"} and not (name == "stages" and _cube_tile(params)):
            more = {name: count + 1}
            ways = [more, *(more | {tile: _scaled(params[tile], 0.5)} for tile in tiles)]
            yield "Another buffer in each queue", ways, _STALLS
        if name in ("cores", "blocks", "block_dim") and count != balance.cores and not 0 < balance.tiles <= count:
            yield (
                "One block for every core, against idle cores and load imbalance",
                [{name: balance.cores}],
                (IMBALANCE,),
            )
    for name in tiles:
        larger = [{name: _scaled(params[name], factor)} for factor in (16, 8, 4)]
        yield "Much larger tiles, for fewer copies and less latency", larger, (LATENCY, SCALAR)
        yield "Tiles of twice the size", [{name: _scaled(params[name], 2)}], (LATENCY, SCALAR)
        yield "Tiles of half the size", [{name: _scaled(params[name], 0.5)}], (BUFFER, IMBALANCE)
        if balance.last_round < balance.cores:
            text = "Smaller tiles that fill the idle cores, against load imbalance"
            yield text, [{name: _scaled(params[name], 1 / parts)} for parts in (16, 8, 4)], (IMBALANCE,)


def _scaled(tile: Any, factor: float) -> Any:
    """A matrix tile changes its rows. None for a value that is no tile."""
    if _whole(tile):
        return max(1, int(tile * factor))
    sizes = isinstance(tile, list) and tile and all(map(_whole, tile))
    return [_scaled(tile[0], factor), *tile[1:]] if sizes else None


def chip_ideas(run: Run, program: Program, conflicts: bool) -> Iterator[Idea]:
    def times(factor: float, *paths: str) -> dict[str, Any]:
        values = {path: _at(run.chip, path) for path in paths}
        return {
            f"chip.{path}": _times(value, factor)
            for path, value in values.items()
            if value and _times(value, 2) != value
        }

    ports = [f"paths.{path}" for path in _PORTS if run.traffic.get(path)]
    port = times(2, *(f"{path}.{key}" for path in ports for key in ("rate", "shared_rate")))
    port |= times(0.5, *(f"{path}.{key}" for path in ports for key in ("row_time", "request_time")))
    latency = times(0.5, "hbm.latency", *(f"{path}.{key}" for path in ports for key in ("latency", "miss_time")))
    types = dict.fromkeys(name for phase in run.phases for name in phase.macs)
    used = {
        op: None
        for template in program.uses
        for work in template.instructions
        if isinstance(work, VectorFunction)
        for loop in work.loops
        for op in ("load", "store", *loop.ops, *(loop.chain or ()))
    }
    vector = times(0.5, *(f"vector.ops.{op}.{key}" for op in used for key in ("interval", "latency")))
    vector |= times(2, "vector.ub_accesses") if used else {}
    for text, change, against in (
        ("Twice the HBM bandwidth", times(2, "hbm.bandwidth"), (HBM,)),
        ("Twice the L2 bandwidth", times(2, "l2.bandwidth"), (L2,)),
        ("Twice the L2 capacity", times(2, "l2.capacity"), (HBM,)),
        ("Twice the rate of each core's port to GM", port, _PORT_COPIES),
        ("Twice the cube rate", times(2, *(f"cube.rates.{name}" for name in types)), ("cube",)),
        # A loop's least time is a cycle, and a kernel may fix its count of registers, so the better of these counts.
        ("Twice the vector rate", vector, ("vector",)),
        ("Twice the vector rate", times(2, "vector.register_size") if used and not run.source else {}, ("vector",)),
        ("No UB bank conflicts", {"chip.ub_banks.conflicts": False} if conflicts else {}, (BANKS,)),
        ("Half the memory latency", latency, (LATENCY,)),
    ):
        if change:
            yield Idea("chip", text, [change], against)


def _at(settings: Any, path: str) -> Any:
    for key in path.split("."):
        settings = settings[key]
    return settings


def _times(value: int | str, factor: float) -> int | str:
    """A count, or a quantity with its unit."""
    if isinstance(value, int):
        return int(value * factor)
    number, unit = value.split()
    return f"{(Decimal(number) * Decimal(factor)).normalize():f} {unit}"
