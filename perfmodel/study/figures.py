"""Sums a simulation up in the profiler's terms."""

from collections import Counter, defaultdict
from typing import Any

from perfmodel.program.instructions import Copy, Mmad, Work
from perfmodel.program.units import PIPES, ROUTES, CoreKind, Pipe
from perfmodel.sim.costs import TICKS_PER_CYCLE
from perfmodel.sim.engine import Core, Machine
from perfmodel.sim.simulate import Simulation
from perfmodel.study.results import Phase

_PROFILE = {
    CoreKind.AIC: {
        "aicore_us": None,
        "mac_us": Pipe.M,
        "scalar_us": Pipe.S,
        "mte1_us": Pipe.MTE1,
        "mte2_us": Pipe.MTE2,
        "fixpipe_us": Pipe.FIX,
    },
    CoreKind.AIV: {
        "aiv_us": None,
        "vec_us": Pipe.V,
        "aiv_scalar_us": Pipe.S,
        "aiv_mte2_us": Pipe.MTE2,
        "aiv_mte3_us": Pipe.MTE3,
    },
}


def figures(simulation: Simulation) -> dict[str, Any]:
    """The fields of a Run that come from the simulation."""
    machine, to_us = simulation.machine, simulation.machine.costs.to_us
    instructions, traffic, phases = _work(machine)
    macs, task_us = sum(sum(phase.macs.values()) for phase in phases), to_us(simulation.duration)
    requested = sum(account.l2_read for account in machine.memory.accounts.values())
    holds = {core: _holds(machine, core) for core in machine.cores.values()}
    loads = {name: time / simulation.duration for name, time in _loads(simulation, holds, traffic).items()}
    return {
        "task_us": task_us,
        "cycles": round(simulation.duration / TICKS_PER_CYCLE),
        "cores": machine.program.blocks,
        "instructions": instructions,
        "profile": _profile(machine, holds),
        "macs": macs,
        "tflops": 2 * macs / task_us / 1e6 if macs else 0.0,
        "traffic": traffic,
        "l2_hit_rate": 1 - traffic["hbm_read"] / requested if requested else 0.0,
        "bottleneck": max(loads, key=loads.__getitem__),
        "loads": loads,
        "pipes": _pipes(machine),
        "core_us": {core.stream.name: to_us(core.end - core.start) for core in machine.cores.values()},
        "phases": phases,
    }


def _work(machine: Machine) -> tuple[int, dict[str, int], list[Phase]]:
    """The copies, Mmads and vector functions: their count, their bytes by path, and their sums by phase."""
    instructions = 0
    traffic = dict.fromkeys(("hbm_read", "hbm_write", *(route[0] for route in ROUTES.values())), 0)
    macs: defaultdict[str, Counter[str]] = defaultdict(Counter)
    gm_bytes: Counter[str] = Counter()
    for template, uses in machine.program.uses.items():
        for work in (instruction for instruction in template.instructions if isinstance(instruction, Work)):
            instructions += uses * work.repeats
            by_type = macs[work.phase]
            if isinstance(work, Mmad):
                by_type[work.a.dtype.name] += uses * work.macs
            elif isinstance(work, Copy):
                moved = uses * work.nbytes
                traffic[work.path] += moved + (uses * work.scales[0].nbytes if work.scales else 0)
                gm_bytes[work.phase] += moved if work.region else 0

    phases, to_us = [], machine.costs.to_us
    for name, by_type in macs.items():
        accounts = [account for (phase, _), account in machine.memory.accounts.items() if phase == name]
        read, written = sum(a.hbm_read for a in accounts), sum(a.hbm_write for a in accounts)
        traffic["hbm_read"] += read
        traffic["hbm_write"] += written
        phases.append(
            Phase(
                name=name,
                start_us=to_us(min((account.first for account in accounts), default=0)),
                end_us=to_us(max((account.last for account in accounts), default=0)),
                macs=dict(by_type),
                gm_bytes=gm_bytes[name],
                hbm_bytes=read + written,
            )
        )
    return instructions, traffic, sorted(phases, key=lambda phase: phase.end_us)


def _holds(machine: Machine, core: Core) -> Counter[Pipe]:
    """How long each pipe would work if it never waited for memory."""
    holds: Counter[Pipe] = Counter()
    for template, uses in core.stream.uses.items():
        for pipe, time in machine.lowering.lowered[template].holds.items():
            holds[pipe] += uses * time
    return holds


def _profile(machine: Machine, holds: dict[Core, Counter[Pipe]]) -> dict[str, float]:
    """The mean over blocks, times the number of waves."""
    profile = {}
    for kind, columns in _PROFILE.items():
        cores = [core for core in holds if core.stream.kind is kind]
        blocks = [core.stream.blocks for core in cores]
        init = machine.costs.from_ns(machine.costs.chip.launch.init)
        totals = {pipe: sum(core.times[pipe].busy for core in cores) for pipe in PIPES[kind]} | {
            None: sum(core.end - core.start for core in cores),
            Pipe.S: sum(holds[core][Pipe.S] for core in cores) + init * sum(blocks),
        }
        for column, pipe in columns.items():
            profile[column] = machine.costs.to_us(totals[pipe]) * max(blocks) / sum(blocks) if cores else 0.0
    return profile


def _pipes(machine: Machine) -> dict[str, dict[str, float]]:
    pipes = {}
    for kind, own in PIPES.items():
        cores = [core for core in machine.cores.values() if core.stream.kind is kind]
        for pipe in own if cores else ():
            pipes[f"{kind} {pipe}"] = {
                f"{state}_us": machine.costs.to_us(sum(getattr(core.times[pipe], state) for core in cores)) / len(cores)
                for state in ("busy", "waiting", "idle")
            }
    return pipes


def _loads(simulation: Simulation, holds: dict[Core, Counter[Pipe]], traffic: dict[str, int]) -> dict[str, float]:
    """The ticks for which each resource itself works. A pipe that waits for memory is not loaded by that."""
    machine, memory = simulation.machine, simulation.machine.memory
    launch, lowered = machine.costs.chip.launch, machine.lowering.lowered
    loads: dict[str, float] = {str(pipe): max(own[pipe] for own in holds.values()) for pipe in Pipe}
    loads["L2"] = sum(uses * lowered[template].l2_time for template, uses in machine.program.uses.items())
    loads["HBM"] = (traffic["hbm_read"] + traffic["hbm_write"]) * memory.hbm_per_byte
    # Latency costs time only where no other pipe works through it.
    loads["latency"] = max(
        min(
            core.times[Pipe.MTE2].busy - core.times[Pipe.MTE2].queued - own[Pipe.MTE2],
            core.end - core.start - max(own.values(), default=0),
        )
        for core, own in holds.items()
    )
    loads["launch"] = max(
        core.start + machine.costs.from_ns(launch.init * core.stream.blocks + launch.completion) for core in holds
    )
    return {name: min(time, simulation.duration) for name, time in loads.items()}
