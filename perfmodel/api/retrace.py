"""Simulates a run again with a trace, for its timeline."""

from collections.abc import Sequence
from dataclasses import replace

from perfmodel.base.errors import InputError
from perfmodel.report.charts import page_tracing
from perfmodel.report.painter import Plot
from perfmodel.report.timeline import first_core
from perfmodel.study.launches import record_in_a_row
from perfmodel.study.results import Run
from perfmodel.study.run import device_for, execute
from perfmodel.study.scenario import Case

Origin = tuple[Sequence[Case], int | None]
"""Launches in a row, and a run's place among them. With no place, it is the one launch that a case chooses."""


def timeline_of(run: Run, origin: Origin) -> Plot:
    cases, place = origin
    if place is None:
        launches, place = [cases[0].record()], 0
    elif cases[0].kernel:
        launches = record_in_a_row(list(cases), with_data=False)
    else:
        launches = list(cases[0].execute(with_data=False).launches)
        if len(launches) < len(cases):  # without data, a program ends where its host first reads a result
            launches = list(cases[0].execute(with_data=True).launches)
    if len(launches) == len(cases):
        device = device_for(cases[0], launches)
        programs = [each.program for each in launches if each.program]
        for program in programs[:place]:
            device.launch(program)
        again = execute(cases[place], launches[place], False, page_tracing(programs[place]), device)
        if all(getattr(again.run, key) == getattr(run, key) for key in ("cycles", "instructions", "traffic")):
            return first_core(replace(again, run=run))
    raise InputError(f"the kernel of {run.name}, or a value that it reads, has changed since this run; run it again")
