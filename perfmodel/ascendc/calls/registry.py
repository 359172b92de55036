"""The table of handlers."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Call, NotModelled, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.program.units import CoreKind

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

Function = TypeVar("Function", bound=Callable[..., Any])


class Handler(NamedTuple):
    function: Callable[..., Any]
    on_host: bool
    kind: CoreKind | None = None
    estimated: bool = False
    architectures: tuple[int, ...] = ()


HANDLERS: dict[str, Handler] = {}


def call(
    *names: str, on: CoreKind | None = None, estimated: bool = False, architectures: tuple[int, ...] = ()
) -> Callable[[Function], Function]:
    """Decorates `handler(core, *arguments)`, which returns a number or several if the header asks.

    "DataCopy/ND2NZ" is an overload of DataCopy. `on` is the kind of core whose work it is, if only one's. `estimated`
    says that its instructions are not published. `architectures` are those that have it, if not all do.
    """
    return _register(names, False, on, estimated, architectures)


def host_call(*names: str) -> Callable[[Function], Function]:
    """Decorates `handler(host, *arguments)`. A kernel may make these calls too."""
    return _register(names, True)


def _register(names: Sequence[str], *fields: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        assert not HANDLERS.keys() & names, names
        HANDLERS.update(dict.fromkeys(names, Handler(function, *fields)))
        return function

    return register


def on_core(core: SourceCore, made: Call) -> Sequence[int]:
    handler = HANDLERS[made.name]
    if handler.on_host:
        core.replayable = False
        return on_host(core.recording.host, made)
    if handler.kind and not core.takes(handler.kind):
        return ()
    if handler.architectures and core.chip.architecture not in handler.architectures:
        raise NotModelled(f"{core.call}, which {core.chip.name} does not have,")
    if handler.estimated:
        core.estimate()
    return _handle(handler, core, made)


def on_host(host: "Host", made: Call) -> Sequence[int]:
    if not (handler := HANDLERS[made.name]).on_host:
        raise KernelFault(f"{host.call} belongs in a kernel")
    return _handle(handler, host, made)


def _handle(handler: Handler, first: object, made: Call) -> Sequence[int]:
    reply = handler.function(first, *made.arguments)
    for argument in made.arguments:
        if isinstance(argument, Struct):
            argument.require_all_read()
    return () if reply is None else (int(reply),) if isinstance(reply, Integral) else tuple(map(int, reply))


def close(core: SourceCore) -> None:
    """At the end of a block, each of the core's states that has a `close` may issue what it still owes."""
    _tell(core, "close")


def finish(core: SourceCore) -> None:
    """Once all data are computed, each that has a `finish` may amend what it issued."""
    _tell(core, "finish")


def _tell(core: SourceCore, method: str) -> None:
    for state in (*core.plain.values(), *core.others.values()):
        if hasattr(state, method):
            getattr(state, method)(core)


@host_call("not modelled")
def _refuse(_: "Host", what: str) -> None:
    raise NotModelled(what)
