from perfmodel.ascendc.calls.registry import call
from perfmodel.program.units import CoreKind


@call("Cast", on=CoreKind.AIV)
def cast(core, dst, src, mode, count):
    core.cast(core.run(dst, count), core.run(src, count), mode)


@call("Add", on=CoreKind.AIV)
def add(core, dst, a, b, count):
    core.add(*(core.run(each, count) for each in (dst, a, b)))
