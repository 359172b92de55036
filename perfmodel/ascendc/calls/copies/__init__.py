from perfmodel.ascendc.calls.registry import call
from perfmodel.program.units import CoreKind


@call("DataCopy", on=CoreKind.AIV)
def data_copy(core, dst, src, count):
    core.copy(core.run(dst, count), core.run(src, count), aligned=True)
