"""Says who waits for what, when pipes are left waiting."""

from collections import defaultdict
from collections.abc import Iterator

from perfmodel.check.findings import Findings, Kind, cite, core_names
from perfmodel.check.order import Order
from perfmodel.check.scripts import Action, Line, Link, Outgoing
from perfmodel.check.signals import Lane
from perfmodel.program.instructions import CrossFlag, Flag, Instruction, SlotFlag
from perfmodel.program.program import Stream

MOST_WAITS = 12


def find_deadlock(order: Order, findings: Findings) -> bool:
    held = [(lane, lane.held[1]) for lane in order.lanes if lane.held]
    if not held:
        return False
    coming = _coming_sets(order)
    waits: dict[object, tuple[Instruction, str, str, bool]] = {}
    cores: dict[object, list[Stream]] = defaultdict(list)
    for lane, action in held:
        flag = action.waits
        if isinstance(flag, Flag | SlotFlag):
            setter = coming.get((lane.stream, flag))
            does, hopeless = f"waits for {flag}", setter is None
            why = f"{flag.source} is held up before its set at {setter.source}" if setter else "no set of it is left"
        elif isinstance(flag, CrossFlag):
            does = f"waits for {flag}" if flag.mode else f"waits at the all-core barrier, {flag},"
            why, hopeless = _missing_senders(order, lane, flag, coming)
        elif flag and flag[0] is Link.DRAINED:
            does, why, hopeless = "waits at a barrier", f"{flag[1]} never drains", False
        else:  # the scalar unit never issues its next instruction, and has an entry of its own
            continue
        key = action.instruction.source, lane.pipe, does, hopeless
        waits.setdefault(key, (action.instruction, does, why, hopeless))
        cores[key] += lane.cores
    causes_first = sorted(waits.items(), key=lambda item: not item[1][3])
    lines = [f"{cite(core_names(cores[key]), wait, does)}\n  but {why}" for key, (wait, does, why, _) in causes_first]
    rest = [f"... and {len(lines) - MOST_WAITS} more waits"] if len(lines) > MOST_WAITS else []
    findings.add(Kind.DEADLOCK, (), (), "the kernel never ends", *lines[:MOST_WAITS], *rest)
    return True


def _missing_senders(
    order: Order, lane: Lane, flag: CrossFlag, coming: dict[tuple[Stream, Line], Instruction]
) -> tuple[str, bool]:
    """Who has signalled and who has not, and whether one of them never would."""
    relay = next((relay for relay in order.relays if (lane.stream, flag) in relay.receivers), None)
    if relay is None:
        return f"no core of this launch can signal an {lane.stream.kind} in that mode", True
    arrived: list[Stream] = []
    missing: dict[str, list[Stream]] = defaultdict(list)
    hopeless = False
    for stream, own in relay.senders:
        cores = [stream] if flag.mode else order.seats[stream].cores
        if order.channel(stream, Outgoing(own)).sets:
            arrived += cores
        elif setter := coming.get((stream, Outgoing(own))):
            missing[f"held up before the set at {setter.source}"] += cores
        else:
            missing[f"no set of id {own.id} left"] += cores
            hopeless = True
    verb = "signal" if flag.mode else "arrive"
    parts = [f"{core_names(cores)} cannot {verb} ({reason})" for reason, cores in missing.items()]
    if not flag.mode and order.waves:
        running = len({stream.cluster for stream in order.program.streams})
        if all(stream.kind is lane.stream.kind for stream in order.program.streams):
            running = len(order.program.streams)
        blocks, hopeless = order.program.blocks, True
        late = f"block {running}" if blocks == running + 1 else f"blocks {running} to {blocks - 1}"
        parts.append(f"{late} cannot arrive ({blocks} blocks share {running} cores, and start only as others end)")
    if arrived:
        parts.append(f"only {core_names(arrived)} {'signalled' if flag.mode else 'arrived'}")
    return "; ".join(parts), hopeless


def _coming_sets(order: Order) -> dict[tuple[Stream, Line], Instruction]:
    """The next set of each flag that a waiting pipe has not reached."""
    coming: dict[tuple[Stream, Line], Instruction] = {}
    for lane in order.lanes:
        for action in _rest(lane):
            if action.sets:
                coming.setdefault((lane.stream, action.sets), action.instruction)
    return coming


def _rest(lane: Lane) -> Iterator[Action]:
    if lane.held:
        step, action = lane.held
        current, *later = lane.cluster.scripts[lane.place][step:]
        yield from current[lane.pipe][current[lane.pipe].index(action) :]
        for script in dict.fromkeys(later):
            yield from script.get(lane.pipe, ())
