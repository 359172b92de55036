"""The alignment rules that the language leaves to the sanitizer, because they would slow every recording."""

from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.scripts import Action, Cluster
from perfmodel.numerics.dtypes import e8m0
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory
from perfmodel.program.work import Copy, Mmad

_ALIGNMENT = {Memory.L1: 32, Memory.L0A: 32, Memory.L0B: 32, Memory.L0C: 64, Memory.BIAS_TABLE: 64}
_FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES


def find_misaligned(clusters: list[Cluster], findings: Findings) -> None:
    for cluster in clusters:
        for place, scripts in enumerate(cluster.scripts):
            cores = cluster.alike(place)
            actions = (action for script in dict.fromkeys(scripts) for own in script.values() for action in own)
            for effect, action in {action.effect: action for action in actions}.items():
                for touch in effect.touches if effect else ():
                    if rule := _broken_rule(action, touch.tile):
                        use = cite(cores[0], action.instruction, f"{'writes' if touch.writes else 'reads'} it")
                        findings.add(Kind.MISALIGNED, [action.instruction], cores, f"{touch.tile.name}: {rule}", use)


def _broken_rule(action: Action, tile: Tile) -> str | None:
    memory, (lines, width) = tile.memory, tile.stored
    if memory is Memory.UB:
        pitch = tile.dtype.bytes(tile.pitch)
        spaced = lines > 1 and pitch % BLOCK_BYTES and tile.pitch != width
        if spaced and isinstance(action.instruction, Copy) and not tile.buffer.raw:
            return f"a copy's rows in UB are packed or start on 32 B blocks, but these are {pitch} B apart"
    elif memory in _ALIGNMENT and tile.dtype is not e8m0:
        if tile.address % _ALIGNMENT[memory]:
            return f"a tile in {memory} starts at a multiple of {_ALIGNMENT[memory]} B, not at byte {tile.address:,}"
        row = 0 if tile.pattern else tile.start // (tile.pitch or 1)
        if memory in (Memory.L0A, Memory.L0B) and tile.address % _FRACTAL_BYTES and row % FRACTAL_ROWS:
            return f"a tile in {memory} starts on a fractal of {FRACTAL_ROWS} rows, not in stored row {row}"
        if memory is Memory.L0C and isinstance(action.instruction, Mmad) and row % FRACTAL_ROWS:
            return f"an Mmad's result starts on a fractal of {FRACTAL_ROWS} rows, not in row {row}"
    return None
