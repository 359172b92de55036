"""What L0C holds: how the Mmads laid it out, and whether FixPipe has stored it since."""

from perfmodel.base.arith import ceil_div
from perfmodel.check.cells import overlap
from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.scripts import Action, Touch
from perfmodel.check.signals import Lane
from perfmodel.numerics.layouts import FRACTAL_ROWS
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory
from perfmodel.program.work import Mmad

_NO_STRIDE = (
    "An Mmad has no stride: it packs its blocks of 16 columns m rows apart. Compute all the rows at once, "
    "or give each result a tile of its own."
)
_START = "Start each tile without `accumulate`. If this is a running sum, a reference that passes shows it."
_CLEAR = "Start each tile with cmatrixInitVal, unless this is a running sum."


class Accumulators:
    """One AIC's. It takes the cube's and FixPipe's work in an order that the flags allow."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.last: dict[int, tuple[Action, Action | None]] = {}
        """By cell: the Mmad that wrote it, and any FixPipe that has read it since."""
        self.tiles: dict[object, dict[Tile, Action]] = {}
        """By buffer: the windows that hold a result."""
        self.overwritten: dict[Action, Action] = {}
        """The results that a packed one has spread over, and its Mmad."""
        self.compared: set[object] = set()

    def use(self, lane: Lane, action: Action) -> None:
        assert action.effect
        for touch in action.effect.touches:
            if touch.tile.memory is Memory.L0C:
                if touch.writes:
                    self._write(action, touch)
                else:
                    self._read(lane, action, touch)

    def _write(self, action: Action, touch: Touch) -> None:
        self.last.update(dict.fromkeys(touch.cells, (action, None)))
        self.overwritten.pop(action, None)
        if touch.tile.buffer.raw:
            return
        tile, windows = touch.tile, self.tiles.setdefault(touch.tile.buffer.address, {})
        for other, writer in list(windows.items()) if tile not in windows or len(windows) > 1 else ():
            if other is tile or overlap(other, tile):
                del windows[other]
            elif max(_packed(other).start, _packed(tile).start) < min(_packed(other).stop, _packed(tile).stop):
                self.overwritten[writer] = action
        windows[tile] = action

    def _read(self, lane: Lane, action: Action, touch: Touch) -> None:
        for cell in touch.cells:
            if last := self.last.get(cell):
                self.last[cell] = last[0], action
                if culprit := self.overwritten.get(last[0]):
                    self._layout(
                        lane, action, touch.tile, culprit, f"an Mmad spreads over another result in {touch.tile.name}"
                    )
                if (action, last) not in self.compared:
                    self.compared.add((action, last))
                    self._compare(lane, action, touch.tile, *last)

    def _compare(self, lane: Lane, action: Action, tile: Tile, writer: Action, store: Action | None) -> None:
        reader, mmad, core = action.instruction, writer.instruction, lane.stream
        assert isinstance(mmad, Mmad)
        accumulates = isinstance(reader, Mmad)
        if not tile.buffer.raw and _strides_differ(tile, mmad.c, accumulates):  # raw ones are computed as they lie
            self._layout(
                lane, action, tile, writer, f"{tile.name} is read with another stride than it was written with"
            )
        if accumulates and store:
            self.findings.add(
                Kind.STALE,
                (reader, store.instruction),
                lane.cores,
                f"an Mmad accumulates onto a result in {tile.name} of L0C that FixPipe has already stored",
                cite(core, store.instruction, "stores it"),
                cite(core, reader, "adds to it"),
                _CLEAR if tile.buffer.raw else _START,
            )

    def _layout(self, lane: Lane, reader: Action, tile: Tile, writer: Action, headline: str) -> None:
        mmad = writer.instruction
        assert isinstance(mmad, Mmad)
        self.findings.add(
            Kind.L0C_LAYOUT,
            (mmad, reader.instruction),
            lane.cores,
            headline,
            cite(lane.stream, mmad, f"writes {list(mmad.c.shape)} of it"),
            cite(lane.stream, reader.instruction, f"reads {list(tile.shape)} of it"),
            _NO_STRIDE,
        )


def _strides_differ(tile: Tile, result: Tile, accumulates: bool) -> bool:
    read, written = _fractal_rows(tile), _fractal_rows(result)
    wide, short = result.columns > FRACTAL_ROWS, len(written) * FRACTAL_ROWS < result.height
    return (
        (wide and not set(read) <= set(written))
        or (wide and short and not set(_fractal_columns(tile)) <= set(_fractal_columns(result)))
        or (accumulates and tile.columns > FRACTAL_ROWS and not set(written) <= set(read))
    )


def _packed(tile: Tile) -> range:
    """The bytes that the chip writes for a result in this window."""
    return range(tile.address, tile.address + tile.nbytes)


def _fractal_rows(tile: Tile) -> range:
    first = tile.start // (tile.pitch or 1)
    return range(first // FRACTAL_ROWS, ceil_div(first + tile.rows, FRACTAL_ROWS))


def _fractal_columns(tile: Tile) -> range:
    first = (tile.start - tile.base) % (tile.pitch or 1)
    return range(first // FRACTAL_ROWS, ceil_div(first + tile.columns, FRACTAL_ROWS))
