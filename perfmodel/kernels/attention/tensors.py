"""Attention's tensors, as matrices whose batches and heads lie one below another, and its links."""

from collections.abc import Callable
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.attention.blocks import Blocks
from perfmodel.kernels.attention.params import Problem
from perfmodel.kernels.attention.tasks import Task
from perfmodel.kernels.links import Link


class Parts(NamedTuple):
    """For each row and split."""

    outputs: pl.Tensor
    logs: pl.Tensor
    """Of the weights' totals."""


class Tensors(NamedTuple):
    q: pl.Tensor
    k: pl.Tensor
    """Its transpose."""
    v: pl.Tensor
    o: pl.Tensor
    table: pl.Tensor | None
    parts: Parts | None
    scores: Link
    weights: Link
    updates: Link


def declare(launch: pl.Launch, blocks: Blocks) -> Tensors:
    problem, p, splits = blocks.problem, blocks.problem.p, blocks.kv_splits
    cache = (
        (problem.pages, problem.kv_heads, p.page_size) if p.page_size else (p.batch, problem.kv_heads, problem.kv_len)
    )
    q = launch.input("q", (p.batch, p.heads, p.q_len, p.head_dim), p.dtype)
    k = launch.input("k", (*cache, p.head_dim), p.dtype)
    v = k if p.shared_kv else launch.input("v", (*cache, problem.v_head_dim), p.dtype)
    table = launch.input("block_table", (p.batch, problem.table_width), pl.int32) if p.page_size else None
    o = launch.output("o", (p.batch, p.heads, p.q_len, problem.v_head_dim), p.dtype)
    parts = None
    if splits > 1:
        rows, width = o.matrix
        outputs = launch.workspace("split_outputs", (rows, splits, width), pl.float32)
        parts = Parts(outputs, launch.workspace("split_logs", (rows, splits), pl.float32))
        launch.allow_inf_and_nan(*parts)  # a row with fewer splits leaves some unwritten
    square, tall = (blocks.block_q, blocks.block_kv), (blocks.block_q, problem.v_head_dim)
    return Tensors(
        q.view(q.matrix),
        k.view(k.matrix[::-1], layout=pl.COLUMN_MAJOR),
        v.view(v.matrix),
        o.view(o.matrix),
        table,
        parts,
        Link(launch, "s", 0, square, pl.float32, blocks.s_slots),
        Link(launch, "p", 1, square, p.dtype, blocks.link_slots),
        Link(launch, "pv", 2, tall, pl.float32, blocks.o_slots),
    )


def locate(core: pl.Core, t: Tensors, problem: Problem, task: Task) -> Callable[[pl.Span], tuple[pl.Span, ...]]:
    """Where a task's keys lie among the rows of K. The AIC reads the numbers of their pages."""
    size = problem.p.page_size
    if not (t.table and size):
        first = (task.sequence * problem.kv_heads + task.kv_head) * problem.kv_len
        return lambda keys: (pl.Span(first + keys.start, keys.size),)
    pages, pool = {}, problem.pages
    for at in range(task.keys.start // size, pl.ceil_div(task.keys.stop, size)):
        page = int(core.get_value(t.table[task.sequence, at]))
        if not 0 <= page < pool:
            raise pl.InputError(
                f"block_table[{task.sequence}, {at}] is {page}, but the pages are 0 to {pool - 1}", ("data",)
            )
        pages[at] = pl.Span((page * problem.kv_heads + task.kv_head) * size, size)

    def rows(keys: pl.Span) -> tuple[pl.Span, ...]:
        starts = [keys.start, *range(keys.start - keys.start % size + size, keys.stop, size)]
        return tuple(pages[start // size].part(start % size, keys.stop - start) for start in starts)

    return rows
