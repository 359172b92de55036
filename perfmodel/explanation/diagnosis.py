"""Says where a run's time goes, and what would help."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from perfmodel.base.errors import InputError
from perfmodel.explanation import waste
from perfmodel.explanation.conflicts import BankConflict, bank_conflicts, sentence
from perfmodel.explanation.critical_path import BARRIER, BUFFER, HBM, L2, LATENCY, LAUNCH, Segment, critical_path
from perfmodel.explanation.ideas import IMBALANCE, chip_ideas, kernel_ideas
from perfmodel.explanation.what_if import Untried, WhatIf, what_ifs
from perfmodel.program.instructions import Instruction, WaitFlag
from perfmodel.program.work import Work
from perfmodel.sim.records import Tracing
from perfmodel.study.expected_error import tie
from perfmodel.study.results import Run
from perfmodel.study.run import Outcome, execute
from perfmodel.study.scenario import Scenario
from perfmodel.study.timeline import short_source

SCHEMA_VERSION = 1
AVOIDABLE = 0.15  # of the task: a wait or an imbalance this large is the limit, before the work itself
NO_GAIN = 0.005
MAX_OPERATIONS = 3_000_000  # their trace takes about 3 GB

_PHRASES = {
    HBM: "HBM bandwidth",
    L2: "L2 bandwidth",
    BUFFER: "waiting for a free buffer",
    BARRIER: "barriers",
    LAUNCH: "the launch",
    "cube": "the cube",
    "vector": "the vector pipe",
}


class Part(BaseModel):
    """Of the critical path."""

    us: float
    share: float


class CausePart(Part):
    cause: str


class PhasePart(Part):
    phase: str
    causes: dict[str, float]


class LinePart(Part):
    source: str
    instruction: str
    cause: str


class Explanation(BaseModel):
    """The format of explain.json."""

    schema_version: int = SCHEMA_VERSION
    summary: list[str]
    limit: str
    """A cause, or load imbalance."""
    run: Run
    critical_path: list[CausePart]
    by_phase: list[PhasePart]
    by_line: list[LinePart]
    bank_conflicts: list[BankConflict]
    what_if: list[WhatIf]
    not_tried: list[Untried]
    roofs: dict[str, float]
    """The time in us below which each of the cube, L2 and HBM could not do this run's work."""
    balance: waste.Balance
    padding_macs: int
    tensors: list[waste.TensorTraffic]
    buffers: list[waste.Occupancy]


def explain(scenario: Scenario, outcome: Outcome) -> Explanation:
    """`outcome` is the scenario as `recorded` ran it."""
    run, simulation = outcome.run, outcome.simulation
    parts = _sums(critical_path(simulation), outcome)
    balance = waste.balance(simulation)
    shares = {part.cause: part.share for part in parts["critical_path"]}
    # Idle cores would not help with the time that goes to what all cores share.
    shares[IMBALANCE] = balance.idle_share * (1 - sum(shares.get(cause, 0) for cause in (HBM, L2, LAUNCH)))
    conflicts = bank_conflicts(simulation)
    ideas = [*kernel_ideas(run, balance), *chip_ideas(run, simulation.program, bool(conflicts))]
    ranked, untried = what_ifs(scenario, outcome, ideas, shares)
    limit = _limit(shares, balance)
    return Explanation(
        summary=[_diagnosis(run, limit, shares, balance), *_advice(ranked, tie(run)), *map(sentence, conflicts[:1])],
        limit=limit,
        run=run,
        **parts,
        bank_conflicts=conflicts,
        what_if=ranked,
        not_tried=untried,
        roofs=waste.roofs(run, outcome.case.chip),
        balance=balance,
        padding_macs=waste.padding(simulation),
        tensors=waste.tensor_traffic(simulation),
        buffers=waste.occupancy(simulation),
    )


def recorded(scenario: Scenario) -> Outcome:
    """Simulates the scenario itself, with no data, and traces all of it."""
    with scenario.located():
        case = scenario.case(scenario.name, {})
        launch = case.record()
        assert launch.program
        if (total := launch.program.work_length) > MAX_OPERATIONS:
            raise InputError(
                f"explain keeps every operation in memory, up to {MAX_OPERATIONS:,}, and this run has {total:,}. "
                "Explain a smaller problem with the same tiles; `run` has no such limit"
            )
        return execute(case, launch, tracing=Tracing())


def _sums(path: Sequence[Segment], outcome: Outcome) -> dict[str, Any]:
    to_us, whole = outcome.simulation.costs.to_us, outcome.simulation.duration
    by_instruction: Counter[tuple[Instruction | None, str]] = Counter()
    for start, end, cause, instruction in path:
        by_instruction[instruction, cause] += end - start
    causes: Counter[str] = Counter()
    phases: dict[str, Counter[str]] = {}
    lines: Counter[tuple[str, str, str]] = Counter()
    for (instruction, cause), time in by_instruction.items():
        causes[cause] += time
        phases.setdefault(instruction.phase if instruction else LAUNCH, Counter())[cause] += time
        lines[short_source(instruction.source) if instruction else "", _name(instruction), cause] += time

    def part(time: int) -> dict[str, float]:
        return {"us": to_us(time), "share": time / whole}

    return {
        "critical_path": [CausePart(cause=cause, **part(time)) for cause, time in causes.most_common()],
        "by_phase": [
            PhasePart(phase=phase, causes={c: to_us(t) for c, t in own.most_common()}, **part(own.total()))
            for phase, own in phases.items()
        ],
        "by_line": [
            LinePart(source=source, instruction=name, cause=cause, **part(time))
            for (source, name, cause), time in lines.most_common()
        ],
    }


def _name(instruction: Instruction | None) -> str:
    """The slots of a queue count as one."""
    if isinstance(instruction, Work | WaitFlag):
        name = instruction.name if isinstance(instruction, Work) else f"wait for {instruction.flag}"
        return re.sub(r"\[\d+\]", "", name)
    return re.sub(r"(?<=.)([A-Z])", r" \1", type(instruction).__name__).lower() if instruction else ""


def _limit(shares: Mapping[str, float], balance: waste.Balance) -> str:
    if balance.working < balance.cores and balance.rounds > 1 and balance.last_round == balance.working:
        shares = {**shares, IMBALANCE: 0}  # the user chose few cores, and they share the work evenly
    largest = max((cause for cause in shares if cause != IMBALANCE), key=shares.__getitem__, default=LAUNCH)
    loss = max((BUFFER, BARRIER, IMBALANCE), key=lambda cause: shares.get(cause, 0))
    return loss if shares.get(loss, 0) >= AVOIDABLE and largest not in (HBM, L2, LATENCY, LAUNCH) else largest


def _diagnosis(run: Run, limit: str, shares: Mapping[str, float], balance: waste.Balance) -> str:
    idle = f"the chip's {balance.cores} cores are idle for {balance.idle_share:.0%} of the time"
    if limit == IMBALANCE:
        text = f"This run takes {run.task_us:,.2f} us and is limited by load imbalance: {idle}"
    else:
        text = f"This run takes {run.task_us:,.2f} us and is limited by {_PHRASES.get(limit, limit)}"
        text += f", with {shares.get(limit, 0):.0%} of the critical path"
    others = [cause for cause, share in shares.items() if cause not in (limit, IMBALANCE) and share >= 0.1][:2]
    if others:
        whole = " of the critical path" if limit == IMBALANCE else ""
        amounts = [f"{shares[cause]:.0%} to {_PHRASES.get(cause, cause)}" for cause in others]
        text += "; " + " and ".join(amounts).replace("% to", f"%{whole} goes to", 1)
    if limit != IMBALANCE and shares[IMBALANCE] >= AVOIDABLE:
        text += f"; and {idle} (load imbalance)"
    return f"{text}.{_qualification(limit, shares)}"


def _qualification(limit: str, shares: Mapping[str, float]) -> str:
    """Where the shares alone would seem to contradict the limit."""
    path = {cause: share for cause, share in shares.items() if cause != IMBALANCE}
    if limit == IMBALANCE:
        return " The path is the busiest core's, and it would be shorter if the idle cores took some of its work."
    if (largest := max(path, key=path.__getitem__, default=limit)) != limit:
        return (
            f" More time goes to {_PHRASES.get(largest, largest)}, but that is the work itself, and the limit is the "
            "largest loss that the kernel can avoid."
        )
    return " That is the largest cause, but the others together take longer." if path.get(limit, 1) < 0.5 else ""


def _advice(ranked: Sequence[WhatIf], margin: float) -> Iterator[str]:
    for kind, opening, otherwise in (
        ("kernel", "The legal change that helps most is", "No change to the kernel that was tried makes it faster."),
        ("chip", "On the chip, what helps most is", "No one change to the chip that was tried makes it faster."),
    ):
        best = next((each for each in ranked if each.kind == kind and each.gain >= NO_GAIN), None)
        if best is None:
            yield otherwise
            continue
        change = best.change[0].lower() + best.change[1:]
        doubt = ", which the chip may not bear out" if best.gain < margin else ""
        yield f"{opening} {change}: {best.task_us:,.2f} us, {best.gain:.1%} less{doubt}."
