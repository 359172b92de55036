"""Scale models of long rows, for fitting.

First there is less of the same steady state, on an L2 that is smaller by as much. If that is still long, only the
first work items of each core run.
"""

from perfmodel.accuracy.tables import Setup
from perfmodel.chip.files import with_value
from perfmodel.program.work import Work

ENOUGH_INSTRUCTIONS = 12_000
FEWEST_STRIPS = 8
FEWEST_TILES = 16
FEWEST_ITEMS = 6


def shortened(setup: Setup) -> Setup:
    if setup.whole:
        return setup
    whole, _ = _size(setup)
    small = _scaled_down(setup, whole)
    instructions, items = _size(small)
    kept = max(FEWEST_ITEMS, items * ENOUGH_INSTRUCTIONS // instructions)
    if 2 * kept <= items:
        small = small._replace(steps=kept)
    return small._replace(scale=whole / _size(small)[0])


def _size(setup: Setup) -> tuple[int, int]:
    """Its instructions, and the work items of its busiest core."""
    program = setup.program()
    works = sum(
        uses * sum(isinstance(i, Work) for i in template.instructions) for template, uses in program.uses.items()
    )
    return works, max(len(stream.steps) for stream in program.streams)


def _scaled_down(setup: Setup, instructions: int) -> Setup:
    params = setup.params
    if setup.kernel == "matmul":
        unit = max(int(params["l1_tile"][2]), params.get("l1_kb", 0))
        name, least = "k", unit * FEWEST_STRIPS
    else:
        unit = params.get("cores", setup.chip.vector_cores) * params.get("tile_rows", 1)
        name = "rows"
        least = unit if setup.kernel == "copy" else FEWEST_TILES * unit * params["tile_elements"] // params["cols"]
    factor = 1
    while instructions > factor * ENOUGH_INSTRUCTIONS and params[name] >= 2 * factor * least:
        if params[name] % (2 * factor * unit):
            break
        factor *= 2
    chip = with_value(setup.chip, "l2.capacity", setup.chip.l2.capacity // factor)
    return setup._replace(params=params | {name: params[name] // factor}, chip=chip)
