"""Turns a traced expression into one vector function: its effect, and the loops from which its time follows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault
from perfmodel.chip import Chip
from perfmodel.lang.expression import Value
from perfmodel.numerics.dtypes import DType, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES, c0
from perfmodel.program.formulas import Formula, Operation
from perfmodel.program.tiles import Tile
from perfmodel.program.work import Loop


def require_mask(tile: Tile, shape: tuple[int, int]) -> None:
    """A mask lies in UB as bits, the first element in the lowest."""
    needed = shape[0], ceil_div(shape[1], 8)
    if tile.dtype is not uint8 or (tile.rows, tile.columns) != needed:
        raise KernelFault(
            f"the mask of {list(shape)} elements is {list(needed)} of uint8, "
            f"but {tile.name} is {[tile.rows, tile.columns]} of {tile.dtype}"
        )


class Fusion:
    def __init__(self, chip: Chip, sources: Mapping[Value, Tile], results: Sequence[tuple[Value, Tile]]) -> None:
        self.chip = chip
        self.results = results
        self.values = _reached(value for value, _ in results)
        if any(value.operation is None and value not in sources for value in self.values):
            raise KernelFault("a fused function uses a value of another one; pass it through a tile")
        self.sources = {value: sources[value] for value in self.values if value in sources}
        self._stored = [(value, tile, _stored_shape(value, tile)) for value, tile in results]

    def formula(self) -> Formula:
        places = {value: place for place, value in enumerate(self.sources)}
        operations: list[Operation] = []

        def add(operation: Operation, *operands: int) -> int:
            operations.append(operation._replace(operands=operands))
            return len(self.sources) + len(operations) - 1

        for value in self.values:
            if value.operation:
                places[value] = add(value.operation, *(places[operand] for operand in value.operands))
            elif value.dtype is None:
                places[value] = add(Operation("load_mask", options=(value.shape[1],)), places[value])
        results = [
            places[value] if value.dtype else add(Operation("store_mask"), places[value]) for value, _ in self.results
        ]
        return Formula(tuple(operations), tuple(results))

    def loops(self) -> Iterator[Loop]:
        """A sweep along the rows for each reduction and each shape of result, and one loop for what a row has once.

        Nothing is kept in UB between sweeps, so each computes again what it shares with another.
        """
        shapes = [value.shape for value in self.values] + [shape for _, _, shape in self._stored]
        wide = any(columns > 1 for _, columns in shapes)

        def once_a_row(value: Value) -> bool:
            return value.constant or bool(value.fold) or (wide and value.shape[1] == 1)

        for value in self.values:
            if value.fold:
                yield self._sweep(value.operands, [], value.operands[0].shape, once_a_row, (value.fold,))
        swept = [(value, tile, shape) for value, tile, shape in self._stored if shape[1] > 1 or not wide]
        for shape in dict.fromkeys(shape for _, _, shape in swept):
            values, tiles = zip(*((value, tile) for value, tile, own in swept if own == shape), strict=True)
            yield self._sweep(values, tiles, shape, once_a_row)
        single = [value for value in self.values if once_a_row(value) and (value.ops or not value.operation)]
        stores = len(self._stored) - len(swept)
        if single or stores:
            rows = max((value.shape[0] for value in single), default=1)
            yield self._loop(rows, single, sum(value in self.sources for value in single), stores)

    def _sweep(
        self,
        roots: Sequence[Value],
        dsts: Sequence[Tile],
        shape: tuple[int, int],
        outside: Callable[[Value], bool],
        fold: tuple[str, ...] = (),
    ) -> Loop:
        vector, (rows, columns) = self.chip.vector, shape
        reached = _reached(roots, outside)
        values = [value for value in reached if not outside(value)]
        srcs = [self.sources[value] for value in values if value in self.sources]
        bits = max([8, *(value.dtype.bits for value in values if value.dtype), *(dst.dtype.bits for dst in dsts)])
        lanes = lanes_per_iteration(self.chip, bits)
        same = all(value.shape == shape or value.constant for value in reached)
        if not fold and same and all(map(dense, (*srcs, *dsts))):
            iterations = ceil_div(rows * columns, lanes)
        else:
            iterations = rows * ceil_div(columns, lanes)
            for tile in (*srcs, *dsts):
                if (
                    min(tile.rows, tile.columns) > 1
                    and not scattered(tile)
                    and tile.dtype.bytes(tile.pitch) % BLOCK_BYTES
                ):
                    raise KernelFault(f"misaligned: the rows of {tile.name} must start on multiples of 32 B")
        loads, stores = (
            sum(ceil_div(tile.dtype.bytes(lanes), vector.register_size) for tile in tiles) for tiles in (srcs, dsts)
        )
        loop = self._loop(iterations, values, loads, stores, fold)
        return loop._replace(ops=loop.ops + access_ops(self.chip, [*srcs, *dsts]))

    def _loop(self, iterations: int, values: list[Value], loads: int, stores: int, last: tuple[str, ...] = ()) -> Loop:
        known = self.chip.vector.ops
        chains: dict[Value, tuple[float, int, tuple[str, ...]]] = {}
        for value in values:
            latency, _, chain = max((chains[each] for each in value.operands if each in chains), default=(0, 0, ()))
            chain += value.ops
            chains[value] = latency + sum(known[op].latency for op in value.ops if op in known), len(chain), chain
        longest = max(chains.values(), default=(0, 0, ()))[2]
        return Loop(iterations, loads, stores, (*(op for value in values for op in value.ops), *last), longest + last)


def lanes_per_iteration(chip: Chip, bits: int) -> int:
    """64-bit elements take a pair of registers."""
    return max(1, 8 * chip.vector.register_size // (min(bits, 32) if chip.vector.style == "register" else bits))


def access_ops(chip: Chip, tiles: Sequence[Tile]) -> tuple[str, ...]:
    """Elements that lie apart are gathered or scattered. So are a register's blocks; a pass over UB strides freely."""
    apart = scattered if chip.vector.style == "memory" else _blocks_apart
    return tuple(gather_op(tile.dtype) for tile in tiles if apart(tile))


def gather_op(type_: DType) -> str:
    return "ub_gather" if type_.bits > 16 else "ub_gather_16"


def dense(tile: Tile) -> bool:
    return not tile.pattern and (tile.rows == 1 or tile.pitch == tile.columns)


def scattered(tile: Tile) -> bool:
    return bool(tile.pattern and tile.pattern.scattered)


def _blocks_apart(tile: Tile) -> bool:
    columns = tile.pattern.columns if tile.pattern else ()
    return scattered(tile) or any(each.block_stride not in (0, c0(tile.dtype)) for each in columns)


def _reached(roots: Iterable[Value], stops: Callable[[Value], bool] = lambda _: False) -> list[Value]:
    """The roots and what they depend on, operands first."""
    found: set[Value] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if value not in found:
            found.add(value)
            pending += () if stops(value) else value.operands
    return sorted(found, key=lambda value: value.number)


def _stored_shape(value: Value, tile: Tile) -> tuple[int, int]:
    """The elements that a result fills in its tile."""
    if value.dtype is None:
        require_mask(tile, value.shape)
        return value.shape
    if value.dtype is not tile.dtype:
        raise KernelFault(f"the result is {value.dtype}, but {tile.name} is {tile.dtype}; cast it")
    if tile.flat and value.shape == (tile.size, 1):  # one value a row, packed
        return value.shape
    if any(own not in (1, wanted) for own, wanted in zip(value.shape, (tile.rows, tile.columns), strict=True)):
        raise KernelFault(
            f"the result is {list(value.shape)}, but {tile.name} is {[tile.rows, tile.columns]}; slice them alike"
        )
    return tile.rows, tile.columns
