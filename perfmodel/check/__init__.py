"""The sanitizer: it finds the faults of a recorded program from the order of its instructions, with no timing."""

from collections.abc import Collection

from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import KernelFault
from perfmodel.check.alignment import find_misaligned
from perfmodel.check.deadlock import find_deadlock
from perfmodel.check.findings import DOUBTS, Finding, Findings, Kind, report
from perfmodel.check.gm import find_gm_races
from perfmodel.check.layouts import mixed_tiles
from perfmodel.check.order import Order
from perfmodel.check.overlap import find_overlaps
from perfmodel.check.scripts import alike_clusters
from perfmodel.check.unwritten import find_unwritten
from perfmodel.program.program import Program


def sanitize(program: Program, doubts: Collection[Kind] = DOUBTS) -> list[Finding]:
    """Raises one KernelFault that lists the distinct findings, if there are any.

    If all are `doubts`, they are returned. It may change how buffers are laid out: see layouts.py.
    """
    found = find_faults(program)
    if any(finding.kind is not Kind.DUMMY for finding in found) and (mixed := mixed_tiles(program)):
        for tile in mixed:
            tile.lay_in_rows()
        found = find_faults(program)
    if any(finding.kind not in doubts for finding in found):
        raise KernelFault(report(found))
    return found


@collector_paused()
def find_faults(program: Program) -> list[Finding]:
    findings = Findings()
    clusters = alike_clusters(program)
    order = Order(program, clusters, findings)
    order.run()
    if not find_deadlock(order, findings):
        order.find_left_set()
    holes = find_gm_races(order, findings)
    if all(finding.kind in (*DOUBTS, Kind.UNANSWERED) for finding in findings.values()):  # a race leaves all undefined
        find_unwritten(order, holes, findings)
    find_misaligned(clusters, findings)
    find_overlaps(program, findings)
    return findings.sorted()
