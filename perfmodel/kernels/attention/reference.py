"""What `attention` should give, one head at a time in float64. Nothing here knows of blocks."""

from itertools import product
from typing import Any

import ml_dtypes
import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.attention.params import Problem
from perfmodel.kernels.rounding_check import FLOAT32_ROUNDING, FLOAT32_UNDERFLOW, Verdict, summation_slack

SCORES_AT_ONCE = 2**22


def make_inputs(problem: Problem, data: pl.Data) -> pl.Arrays:
    """The pages lie in a random order. If they are too few, sequences share them."""
    if not problem.p.page_size:
        return {}
    order = data.rng("block_table").permutation(problem.pages)
    return {"block_table": np.resize(order, (problem.p.batch, problem.table_width))}


def check(problem: Problem, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    p, verdict = problem.p, Verdict()
    for (sequence, length), head in product(enumerate(problem.lengths), range(p.heads)):
        if head % problem.group == 0:
            k, v = (_cached(problem, inputs, name, sequence, head // problem.group)[:length] for name in "kv")
        for band in pl.Span(0, p.q_len).tiles(pl.ceil_div(SCORES_AT_ONCE, length)):
            queries = np.arange(band.start, band.stop)
            hidden = np.arange(length) > queries[:, None] + (length - p.q_len) if p.causal else False
            exact, slack = _attended(inputs["q"][sequence, head, queries], k, v, hidden, problem.scale)
            verdict.add(outputs["o"][sequence, head, queries], exact, slack + FLOAT32_UNDERFLOW, p.dtype)
    return verdict.figures()


def _cached(problem: Problem, inputs: pl.Arrays, name: str, sequence: int, head: int) -> pl.Array:
    if name == "v" and problem.p.shared_kv:
        return _cached(problem, inputs, "k", sequence, head)[:, : problem.v_head_dim]
    own: Any = sequence
    if problem.p.page_size:  # the table's later entries may hold anything
        own = inputs["block_table"][sequence, : pl.ceil_div(problem.lengths[sequence], problem.p.page_size)]
    return np.asarray(inputs[name][own, head], np.float64).reshape(-1, inputs[name].shape[-1])


def _attended(q: pl.Array, k: pl.Array, v: pl.Array, hidden: Any, scale: float) -> tuple[pl.Array, pl.Array]:
    """The output, and what it may lose: each weight is rounded to the inputs' type, and each sum to float32."""
    info, q = ml_dtypes.finfo(q.dtype), q.astype(np.float64)
    scores = np.where(hidden, -np.inf, q @ k.T * scale)
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    total = powers.sum(axis=1, keepdims=True)
    of_scores = summation_slack(q, k.T).max(axis=1, keepdims=True) * scale
    share = float(info.eps) / 2 + 4 * of_scores + (64 + len(k) / 16) * FLOAT32_ROUNDING
    errors = powers * share + np.where(hidden, 0, float(info.smallest_subnormal))
    return powers @ v / total, errors @ np.abs(v) / total
