"""A core as a kernel sees it. This file adds the copies, the cube and SyncAll."""

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import InputError, KernelFault, choices
from perfmodel.chip import Chip, chip_names, load_chip
from perfmodel.lang.banking import of_copy
from perfmodel.lang.expression import constant
from perfmodel.lang.scalar import ScalarOps
from perfmodel.lang.vector import not_a_tile
from perfmodel.lang.vector_math import VectorOps
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import DType, e8m0, float32, int32
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS, c0
from perfmodel.program.instructions import Flag
from perfmodel.program.patterns import count
from perfmodel.program.storage import View
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.tiles import Tile
from perfmodel.program.units import ROUTES, CoreKind, Memory, Pipe
from perfmodel.program.work import ATOMICS, Copy, Mmad

_SYNC_CUBES, _SYNC_UP, _SYNC_DOWN, _SYNC_VECTORS = range(11, 15)  # the cross-core ids that SyncAll takes


def require_cube_type(chip: Chip, type_: DType) -> None:
    if chip.cube.rates.get(type_.name):
        if type_.mx and not chip.paths.l1_to_mx:
            raise InputError(
                f"{chip.name} has no path l1_to_mx for the scales of {type_}", ("chip", "paths", "l1_to_mx")
            )
        return
    own = ", ".join(name for name, rate in chip.cube.rates.items() if rate and name != "hf32")
    others = ", ".join(name for name in chip_names() if load_chip(name).cube.rates.get(type_.name))
    raise InputError(
        f"the cube of {chip.name} cannot multiply {type_}; it takes {own}"
        + (f". Chips with {type_}: {others}" if others else "")
    )


def accumulator_type(type_: DType) -> DType:
    return int32 if type_.is_integer else float32


class Core(VectorOps, ScalarOps):
    def copy(
        self,
        dst: View | Tensor,
        src: View | Tensor,
        *,
        fill: float | None = None,
        left: int = 0,
        aligned: bool = False,
        bypass_l2: bool = False,
        scales: Tile | None = None,
        transpose: bool = False,
        unit_flag: bool = False,
        atomic: str | None = None,
        by_rows: bool = False,
    ) -> None:
        """Any copy; the two memories choose the pipe. Out of L0C it is FixPipe, which converts to `dst`'s type.

        The GM side gives the size, or else `src` does, and the copy uses the corner of a larger tile. With
        `fill`, the rest of `dst` takes that value, and so do `left` elements before each row. `aligned` is
        DataCopy, which moves whole 32 B blocks only; the default is DataCopyPad. `scales` are the MX scales of
        an L0 load, in L1. `transpose` marks an L0 load as LoadDataWithTranspose; it changes only the time.
        So does `by_rows`, which issues an A2's L0 load as CATLASS does: a LoadData for each row of fractals.
        `atomic` is `add`, `max` or `min`: a store to GM then combines with what is there.
        """
        dst, src = dst[:] if isinstance(dst, Tensor) else dst, src[:] if isinstance(src, Tensor) else src
        path, pipe = self._route(dst, src)
        extent = dst if isinstance(dst, Region) else src
        rows, columns = extent.rows, extent.columns
        if not rows or not columns:
            return
        if isinstance(src, Tile):
            src = _corner(src, rows, columns)
        if (fill is not None or left) and (aligned or isinstance(dst, Region) or dst.pattern):
            raise KernelFault("only a padded copy into a tile without strides takes `fill` and `left`")
        if atomic is not None:
            _check_atomic(atomic, dst, bypass_l2)
        if fill is not None and not (type(fill) is int and fill == 0):  # the usual one needs no check
            constant(fill, dst.dtype)
        if left and (fill is None or path != "gm_to_ub" or not 0 < left <= c0(dst.dtype)):
            raise KernelFault("`left` pads at most 32 B with `fill`, in a copy from GM to UB")
        if isinstance(dst, Tile):
            corner = _corner(dst, rows, left + columns)
            if fill is None:
                dst = corner
            elif dst.flat != corner.flat:
                dst = dst.view((rows, round_up(left + columns, c0(dst.dtype))))
        if src.dtype is not dst.dtype and pipe is not Pipe.FIX:
            raise KernelFault(f"a copy cannot convert {src.name} from {src.dtype} to {dst.dtype}")
        if left * src.dtype.bits % 8:
            raise KernelFault(f"misaligned: `left` must be whole bytes of {src.dtype}")
        _check_alignment(dst, src, aligned)
        if (unit_flag and pipe is not Pipe.FIX) or (bypass_l2 and not isinstance(extent, Region)):
            raise KernelFault("unit_flag is for copies out of L0C, and bypass_l2 for copies to or from GM")
        if (transpose or by_rows) and dst.memory not in (Memory.L0A, Memory.L0B):
            raise KernelFault(f"{'transpose' if transpose else 'by_rows'} is for loads into L0A and L0B")
        trails, leads = _unit_flags(src) if unit_flag and isinstance(src, Tile) else (None, None)
        # UB to L1 reorders ND to NZ by strided copies of 32 B bursts, along whichever side needs fewer.
        repeats = min(rows, ceil_div(columns, c0(src.dtype))) if path == "ub_to_l1" else 1
        if by_rows and not self.chip.rules.l0a_packs_rows:
            repeats = _loads_by_rows(path, src, transpose)
        if dst.pattern or src.pattern:
            repeats = max(map(_instructions_for, (dst, src)))
        if isinstance(extent, Region):
            extent.vote_for_pitch()
        self._emit(
            Copy,
            pipe,
            path,
            dst,
            src,
            fill,
            bypass_l2,
            _mx_scales(dst, scales),
            transpose,
            aligned,
            left,
            trails=trails,
            leads=leads,
            repeats=repeats,
            atomic=atomic,
            banking=of_copy(self.chip, dst, src),
        )

    def mmad(
        self,
        c: Tile,
        a: Tile,
        b: Tile,
        *,
        accumulate: bool = False,
        bias: Tile | None = None,
        unit_flag: bool = False,
        last: bool = False,
        k: int | None = None,
    ) -> None:
        """c = a x b, plus c if `accumulate`, or else plus the bias.

        With `unit_flag`, the first Mmad of a tile trails the FixPipe before it, and the FixPipe after it
        trails the `last`. MX operands are padded to a multiple of 64; `k` is how much of that is useful.
        """
        require_cube_type(self.chip, a.dtype)
        memories = (a.memory, b.memory, c.memory, bias.memory if bias else Memory.BIAS_TABLE)
        if memories != (Memory.L0A, Memory.L0B, Memory.L0C, Memory.BIAS_TABLE):
            raise KernelFault("Mmad takes a from L0A, b from L0B and a bias from the bias table, into L0C")
        if any(tile and tile.pattern for tile in (a, b, c, bias)):
            raise KernelFault("an Mmad's operands have no strides; view them as matrices")
        if a.columns != b.rows or (a.dtype.mx and a.columns % mx.PAIR):
            rule = f", and k must be a multiple of {mx.PAIR}" if a.dtype.mx else ""
            raise KernelFault(f"Mmad cannot multiply {list(a.shape)} by {list(b.shape)}: k must agree{rule}")
        kinds = {(type_.bits, type_.mx, type_.is_integer, type_.numpy) for type_ in (a.dtype, b.dtype)}
        if len(kinds) > 1 or any(tile and tile.dtype is not accumulator_type(a.dtype) for tile in (c, bias)):
            raise KernelFault(f"Mmad cannot multiply {a.dtype} by {b.dtype} into {c.dtype}")
        if bias and accumulate:
            raise KernelFault("an Mmad starts from the bias or accumulates, not both")
        full, empty = _unit_flags(c) if unit_flag else (None, None)
        self._emit(
            Mmad,
            self._own(Pipe.M),
            _corner(c, a.rows, b.columns),
            a,
            b,
            accumulate,
            bias and _corner(bias, 1, b.columns),
            a.rows * b.columns * (k or a.columns),
            trails=None if accumulate else empty,
            leads=full if last else None,
        )

    def sync_all(self, mixed: bool = False) -> None:
        """SyncAll: no core of this kind goes on until all are done with their work. `mixed` joins both kinds."""
        cube = self.kind is CoreKind.AIC
        cores = self.chip.cube_cores if cube else self.chip.vector_cores
        if self.count > cores:
            raise KernelFault(
                f"deadlock: sync_all waits for all {self.count:,} blocks, but only the first {cores} arrive; "
                f"the others cannot start until one of the {cores} {self.kind}s is free"
            )
        last = Pipe.FIX if cube else Pipe.MTE3
        self.barrier()
        if mixed and not cube:
            self.cross_set(2, last, _SYNC_UP)
            self.cross_wait(2, Pipe.S, _SYNC_DOWN)
            return
        if mixed:
            self.cross_wait(2, Pipe.S, _SYNC_UP)
        self.cross_set(0, last, _SYNC_CUBES if cube else _SYNC_VECTORS)
        self.cross_wait(0, Pipe.S, _SYNC_CUBES if cube else _SYNC_VECTORS)
        if mixed:
            self.cross_set(2, last, _SYNC_DOWN)

    def _route(self, dst: View, src: View) -> tuple[str, Pipe]:
        for view in (dst, src):
            if not isinstance(view, View):
                raise KernelFault(f"a copy moves tiles and parts of tensors, not {not_a_tile(view)}")
        path, kind, pipe = ROUTES.get((src.memory, dst.memory), (None, None, None))
        if path is None or pipe is None or kind is not self.kind:
            raise KernelFault(f"an {self.kind} cannot copy from {src.memory} to {dst.memory}")
        if getattr(self.chip.paths, path) is None:
            raise InputError(f"{self.chip.name} has no path from {src.memory} to {dst.memory}")
        self._require_writable(dst)
        return path, pipe


def _corner(tile: Tile, rows: int, columns: int) -> Tile:
    if tile.pattern:
        if tile.size != rows * columns:
            raise KernelFault(f"the strides of {tile.name} cover {tile.size:,} elements, not {rows * columns:,}")
        return tile
    if tile.flat and rows > 1:
        return tile.view((rows, columns))
    return tile if (tile.rows, tile.columns) == (rows, columns) else tile[:rows, :columns]


def _loads_by_rows(path: str, src: View, transposes: bool) -> int:
    """LoadData has one stride, so it loops where the fractals change their order. float32 goes by Load3D."""
    if src.dtype.bits == 32 or not (path == "l1_to_l0a" or transposes):
        return 1
    return ceil_div(src.rows, c0(src.dtype) if transposes else FRACTAL_ROWS)


def _instructions_for(view: View) -> int:
    """One copy has one count and stride. Any further pair is a loop of copies."""
    if view.pattern is None:
        return 1
    rows, columns = view.pattern if isinstance(view, Tile) else view.stored_pattern
    return count(rows) if columns[0].stride != 1 else count(rows) // rows[0].length


def _check_atomic(atomic: str, dst: View, bypass_l2: bool) -> None:
    if atomic not in ATOMICS:
        raise KernelFault(f"there is no atomic {atomic!r}. {choices(atomic, ATOMICS)}")
    if not isinstance(dst, Region) or bypass_l2:
        raise KernelFault("only a store to GM can be atomic, and L2 does the arithmetic, so it cannot be bypassed")
    if dst.dtype.table is not None or dst.dtype.bits < 8:
        raise KernelFault(f"there is no atomic {atomic} of {dst.dtype}")


def _check_alignment(dst: View, src: View, whole_blocks: bool) -> None:
    for view in (dst, src):
        if isinstance(view, Tile) and view.pattern and view.pattern.scattered:
            raise KernelFault(f"a copy cannot skip single elements of {view.name} in UB; a vector call can")
        if isinstance(view, Tile) and view.memory is Memory.UB and view.address % BLOCK_BYTES:
            raise KernelFault(f"misaligned: a copy uses {view.name} from a byte that is no multiple of 32")
    length = src.dtype.bytes(src.columns)
    if whole_blocks and length % BLOCK_BYTES:
        raise KernelFault(
            f"misaligned: an aligned copy moves whole 32 B blocks, but the rows of {src.name} are {length} B; "
            "the chip would drop the rest. Use a padded copy"
        )


def _mx_scales(dst: View, scales: Tile | None) -> tuple[Tile, Tile] | None:
    into_l0 = isinstance(dst, Tile) and dst.memory in (Memory.L0A, Memory.L0B)
    if (scales is not None) != (into_l0 and dst.dtype.mx):
        raise KernelFault("a load of an MX type into L0A or L0B needs `scales`, and no other copy takes them")
    if scales is None or not isinstance(dst, Tile):
        return None
    side = dst.mx_scales()
    if scales.memory is not Memory.L1 or scales.dtype is not e8m0:
        raise KernelFault(f"MX scales come from L1 as e8m0, but {scales.name} is {scales.dtype} in {scales.memory}")
    return side, _corner(scales, side.rows, side.columns)


def _unit_flags(accumulator: Tile) -> tuple[Flag, Flag]:
    """L0C's full and empty bits, for the accumulator at this address."""
    name = f"the unit flag of L0C byte {accumulator.address}"
    return Flag(Pipe.M, Pipe.FIX, name), Flag(Pipe.FIX, Pipe.M, name, raised=True)
