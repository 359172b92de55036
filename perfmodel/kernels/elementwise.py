"""A chain of vector operations over one or more tensors, for measuring the vector cores."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

import perfmodel.lang as pl
from perfmodel.kernels.partition import L2Mode, Partition, blocks, check_copies, core_count
from perfmodel.kernels.tiling import refuse
from perfmodel.lang import Pipe

CONSTANT = 0.5
FIRST, LAST = 0, -1


class ChainLink(NamedTuple):
    """One operation of the chain."""

    function: Callable[..., pl.Array]
    cost: str
    """Its name in a chip's `vector.ops`."""
    operand: int | None = None
    """The input that it takes beside the running value."""


OPS = {
    "add": ChainLink(np.add, "add", LAST),
    "sub": ChainLink(np.subtract, "add", LAST),
    "max": ChainLink(np.maximum, "logic", LAST),
    "min": ChainLink(np.minimum, "logic", LAST),
    "mul": ChainLink(np.multiply, "mul", FIRST),
    "div": ChainLink(np.divide, "div", FIRST),
    "adds": ChainLink(lambda value: value + CONSTANT, "adds"),
    "muls": ChainLink(lambda value: value * CONSTANT, "muls"),
    "abs": ChainLink(np.abs, "abs"),
    "relu": ChainLink(lambda value: np.maximum(value, 0), "abs"),
    "exp": ChainLink(np.exp, "exp"),
    "ln": ChainLink(np.log, "exp"),
    "sqrt": ChainLink(np.sqrt, "exp"),
}


def _chain(given: Any) -> str:
    names = (" ".join(map(str, given)) if isinstance(given, list) else str(given)).lower().replace(",", " ").split()
    if unknown := [name for name in names or [""] if name not in OPS]:
        raise ValueError(f"unknown operation {unknown[0]!r}. Valid: {', '.join(OPS)}")
    return " ".join(names)


class ElementwiseParams(pl.Params):
    dtype: Annotated[pl.TypeName, pl.one_of(pl.float32, pl.float16, pl.bfloat16)] = pl.float16
    rows: pl.Size = 1024
    """Of the matrix."""
    cols: pl.Size = 1024
    """Of the matrix."""
    inputs: Annotated[pl.Size, Field(le=8)] = 2
    """The tensors that it loads, up to 8."""
    ops: Annotated[str, BeforeValidator(_chain)] = "add"
    """A chain that starts from the first input. add takes the last input, mul and div the first, adds and muls 0.5."""
    fused: bool = False
    """One vector function, in place of a pass over UB for each operation."""
    tile_elements: pl.Size = 8192
    """Of one copy."""
    buffers: Annotated[pl.Size, Field(le=8)] = 2
    """Slots for each tensor, up to 8."""
    sync: Literal["split", "slot"] = "split"
    """A load waits for the vector work that last read its slot (split), or for that slot's store."""
    partition: Partition = "rows"
    """How the cores share the matrix: rows, flat or grid(RxC,col_major)."""
    l2_mode: L2Mode = "default"
    """Whether copies bypass L2."""
    cores: pl.Size | None = None
    """By default all."""


@pl.kernel
def elementwise(launch: pl.Launch, p: ElementwiseParams) -> None:
    """For each tile: a load of each input, a dependent chain of vector operations, and a store."""
    if p.partition.startswith("all_"):
        raise refuse("partition", f"under {p.partition} all cores would write the same output")
    launch.cores = core_count(p.partition, p.cores, launch.chip.vector_cores)
    launch.resolve(cores=launch.cores)
    check_copies((p.inputs + 1) * p.rows * p.cols // p.tile_elements)
    shape = (p.rows, p.cols) if p.partition.startswith("grid") else (1, p.rows * p.cols)
    xs = [launch.input(f"x{number}", shape, p.dtype) for number in range(p.inputs)]
    output = launch.output("output", shape, p.dtype)
    chain = p.ops.split()

    @launch.on_vector_cores
    def program(core: pl.Core) -> None:
        sources = [core.queue(pl.VECIN, p.tile_elements, p.dtype, p.buffers, name=x.name) for x in xs]
        results = core.queue(pl.VECOUT, p.tile_elements, p.dtype, p.buffers, name="output")
        slots = range(p.buffers if p.sync == "slot" else 0)
        for slot in slots:
            core.set_flag(Pipe.MTE3, Pipe.MTE2, slot)

        @core.each(_tiles(p, core), key="tile")
        def step(tile: pl.Block) -> None:
            def fitted(slot: pl.Tile) -> pl.Tile:
                return slot.view((len(tile.rows), len(tile.columns)), pitch=len(tile.columns))

            for queue, x in zip(sources, xs, strict=True):
                buffer = queue.alloc()
                if slots and queue is sources[0]:
                    core.wait_flag(Pipe.MTE3, Pipe.MTE2, queue.index(buffer))
                core.copy(fitted(buffer), x[tile], bypass_l2=p.l2_mode != "default")
                queue.enque(buffer)
            operands, result = [fitted(queue.deque()) for queue in sources], fitted(results.alloc())
            _compute(core, chain, result, operands, p.fused)
            results.enque(result)
            for queue, operand in zip(sources, operands, strict=True):
                queue.free(operand)
            core.copy(output[tile], fitted(results.deque()), bypass_l2=p.l2_mode == "read_write_bypass")
            results.free(result)
            if slots:
                core.set_flag(Pipe.MTE3, Pipe.MTE2, results.index(result))

        for slot in slots:
            core.wait_flag(Pipe.MTE3, Pipe.MTE2, slot)

    @launch.inputs
    def inputs(data: pl.Data) -> pl.Arrays:
        """Below 1, so that a long chain of products stays finite."""
        return {x.name: p.dtype.encode(data.rng(x.name).random(shape, np.float32) * 0.75 + 0.125) for x in xs}

    @launch.check
    def check(given: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
        expected = _evaluate([OPS[name] for name in chain], p.dtype, given["x0"], [given[x.name] for x in xs])
        ours, right = p.dtype.decode(outputs["output"]), p.dtype.decode(expected)
        wrong = int(np.count_nonzero((ours != right) & ~(np.isnan(ours) & np.isnan(right))))
        return {"passed": not wrong, "wrong_elements": wrong}


def _tiles(p: ElementwiseParams, core: pl.Core) -> list[pl.Block]:
    """A grid's tile is whole rows of the core's block. Any other is a run of the flat array."""
    (block,) = blocks(p.partition, *((1, p.rows * p.cols) if p.partition == "flat" else (p.rows, p.cols)), core)
    rows, columns = block
    if p.partition == "rows":
        rows, columns = pl.Span(0, 1), pl.Span(rows.start * p.cols, len(rows) * p.cols)
    if not columns:
        return []
    bands = rows.tiles(max(1, p.tile_elements // len(columns)))
    return [pl.Block(band, run) for band in bands for run in columns.tiles(p.tile_elements)]


def _compute(core: pl.Core, chain: list[str], result: pl.Tile, operands: list[pl.Tile], fused: bool) -> None:
    value = operands[0]
    for names in [chain] if fused else [[name] for name in chain]:
        if value is result and core.chip.rules.vector_barriers:
            core.barrier(Pipe.V)
        ops = [OPS[name] for name in names]
        read = operands if fused else [value, *(operands[op.operand] for op in ops if op.operand is not None)]
        costs = tuple(
            f"{op.cost}_16" if op.cost in ("exp", "div") and result.dtype.bits == 16 else op.cost for op in ops
        )
        loop = pl.Loop(core.registers(result), len(set(read)), 1, costs)

        def compute(start: pl.Array, *arrays: pl.Array, ops: list[ChainLink] = ops) -> pl.Array:
            return _evaluate(ops, result.dtype, start, arrays)

        label, calls = "fused chain" if fused else ops[0].cost, [(name, result.dtype) for name in names]
        core.vector(label, compute, [result], [value, *operands], [loop], calls=calls)
        value = result


def _evaluate(ops: list[ChainLink], type_: pl.DType, value: pl.Array, inputs: Sequence[pl.Array]) -> pl.Array:
    """Each operation rounds to the type."""
    for op in ops:
        others = [] if op.operand is None else [type_.decode(inputs[op.operand])]
        value = type_.encode(op.function(type_.decode(value), *others))
    return value
