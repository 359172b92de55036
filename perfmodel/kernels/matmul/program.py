"""The instruction stream of `matmul` and `grouped_matmul`."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels import links
from perfmodel.kernels.block_mmad import BlockMmad, Operand, Panels, Policy, Product, Task
from perfmodel.kernels.block_mmad.feed import as_sent
from perfmodel.kernels.links import Link, ToVectors
from perfmodel.kernels.matmul import inputs, reference
from perfmodel.kernels.matmul.choices import blocks_of, cautions, choose
from perfmodel.kernels.matmul.epilogue import Epilogue, Reduction, Target
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.pieces import Piece, deal
from perfmodel.kernels.matmul.stack import Place, Stack
from perfmodel.kernels.matmul.tensors import Tensors, declare
from perfmodel.kernels.matmul.tiles import whole_only
from perfmodel.kernels.matmul.weights import Converter, Weights, path_of
from perfmodel.kernels.overheads import on_scalar
from perfmodel.kernels.tiling import k_unit

_SUMS_IN_UB = 2**17  # the most bytes that an AIV gives to two blocks of sums


class _Job(NamedTuple):
    """A piece, as the AIC sees it. A whole product needs only the task."""

    task: Task
    places: tuple[tuple[Place, ...], ...] = ()
    """In A and any MX scales of it, the same for B, and in any bias."""
    part: pl.Span | None = None
    core: pl.Span | None = None


class _VectorJob(NamedTuple):
    weights: Weights | None
    target: Target | None
    core: pl.Span


def record(launch: pl.Launch, given: ProductParams) -> None:
    launch.require(given.dtype)
    chosen = choose(given, launch.chip, partial(attempt, launch.chip, given))
    for text, rule in cautions(given, launch.chip):
        launch.warn(text, breaks=rule)
    p = given.model_copy(update=chosen)
    assert p.l1_tile
    t = declare(launch, p)
    work, sums = deal(p, blocks_of(given, p.l1_tile[:2], launch.chip))
    launch.cores = p.cores or (len(work) if p.schedule.tail != "none" else sum(map(bool, work)))
    launch.resolve(**chosen, cores=launch.cores)
    if not any(whole_only(p)):
        launch.whole_tiles = sum(height // p.l1_tile[0] for height in p.heights) * (p.n // p.l1_tile[1])

    partial_sums = reduction = None
    if sums:
        shape = sums[-1][1].stop, min(p.l1_tile[0], max(p.heights)), p.l1_tile[1]
        partial_sums = launch.workspace("partial_sums", shape, pl.accumulator_type(p.dtype))
        launch.allow_inf_and_nan(partial_sums)  # a ragged block leaves a part unwritten
        reduction = Reduction(p, t, partial_sums, sums, launch)
    whole_pieces = any(piece.part is None for pieces in work for piece in pieces)
    sums_link = _sums_link(launch, p) if p.has_epilogue and whole_pieces else None
    program = _Program(p, t, _product(launch, p, t), work, sums_link, partial_sums, reduction)
    mixed = p.mix_1_2 or sums_link or reduction or p.weight_only
    (launch.on_cores if mixed else launch.on_cube_cores)(program.record)

    path = path_of(p, launch.chip) if p.weight_only else None
    launch.inputs(partial(inputs.make_inputs, p, t, launch.warn))
    launch.check(partial(reference.check, p, t, path))
    launch.quantisation_error(partial(reference.quantisation_error, p, t))


def attempt(chip: pl.Chip, p: ProductParams, /, **changes: Any) -> pl.Launch | None:
    """None if the changes are illegal. A tile's buffers are the same on a token problem, which is quick."""
    token = {**p.one_row, "n": 1, "k": p.k if p.a_resident else 1, "cores": 1, "split_k": 1}
    return _RECORDER.attempt(chip, p, **token | changes)


_RECORDER = pl.kernel(record)


def _sums_link(launch: pl.Launch, p: ProductParams) -> Link:
    assert p.l1_tile
    size = 4 * links.rows_an_aiv(launch.chip, p.l1_tile[0]) * p.l1_tile[1]
    slots = 1 if links.on_chip(launch.chip) and 2 * size > _SUMS_IN_UB else 2
    return Link(launch, "sums", 0, p.l1_tile[:2], pl.accumulator_type(p.dtype), slots)


def _product(launch: pl.Launch, p: ProductParams, t: Tensors) -> Product:
    assert p.l1_tile and p.l0_k
    (tile_m, tile_n, depth), hint, strips = p.l1_tile, bool(p.l2_hint), p.scale_factor_k or 1
    a_scale, b_scale = (each.matrix if each and p.dtype.mx else None for each in (t.a_scale, t.b_scale))
    # An operand that is read only once may bypass L2.
    a = Operand(t.a.matrix, depth, a_scale, strips, hint and p.n <= tile_n)
    b = Operand(t.b.matrix, p.l1_kb or depth, b_scale, strips, hint and max(p.heights) <= tile_m)
    if p.a_resident:
        a = a._replace(depth=pl.round_up(p.k, k_unit(p.dtype)), scale_strips=1)
    if p.weight_only:
        shape = (tile_n, b.depth) if p.b_layout == "column" else (b.depth, tile_n)
        b = b._replace(link=Link(launch, "weights", 1, shape, p.dtype, p.stages.l1b))
    return Product(a, b, p.l0_k)


@dataclass(frozen=True)
class _Program:
    p: ProductParams
    t: Tensors
    product: Product
    work: list[list[Piece]]
    sums_link: Link | None
    partial_sums: pl.Tensor | None
    reduction: Reduction | None

    def record(self, cube: pl.Core, vectors: Sequence[pl.Core] = ()) -> None:
        p, t, pieces, link = self.p, self.t, self.work[cube.index], self.product.b.link
        assert p.l1_tile
        for core in (cube, *vectors):
            on_scalar(core, p.given_overheads.start)
        block_mmad = BlockMmad(
            cube, p.l1_tile[:2], [self.product], t.c, t.bias.tensor if t.bias else None, _policy(p, cube.chip)
        )
        epilogues = [
            Epilogue(core, which, p, t, self.sums_link) for which, core in enumerate(vectors) if self.sums_link
        ]
        converters = [Converter(core, which, p, t, link) for which, core in enumerate(vectors) if link]
        ends = [each.end for each in epilogues]
        sender = ToVectors(self.sums_link, cube, ends, bool(p.unit_flag)) if self.sums_link else None
        for end in filter(None, (block_mmad.buffers.from_vectors, *ends)):
            end.open()
        for each in converters:
            each.open([as_sent(slot, each.link, p.b_layout == "row") for slot in block_mmad.buffers.l1[1].slots])

        place = pl.Span(cube.index, 1)
        jobs = list(self._jobs(pieces, place))
        _multiply(block_mmad, jobs, p, self._stacks, sender, self.partial_sums, self._given)
        for which, core in enumerate(vectors) if epilogues or converters else ():
            helpers = converters[which] if converters else None, epilogues[which] if epilogues else None
            _assist(core, which, [self._vector_job(piece, place) for piece in pieces], *helpers, self._given)

        for closing in filter(None, (sender, *(each.end for each in converters))):
            closing.close()
        if self.reduction:
            for core in (cube, *vectors):
                core.sync_all(mixed=True)
            for core in vectors:
                self.reduction.record(core)

    @cached_property
    def _given(self) -> Hashable:
        """All that decides what a job records. The schedule only chooses the jobs."""
        return repr([self.p.model_copy(update={"schedule": None}), bool(self.sums_link)])

    @property
    def _stacks(self) -> list[list[Stack]]:
        t, mx = self.t, self.p.dtype.mx
        return [
            list(filter(None, own))
            for own in ((t.a, t.a_scale if mx else None), (t.b, t.b_scale if mx else None), (t.bias,))
        ]

    def _jobs(self, pieces: list[Piece], place: pl.Span) -> Iterator[_Job]:
        p, core = self.p, place if self.sums_link or self.p.weight_only else None
        if p.is_whole and not p.weight_only:
            blocks = [piece.spot.block for piece in pieces]
            yield from (_Job(task, core=core) for task in _tasks(p, self.product, blocks, place.start))
            return
        a, b, bias = self._stacks
        for (matrix, block), k, part in pieces:
            rows = pl.Span(block.rows.start % self.t.a.shape[0], block.rows.size)
            ks = k, pl.Span(k.start // pl.mx.GROUP, pl.mx.scale_count(k.size))
            places = (
                tuple(stack.place(matrix, rows, own) for stack, own in zip(a, ks, strict=False)),
                tuple(stack.place(matrix, own, block.columns) for stack, own in zip(b, ks, strict=False)),
                tuple(stack.place(matrix, pl.Span(0, 1), block.columns) for stack in bias if not k.start),
            )
            yield _Job(Task(block), places, None if part is None else pl.Span(part, 1), core)

    def _vector_job(self, piece: Piece, place: pl.Span) -> _VectorJob:
        weights = Weights.of(self.p, self.t, piece) if self.p.weight_only else None
        return _VectorJob(weights, Target.of(self.p, piece.spot) if piece.part is None else None, place)


def _multiply(
    block_mmad: BlockMmad,
    jobs: list[_Job],
    p: ProductParams,
    stacks: list[list[Stack]],
    sender: ToVectors | None,
    partial_sums: pl.Tensor | None,
    given: Hashable,
) -> None:
    core = block_mmad.core

    def hand_over(job: _Job, sums: pl.Tile, _: pl.Block) -> None:
        if partial_sums and job.part:
            core.copy(partial_sums[job.part, : sums.rows, : sums.columns], sums, unit_flag=bool(p.unit_flag))
            return
        assert sender and job.core
        with sender.matrix(job.core) as send:
            send(sums, pl.Span(0, sums.columns))

    @core.each(jobs, given=given)
    def one_tile(job: _Job) -> None:
        on_scalar(core, p.given_overheads.tile)
        panels = None
        if job.places:
            pairs = (zip(own, places, strict=False) for own, places in zip(stacks, job.places, strict=True))
            a, b, bias = ([stack.matrix[place] for stack, place in pair] for pair in pairs)
            panels = Panels(a, b, bias[0] if bias else None, job.core)
        block_mmad(job.task, panels, partial(hand_over, job) if sender or job.part else None)
        if p.drain_each_tile:
            core.barrier()


def _assist(
    core: pl.Core,
    which: int,
    jobs: list[_VectorJob],
    convert: Converter | None,
    finish: Epilogue | None,
    given: Hashable,
) -> None:
    @core.each(jobs, key=which, given=given)
    def one_tile(job: _VectorJob) -> None:
        if convert and job.weights:
            convert(job.weights, job.core)
        if finish and job.target:
            finish(job.target, job.core)


def _policy(p: ProductParams, chip: pl.Chip) -> Policy:
    tiling_reads = chip.scalar.runtime_tiling if p.library == "runtime_tiling" else 0
    return Policy(
        stages=p.stages.model_copy(update={"l1a": 1}) if p.a_resident else p.stages,
        unit_flag=bool(p.unit_flag),
        loop=p.loop,
        shared_signals=not p.separate_signals,
        preload=p.preload_next_tile,
        l1_halves=p.l1_halves,
        step_cycles=p.given_overheads.step + (p.library != "none") * (chip.scalar.library_step + tiling_reads),
    )


def _tasks(p: ProductParams, product: Product, blocks: list[pl.Block], core: int) -> Iterator[Task]:
    depths = product.a.depth, product.b.depth
    stays = (p.a_resident or (p.keep_whole_strips and depths[0] >= p.k), p.keep_whole_strips and depths[1] >= p.k)
    strip = max((depth for depth in depths if depth < p.k), default=p.k)
    first_k = core % pl.ceil_div(p.k, strip) * strip if p.shuffle_k else 0
    inherits = False, False
    for number, (block, following) in enumerate(pairwise([*blocks, None])):
        assert block
        rows, columns = (bool(following and stays[side] and block[side] == following[side]) for side in (0, 1))
        preload = p.preload_next_tile
        yield Task(block, following if preload else None, preload and number > 0, inherits, (rows, columns), first_k)
        inherits = rows, columns
