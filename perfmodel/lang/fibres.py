"""Records blocks one at a time, in order. One that waits for another core's data keeps its place while others go on."""

import threading
from collections import deque
from collections.abc import Callable, Iterable

from perfmodel.base.errors import KernelFault

Block = tuple[int, Callable[[], None]]
"""The core that it runs on, and what records it."""


class Stuck(KernelFault):
    """A block waits for what no other block will do."""


class _Cancelled(BaseException):
    pass


class _Fibre(threading.Thread):
    """A thread only for its stack. It never runs beside the one that resumes it."""

    def __init__(self, core: int, record: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.core, self.record = core, record
        self.ready: Callable[[], bool] = lambda: True
        self.turn, self.paused = threading.Semaphore(0), threading.Semaphore(0)
        self.ended = self.cancelled = False
        self.error: BaseException | None = None
        self.start()

    def run(self) -> None:
        self.turn.acquire()
        try:
            self.record()
        except BaseException as error:
            self.error = error
        self.ended = True
        self.paused.release()

    def resume(self) -> None:
        self.turn.release()
        self.paused.acquire()

    def pause(self) -> None:
        self.paused.release()
        self.turn.acquire()
        if self.cancelled:
            raise _Cancelled


class Fibres:
    """While no block waits there is no thread."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = deque(blocks)
        self.fibres: list[_Fibre] = []
        self.core: int | None = None
        """That of the block on the caller's own stack."""

    def run(self) -> None:
        try:
            while self.blocks or self.fibres:
                if not self.fibres:
                    self.core, record = self.blocks.popleft()
                    record()
                    self.core = None
                elif not self._advance():
                    self.fibres[0].resume()  # it finds that it still cannot go on, and says so from its own line
                    self._reap(self.fibres[0])
        finally:
            for fibre in self.fibres:
                fibre.cancelled = True
                fibre.turn.release()

    def wait_until(self, ready: Callable[[], bool]) -> None:
        me = threading.current_thread()
        if isinstance(me, _Fibre) and me in self.fibres:
            if not ready():
                me.ready = ready
                me.pause()
        else:
            while not ready() and self._advance():
                pass
        if not ready():
            raise Stuck(
                "deadlock: the value to be read comes after a signal that never arrives. In a mixed kernel, "
                "record the core that sends the signal before the one that reads"
            )

    def _advance(self) -> bool:
        """Whether any block could go on, or start."""
        fibre = next((fibre for fibre in self.fibres if fibre.ready()), None)
        if fibre is None:
            busy = {self.core, *(fibre.core for fibre in self.fibres)}
            block = next((block for block in self.blocks if block[0] not in busy), None)
            if block is None:
                return False
            self.blocks.remove(block)
            self.fibres.append(fibre := _Fibre(*block))
        fibre.resume()
        self._reap(fibre)
        return True

    def _reap(self, fibre: _Fibre) -> None:
        if fibre.ended:
            self.fibres.remove(fibre)
        if fibre.error:
            raise fibre.error
