"""Sums a simulation up in the profiler's terms."""

from collections import Counter, defaultdict
from typing import Any

from perfmodel.program.units import PIPES, ROUTES, CoreKind, Pipe
from perfmodel.sim.costs import TICKS_PER_CYCLE
from perfmodel.sim.records import Simulation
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
    to_us = simulation.costs.to_us
    instructions, traffic, phases = _work(simulation)
    macs, task_us = sum(sum(phase.macs.values()) for phase in phases), to_us(simulation.duration)
    requested = sum(account.l2_read for account in simulation.traffic.accounts.values())
    loads = {name: min(time / simulation.duration, 1.0) for name, time in _loads(simulation).items()}
    return {
        "task_us": task_us,
        "cycles": round(simulation.duration / TICKS_PER_CYCLE),
        "cores": simulation.program.blocks,
        "instructions": instructions,
        "profile": _profile(simulation),
        "macs": macs,
        "tflops": 2 * macs / task_us / 1e6 if macs else 0.0,
        "traffic": traffic,
        "l2_hit_rate": 1 - traffic["hbm_read"] / requested if requested else 0.0,
        "bottleneck": max(loads, key=loads.__getitem__),
        "loads": loads,
        "pipes": _pipes(simulation),
        "core_us": {stream.name: to_us(core.end - core.start) for stream, core in simulation.cores.items()},
        "phases": phases,
    }


def _work(simulation: Simulation) -> tuple[int, dict[str, int], list[Phase]]:
    """The instructions that touch data: their count, their bytes by path, and their sums by phase."""
    instructions = 0
    traffic = dict.fromkeys(("hbm_read", "hbm_write", *(route[0] for route in ROUTES.values())), 0)
    macs: defaultdict[str, Counter[str]] = defaultdict(Counter)
    gm_bytes: Counter[str] = Counter()
    for work, uses in simulation.program.distinct_work:
        instructions += uses * work.repeats
        demand, by_type = work.demand, macs[work.phase]
        if demand.cube_type:
            by_type[demand.cube_type] += uses * demand.macs
        if demand.path and work.reads:  # a fill is timed as a copy, but moves nothing
            traffic[demand.path] += uses * (demand.nbytes + demand.scale_bytes)
        if demand.bursts:
            gm_bytes[work.phase] += uses * demand.nbytes

    phases, to_us = [], simulation.costs.to_us
    for name, by_type in macs.items():
        accounts = [account for (phase, _), account in simulation.traffic.accounts.items() if phase == name]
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


def _profile(simulation: Simulation) -> dict[str, float]:
    """The mean over blocks, times the number of waves."""
    profile, costs = {}, simulation.costs
    init = min(costs.init, costs.from_ns(costs.chip.launch.init_busy))
    for kind, columns in _PROFILE.items():
        cores = [core for stream, core in simulation.cores.items() if stream.kind is kind]
        blocks = [stream.blocks for stream in simulation.cores if stream.kind is kind]
        totals = {pipe: sum(core.pipes[pipe].busy for core in cores) for pipe in PIPES[kind]} | {
            None: sum(core.end - core.start for core in cores),
            Pipe.S: sum(core.issue for core in cores) + init * sum(blocks),
        }
        for column, pipe in columns.items():
            profile[column] = costs.to_us(totals[pipe]) * max(blocks) / sum(blocks) if cores else 0.0
    return profile


def _pipes(simulation: Simulation) -> dict[str, dict[str, float]]:
    pipes = {}
    for kind, own in PIPES.items():
        cores = [core for stream, core in simulation.cores.items() if stream.kind is kind]
        for pipe in own if cores else ():
            busy, waiting = (
                sum(core.pipes[pipe].busy for core in cores),
                sum(core.pipes[pipe].waiting for core in cores),
            )
            idle = sum(core.end - core.start for core in cores) - busy - waiting
            times = {"busy_us": busy, "waiting_us": waiting, "idle_us": idle}
            pipes[f"{kind} {pipe}"] = {name: simulation.costs.to_us(time) / len(cores) for name, time in times.items()}
    return pipes


def _loads(simulation: Simulation) -> dict[str, float]:
    """The ticks for which each resource itself works. A pipe that waits for memory is not loaded by that."""
    cores, launch = simulation.cores.values(), simulation.costs.chip.launch
    own = [{Pipe.S: core.issue} | {pipe: each.work for pipe, each in core.pipes.items()} for core in cores]
    loads: dict[str, float] = {str(pipe): max([times.get(pipe, 0) for times in own]) for pipe in Pipe}
    loads["L2"], loads["HBM"] = simulation.traffic.l2_time, simulation.traffic.hbm_time
    # Latency costs time only where no other pipe works through it.
    loads["latency"] = max(
        min(
            (loader := core.pipes[Pipe.MTE2]).busy - loader.queued - loader.work,
            core.end - core.start - max(times.values()),
        )
        for core, times in zip(cores, own, strict=True)
    )
    loads["launch"] = max(
        core.start + simulation.costs.from_ns(launch.init * stream.blocks + launch.completion)
        for stream, core in simulation.cores.items()
    )
    return loads
