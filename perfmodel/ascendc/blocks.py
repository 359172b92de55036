"""Runs one block of a launch on one core: it takes the program's calls, and replays or handles each."""

import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING

from perfmodel.ascendc import calls
from perfmodel.ascendc.child import Stopped
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.memory import GRANULE
from perfmodel.ascendc.replay import Mode, remember
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.instructions import BlockStart
from perfmodel.program.program import Stream
from perfmodel.program.units import CoreKind, Pipe

if TYPE_CHECKING:
    from perfmodel.ascendc.recording import Recording

END, START, RESUME = range(3)  # the commands of runtime/cores.cpp


class BlockRun:
    def __init__(self, recording: "Recording", stream: Stream, fibre: int, block: int) -> None:
        self.recording, self.host, self.stream, self.fibre, self.block = recording, recording.host, stream, fibre, block
        self.ratio = 1 if stream.kind is CoreKind.AIC else recording.ratio
        self.sub_index = (stream.vector_core or 0) % self.ratio
        self.core = SourceCore(recording, stream, block * self.ratio + self.sub_index, recording.count * self.ratio)
        self.mode = self.live = self._find_mode()
        """The core's states are those of `live`. Replays move `mode` on without them."""
        self.asked = self.ended = False

    def run(self) -> None:
        recording, core, stream, child = self.recording, self.core, self.stream, self.host.child
        if stream.blocks:
            core.barrier()
            recording.settle(stream)
        core.emit(BlockStart, Pipe.S)
        stream.blocks += 1
        place = stream.kind is CoreKind.AIC, self.block, recording.ub_offset(stream)
        child.reply((START, self.fibre, *place, core.index, self.sub_index, self.ratio))
        try:
            while batch := child.next_batch(in_kernel=True):
                for address, writes in batch.raw:
                    recording.note_raw(address, bool(writes))
                words = self._take(batch.lines)
                if batch.stopped:
                    raise batch.stopped
                if self.ended:
                    break
                self.host.count(stream, len(batch.lines))
                if self.asked:
                    recording.settle(stream)
                child.reply((RESUME, self.fibre, *words))
        except Stopped as stopped:
            raise self.host.fault(stopped, stream.name, core.site) from None
        self._wake()
        calls.close(core)

    def _take(self, lines: Sequence[bytes]) -> Sequence[int]:
        """Returns the reply to the last. This loop sees every call of a launch, so it does little."""
        steps, granules, mode = self.stream.steps, self.recording.granules, self.mode
        words: Sequence[int] = ()
        known = None
        for line in lines:
            number, _, rest = line.partition(b" ")
            key: object = line
            address = int(rest) if rest.isdigit() else 0
            if address:
                key = number, granules.get(address // GRANULE), address % BLOCK_BYTES
            known = mode.known.get(key)
            if known is None or not known.lowest <= address <= known.highest:
                self.mode, known = mode, None
                words, mode = self._handle(line, key, address), self.mode
                continue
            mode = known.mode
            if known.step:
                steps.append(known.moved_to(address) if address else known.step)
        self.mode = mode
        if known:
            self.asked, self.core.site, words = known.asks, known.source, ()
        return words

    def _handle(self, line: bytes, key: object, address: int) -> Sequence[int]:
        core, steps, call = self.core, self.stream.steps, self.host.child.call(line)
        self.asked, self.ended = call.asks, call.name == "end of block"
        if self.ended:
            return ()
        self._wake()
        core.site, core.call = call.source if call.source.line else core.site, call.name.partition("/")[0]
        core.replayable, core.mode_changed = True, False
        before, first = self.mode, len(steps)
        words: Sequence[int] | None = None
        with self.host.blaming(core.site, self.stream.name, call.asks):
            words = calls.on_core(core, call)
        if core.mode_changed:
            self.mode = self.live = self._find_mode()
        if core.replayable and words == () and (address or b" " not in line):
            block = self.recording.granules.get(address // GRANULE)
            if known := remember(steps[first:], self.mode, call, address, block):
                before.known[key] = known
                steps[first:] = [known.moved_to(address)] if address else steps[first:]
        return words or ()

    def _wake(self) -> None:
        self.core._recorder.template = None
        if self.live is not self.mode:
            self.core.plain, self.live = pickle.loads(self.mode.states), self.mode

    def _find_mode(self) -> Mode:
        core, stream = self.core, self.stream
        states, buffers = pickle.dumps(core.plain), [(*at, own.size, own.name) for at, own in core.declared.items()]
        return self.recording.modes.setdefault((stream.kind, stream.vector_core, states, *buffers), Mode(states))
