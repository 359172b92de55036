"""Scale models of long rows, for fitting.

A stream has fewer rows, on an L2 that is smaller by as much. If that is still long, only the first work items of each
core run, and so it is with a matmul, whose pitches matter.
"""

from perfmodel.accuracy.tables import Setup
from perfmodel.chip.files import with_value

ENOUGH_INSTRUCTIONS = 12_000
FEWEST_TILES = 16
FEWEST_ITEMS = 4


def shortened(setup: Setup) -> Setup:
    if setup.whole:
        return setup
    program = setup.program()
    whole, small = program.work_length, setup
    if setup.kernel != "matmul":
        small = _scaled_down(setup, whole)
        program = program if small is setup else small.program()
    items = max(len(stream.steps) for stream in program.streams)
    kept = max(FEWEST_ITEMS, items * ENOUGH_INSTRUCTIONS // program.work_length)
    if 2 * kept <= items:
        small, program = small._replace(steps=kept), program.start(kept)
    return small._replace(scale=whole / program.work_length)


def _scaled_down(setup: Setup, instructions: int) -> Setup:
    params = setup.params
    unit = params.get("cores", setup.chip.vector_cores) * params.get("tile_rows", 1)
    least = unit if setup.kernel == "copy" else FEWEST_TILES * unit * params["tile_elements"] // params["cols"]
    factor = 1
    while instructions > factor * ENOUGH_INSTRUCTIONS and params["rows"] >= 2 * factor * least:
        if params["rows"] % (2 * factor * unit):
            break
        factor *= 2
    if factor == 1:
        return setup
    chip = with_value(setup.chip, "l2.capacity", setup.chip.l2.capacity // factor)
    return setup._replace(params=params | {"rows": params["rows"] // factor}, chip=chip)
