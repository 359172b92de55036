"""The block sizes, the buffers that follow from them, and how `auto` and `tune` choose them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels import links
from perfmodel.kernels.attention.params import AttentionParams, Problem
from perfmodel.kernels.tiling import FRACTAL, refuse, require_multiple

SIDE = 128  # the most columns of one Mmad
MOST_SLOTS = 4
CHUNK = 8192  # the elements that an AIV works on at once
HEIGHTS = (128, 64, 256, 96, 32, 16)
WIDTHS = (128, 256, 512, 64, 1024)
SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
LOOKAHEADS = (2, 3, 1)
_FEWEST_KEYS = 256  # that repay a split


@dataclass(frozen=True)
class Blocks:
    """The names of the first four are those of the parameters."""

    block_q: int
    block_kv: int
    kv_splits: int
    lookahead: int
    problem: Problem
    chip: pl.Chip

    @property
    def depth(self) -> int:
        """Of an Mmad, so that L0A and L0B each hold two operands."""
        room = min(self.chip.memories.l0a // self.block_q, self.chip.memories.l0b // SIDE) // self._bytes(2)
        return next((depth for depth in (SIDE, 64, 32) if depth <= room), FRACTAL)

    @property
    def l0c_slots(self) -> int:
        """P V takes one for each SIDE columns."""
        room = self.chip.memories.l0c // (4 * self.block_q * SIDE)
        return max(pl.ceil_div(self.problem.v_head_dim, SIDE), MOST_SLOTS if room >= MOST_SLOTS else min(2, room))

    @property
    def row(self) -> int:
        """The elements that a key or a value takes in L1."""
        return pl.round_up(max(self.problem.p.head_dim, self.problem.v_head_dim), FRACTAL)

    @property
    def strip(self) -> int:
        """The keys of one load. Two loads may take a little over half of L1."""
        room = self.chip.memories.l1 * 0.3 // self._bytes(self.row)
        return next((keys for keys in (SIDE, 64, 32) if keys <= room), FRACTAL)

    @property
    def kv_slots(self) -> int:
        return next((n for n in (MOST_SLOTS, 3) if self._l1_bytes(self.q_slots, n) <= self.chip.memories.l1), 2)

    @property
    def p_slots(self) -> int:
        """In L1. On chip they are the link's, and hold all the blocks between the two products."""
        return self.link_slots if links.on_chip(self.chip) else 2

    @property
    def q_slots(self) -> int:
        return 2 if self._l1_bytes(2, 2) <= self.chip.memories.l1 else 1

    @property
    def link_slots(self) -> int:
        return max(2, self.lookahead + 1)

    @property
    def s_slots(self) -> int:
        return 2 if links.on_chip(self.chip) else self.link_slots

    @property
    def o_slots(self) -> int:
        return (2 if self._ub_bytes(2) <= self._ub else 1) if links.on_chip(self.chip) else self.link_slots

    def chunk_rows(self, columns: int) -> int:
        return min(links.chunk_rows(CHUNK, columns), links.rows_an_aiv(self.chip, self.block_q))

    @property
    def chunk_elements(self) -> int:
        widths = self.block_kv, self.problem.v_head_dim
        return max(self.chunk_rows(width) * pl.round_up(width, FRACTAL) for width in widths)

    @property
    def output_bytes(self) -> int:
        """Of a slot for P, the output, or a split's part of it."""
        width = self.problem.v_head_dim
        part = 4 * self.chunk_rows(width) * pl.round_up(width, FRACTAL) if self.kv_splits > 1 else 0
        return max(self._bytes(self.chunk_elements), part)

    @property
    def fits(self) -> bool:
        l0c = 4 * self.l0c_slots * self.block_q * SIDE <= self.chip.memories.l0c
        return l0c and self._l1_bytes(1, 2) <= self.chip.memories.l1 and self._ub_bytes(1) <= self._ub

    @property
    def _ub(self) -> int:
        return self.chip.memories.ub - self.chip.memories.ub_reserved

    def _bytes(self, elements: int) -> int:
        return self.problem.p.dtype.bytes(elements)

    def _l1_bytes(self, q_slots: int, kv_slots: int) -> int:
        q = q_slots * pl.round_up(self.problem.p.head_dim, FRACTAL)
        return self._bytes(self.block_q * (q + self.p_slots * self.block_kv) + kv_slots * self.strip * self.row)

    def _ub_bytes(self, o_slots: int) -> int:
        rows, width = links.rows_an_aiv(self.chip, self.block_q), pl.round_up(self.problem.v_head_dim, FRACTAL)
        inboxes = rows * (2 * self.block_kv + o_slots * width) if links.on_chip(self.chip) else 2 * self.chunk_elements
        statistics = 3 * (self.link_slots + 1) * rows + self.block_q + self.block_kv
        return 4 * (inboxes + rows * width + statistics) + 2 * self.output_bytes


def choose(problem: Problem, chip: pl.Chip) -> Blocks:
    """What the parameters give, and for the rest the largest blocks that fit and keep the cores busy."""
    p, cores = problem.p, problem.p.cores or chip.cube_cores
    for name, size in (("block_q", p.block_q), ("block_kv", p.block_kv)):
        require_multiple(name, "a block", size or FRACTAL, FRACTAL)
    if (p.kv_splits or 1) > 1 and cores > chip.cube_cores:
        raise refuse("cores", f"the barrier before the merge cannot wait for more than {chip.cube_cores} cores")
    lookahead = LOOKAHEADS[0] if p.lookahead is None else p.lookahead
    heights = [p.block_q] if p.block_q else _clipped((128, 64, 32, 16), problem.group * p.q_len)
    options = []
    for height in heights:
        splits = p.kv_splits or (_splits(problem, height, cores) if cores <= chip.cube_cores else 1)
        widest = 256 if links.on_chip(chip) and height > 32 else 512
        widths = [p.block_kv] if p.block_kv else _widths((widest, 256, 128, 64), problem, splits)
        sizes = [Blocks(height, width, splits, lookahead, problem, chip) for width in widths]
        options.append(next((each for each in sizes if each.fits), sizes[-1]))
    # With none that fits, the allocator will say why.
    fitting = [each for each in options if each.fits] or options[-1:]
    return min(fitting, key=lambda each: _busiest(problem, each.block_q, each.kv_splits, cores))


def _widths(sizes: tuple[int, ...], problem: Problem, splits: int) -> list[int]:
    """Every split has a whole block."""
    keys = pl.ceil_div(max(problem.lengths), splits)
    return _clipped(sizes, keys if splits == 1 else keys // SIDE * SIDE or max(1, keys // FRACTAL * FRACTAL))


def _clipped(sizes: tuple[int, ...], most: int) -> list[int]:
    return list(dict.fromkeys(min(size, pl.round_up(most, FRACTAL)) for size in sizes))


def task_count(problem: Problem, block_q: int) -> int:
    """Before any keys are split."""
    p, together = problem.p, max(1, block_q // problem.p.q_len)
    return p.batch * problem.kv_heads * pl.ceil_div(problem.group, together) * pl.ceil_div(p.q_len, block_q)


def _busiest(problem: Problem, block_q: int, splits: int, cores: int) -> float:
    """The scores of the busiest core, with some more keys for each task's fill and more rows for each key's loads."""
    keys = max(problem.lengths) / splits + SIDE + (splits > 1) * _FEWEST_KEYS
    return pl.ceil_div(task_count(problem, block_q) * splits, cores) * keys * (block_q + 64)


def _splits(problem: Problem, block_q: int, cores: int) -> int:
    most = SPLITS[-1] if task_count(problem, block_q) < 2 * cores else 1
    return min(range(1, most + 1), key=lambda splits: _busiest(problem, block_q, splits, cores))


def space(chip: pl.Chip, p: AttentionParams) -> Iterator[dict[str, Any]]:
    problem, cores = p.problem(), p.cores or chip.cube_cores
    own = choose(p.model_copy(update=dict.fromkeys(("block_q", "block_kv", "kv_splits"))).problem(), chip)
    keys = max(problem.lengths)
    for height in _clipped((own.block_q, *HEIGHTS), problem.group * p.q_len):
        tasks = task_count(problem, height)
        useful = (each for each in SPLITS if each == 1 or (tasks * each <= 4 * cores and keys >= SIDE * each))
        for splits in dict.fromkeys((_splits(problem, height, cores), *useful)):
            for width in _widths((own.block_kv, *WIDTHS), problem, splits):
                fitting = (each for each in LOOKAHEADS if Blocks(height, width, splits, each, problem, chip).fits)
                for lookahead in islice(fitting, 2):
                    yield {"block_q": height, "block_kv": width, "kv_splits": splits, "lookahead": lookahead}
