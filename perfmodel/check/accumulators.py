"""What L0C holds: how the last Mmad laid it out, and whether FixPipe has stored it since."""

from perfmodel.base.arith import ceil_div
from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.scripts import Op, Touch
from perfmodel.check.signals import Lane
from perfmodel.numerics.layouts import FRACTAL_ROWS
from perfmodel.program.instructions import Mmad
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory


class Accumulators:
    """One AIC's. It takes the cube's and FixPipe's work in an order that the flags allow."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.last: dict[int, tuple[Op, Op | None]] = {}
        """By cell: the Mmad that wrote it, and any FixPipe that has read it since."""
        self.compared: set[object] = set()

    def use(self, lane: Lane, op: Op) -> None:
        assert op.effect
        for touch in op.effect.touches:
            if touch.tile.memory is Memory.L0C:
                if touch.writes:
                    self.last.update(dict.fromkeys(touch.cells, (op, None)))
                else:
                    self._read(lane, op, touch)

    def _read(self, lane: Lane, op: Op, touch: Touch) -> None:
        for cell in touch.cells:
            if last := self.last.get(cell):
                self.last[cell] = last[0], op
                if (op, last) not in self.compared:
                    self.compared.add((op, last))
                    self._compare(lane, op, touch.tile, *last)

    def _compare(self, lane: Lane, op: Op, tile: Tile, writer: Op, store: Op | None) -> None:
        reader, mmad, core = op.instruction, writer.instruction, lane.stream
        assert isinstance(mmad, Mmad)
        accumulates, read, written = isinstance(reader, Mmad), _fractal_rows(tile), _fractal_rows(mmad.c)
        if (mmad.c.columns > FRACTAL_ROWS and not set(read) <= set(written)) or (
            accumulates and tile.columns > FRACTAL_ROWS and not set(written) <= set(read)
        ):
            self.findings.add(
                Kind.L0C_LAYOUT,
                (mmad, reader),
                lane.cores,
                f"{tile.name} is read with another stride than it was written with",
                cite(core, mmad, f"writes {list(mmad.c.shape)} of it"),
                cite(core, reader, f"reads {list(tile.shape)} of it"),
                "An Mmad has no stride: it packs its blocks of 16 columns m rows apart. Store each window of rows by "
                "itself, or compute all the rows at once.",
            )
        if accumulates and store:
            self.findings.add(
                Kind.STALE,
                (reader, store.instruction),
                lane.cores,
                f"an Mmad accumulates onto a result in {tile.name} of L0C that FixPipe has already stored",
                cite(core, store.instruction, "stores it"),
                cite(core, reader, "adds to it"),
                "Start each tile without `accumulate`. If this is a running sum, a reference that passes shows it.",
            )


def _fractal_rows(tile: Tile) -> range:
    first = tile.start // (tile.pitch or 1)
    return range(first // FRACTAL_ROWS, ceil_div(first + tile.rows, FRACTAL_ROWS))
