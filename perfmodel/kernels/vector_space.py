"""The search space of a kernel with the parameters `tile` and `buffers`."""

from collections.abc import Iterator
from math import prod
from typing import Any

import perfmodel.lang as pl

BUFFERS = (2, 1, 3, 4)
WIDTHS = (128, 512, 2048)
FEWEST_ELEMENTS = 32


def tiles_and_buffers(kernel: pl.Kernel, chip: pl.Chip, p: pl.Params) -> Iterator[dict[str, Any]]:
    """Sizes go down from what UB could hold, until the tiles are many and small."""
    most = 2 * chip.memories.ub
    sizes = sorted((factor << power for factor in (2, 3) for power in range(most.bit_length())), reverse=True)
    least, elements, matrix = FEWEST_ELEMENTS, 0, False
    for size in sizes:
        if not least <= size <= most:
            continue
        shaped = [(size // width, width) for width in WIDTHS if matrix and size >= 2 * width]
        for tile in (size, *shaped):
            launches = (kernel.attempt(chip, p, tile=tile, buffers=buffers) for buffers in BUFFERS)
            if not (launch := next(filter(None, launches), None)):
                continue
            resolved = launch.resolved.get("tile", tile)  # so that two ways to ask for one tile are one candidate
            if not elements:
                elements = max(prod(tensor.shape) for tensor in launch.tensors.values())
                matrix = isinstance(resolved, tuple)
                least = max(least, min(size // 16, elements // (8 * chip.vector_cores)))
                most = max(least, 3 * elements // 2)
            if size <= most:
                yield from ({"tile": resolved, "buffers": buffers} for buffers in BUFFERS)
