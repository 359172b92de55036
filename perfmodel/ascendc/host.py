"""Runs a program, answers its host code, and records each launch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from perfmodel.ascendc import calls
from perfmodel.ascendc.arguments import Arguments
from perfmodel.ascendc.blocks import END
from perfmodel.ascendc.build import Images
from perfmodel.ascendc.child import Child, Stopped
from perfmodel.ascendc.diagnostics import not_modelled
from perfmodel.ascendc.memory import Block, DeviceMemory
from perfmodel.ascendc.recording import Recording, SourceLaunch
from perfmodel.ascendc.settings import SourceSettings
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.chip import Chip
from perfmodel.lang.fibres import Stuck
from perfmodel.program.code import code_at
from perfmodel.program.instructions import Source
from perfmodel.program.program import Stream
from perfmodel.program.units import CoreKind, Pipe
from perfmodel.program.work import Work

MAX_LAUNCHES = 1000
MOST_LINES = 10  # of a stopped program's output, in the message


class Host:
    def __init__(
        self,
        images: Images,
        settings: SourceSettings,
        chip: Chip,
        memory: DeviceMemory,
        arguments: Arguments | None,
        with_data: bool,
    ) -> None:
        self.images, self.settings, self.chip, self.memory = images, settings, chip, memory
        self.site = Source(str(settings.file), 0)
        """The line of the host's latest call."""
        self.call = ""
        self.arguments, self.with_data = arguments, with_data
        self.first_read_back: int | None = None
        """How many launches there were when the host first copied a result back."""
        self.skipped_from: Source | None = None
        self._results: set[Block] = set()
        self.folder = settings.cwd or Path.cwd()
        self.refused: dict[str, object] = {}
        """What is not modelled, and where. A launch goes on after one, to find the rest."""
        self.warnings: list[str] = []
        self.launches: list[SourceLaunch] = []
        self._calls: Counter[Stream | None] = Counter()

    def run(self) -> int:
        """Returns the exit status."""
        self.child = child = Child(self.images, self.settings, self.memory)
        try:
            with closing(child):
                try:
                    self._serve()
                    status = 0 if self.skipped_from else child.exit_status
                except Stopped as stopped:
                    raise self.fault(stopped, "the host", self.site) from None
        except (InputError, KernelFault):
            if self.refused:  # whatever came after follows from that
                raise not_modelled(self.refused) from None
            raise
        undefined = "an integer is divided by zero. The chip goes on with an undefined result; here it is 0"
        for launch in self.launches:
            launch.warnings += [*self.warnings, *(f"{line}: {undefined}" for line in child.divisions)]
        return status

    def warn(self, message: str) -> None:
        if (text := f"{self.site}: {message}") not in self.warnings:
            self.warnings.append(text)

    def read_back(self, block: Block) -> None:
        """Without data the program ends at its first look at a result, since all that follows would be wrong."""
        if self.launches and self.first_read_back is None and block in self._results:
            self.first_read_back = len(self.launches)
        if block.skipped:
            self.skipped_from = self.site

    def count(self, stream: Stream | None, more: int) -> None:
        self._calls[stream] += more
        if self._calls[stream] > (limit := self.settings.limits.calls):
            raise Stopped(f"has made {limit:,} calls. If that is no endless loop, raise source.limits.calls")

    def fault(self, stopped: Stopped, who: str, last_call: Source) -> KernelFault:
        source = stopped.source or last_call
        lines = [f"{source if source.line else source.file}: {who} {stopped}"]
        lines += filter(None, [f"    {code_at(source)}".rstrip() + source.chain])
        if source.line and not stopped.source:
            lines.append("  That is the last call that it made.")
        self.child.drain()
        if printed := (self.child.stdout + self.child.stderr)[-2000:].decode(errors="replace").splitlines():
            lines += ["  It last printed:", *(f"    {line}" for line in printed[-MOST_LINES:])]
        return KernelFault("\n".join(lines))

    @contextmanager
    def blaming(self, site: Source, who: str, fatal: bool) -> Iterator[None]:
        """Starts a fault's message with the line and the core. `fatal`: the program cannot go on without a reply."""
        try:
            yield
        except NotModelled as refused:
            self.refused.setdefault(str(refused), site)
            if fatal:
                raise not_modelled(self.refused) from None
        except Stuck:
            raise
        except (InputError, KernelFault) as error:
            text = str(error)
            if getattr(error, "key", ())[:1] == ("source",):  # it is the scenario's fault
                raise
            if not text.startswith(site.file):  # else it is of an earlier instruction, or of another core
                text = f"{site}: {text if text.startswith(who) else f'{who}: {text}'}\n    {code_at(site)}".rstrip()
                text += site.chain
            raise type(error)(text) from None

    def _serve(self) -> None:
        while batch := self.child.next_batch(in_kernel=False):
            words: Sequence[int] = ()
            for call in map(self.child.call, batch.lines):
                self.site, self.call = call.source if call.source.line else self.site, call.name.partition("/")[0]
                if call.name == "<<<>>>":
                    self.child.launched_from = getattr(call.source.callers, "frames", "")
                    self._launch(*call.arguments)
                    self.child.launched_from, words = "", (END,)
                else:
                    with self.blaming(self.site, "the host", fatal=True):
                        words = calls.on_host(self, call)
                if self.refused:
                    raise not_modelled(self.refused)
            if batch.stopped:
                raise batch.stopped
            if self.skipped_from:
                return
            self.count(None, len(batch.lines))
            self.child.reply(words)

    def _launch(
        self, name: str, parameters: str, cubes: int, vectors: int, blocks: int, pointers: Sequence[int]
    ) -> None:
        if not name:
            raise InputError(f"{self.site}: what is launched here is not a __global__ function")
        if len(self.launches) == MAX_LAUNCHES:
            raise Stopped(f"has launched {MAX_LAUNCHES:,} kernels, which is the limit")
        for block in self.memory.blocks:  # the host may have written through the pointer, as it cannot on a real device
            block.written = block.written or bool(self.memory.gm[block.allocation][:4096].any())
        given = zip(map(self.memory.block_at, pointers), parameters.split(), strict=False)
        names = {block: own for block, own in reversed(list(given)) if block and own != "_"}
        before = self.launches[-1] if self.launches else None

        def recording() -> Recording:
            self._calls = Counter({None: self._calls[None]})
            return Recording(self, SourceLaunch(self.chip, name, before), self.site, dict(names))

        done = recording()
        if cubes >= 0 or not self.images.cube:
            done.run(blocks, *((cubes, vectors) if cubes >= 0 else (0, 1)))
            streams = done.streams
        else:
            done, streams = self._infer_kind(recording, blocks)
        if not self.refused:
            done.finish(streams)
        if before:
            before.outputs.clear()
        self.launches.append(done.launch)
        self._results |= done.written

    def _infer_kind(self, recording: Callable[[], Recording], blocks: int) -> tuple[Recording, list[Stream]]:
        """The vendor's compiler goes by the instructions that a kernel has. So it is tried as mixed, to see them."""
        saved = {allocation: held.copy() for allocation, held in self.memory.gm.items() if self.with_data}
        trial, printed = recording(), len(self.child.stdout)
        try:
            trial.run(blocks, 1, self.chip.vector_cores_per_cube)
        except KernelFault:
            if _works(trial, CoreKind.AIC) or not self.child.alive:
                raise
        if _works(trial, CoreKind.AIC):
            mixed = _works(trial, CoreKind.AIV)
            return trial, [stream for stream in trial.streams if mixed or stream.kind is CoreKind.AIC]
        for allocation, held in saved.items():
            self.memory.gm[allocation][:] = held
        self.child.drain()
        del self.child.stdout[printed:]
        again = recording()
        again.run(blocks, 0, 1)
        return again, again.streams


def _works(recording: Recording, kind: CoreKind) -> bool:
    """Whether cores of this kind do anything that the other kind cannot do without."""
    instructions = (each for stream in recording.streams if stream.kind is kind for each, _ in stream)
    return any(
        (isinstance(each, Work) and each.pipe is not Pipe.S) or getattr(getattr(each, "flag", None), "mode", 0) >= 2
        for each in instructions
    )
