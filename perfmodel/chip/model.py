"""Every quantity that the model knows about a chip. The values are in configs/chips/."""

from typing import Annotated, Any, Literal

from pydantic import Field

from perfmodel.base.schema import Count, Label, Real, Schema, Size
from perfmodel.chip.rules import Rules, keys_among
from perfmodel.chip.units import (
    Bytes,
    BytesOrZero,
    BytesPerCycle,
    BytesPerSecond,
    Cycles,
    Hertz,
    MacsPerCycle,
    Nanoseconds,
)

MAX_BANKS = 1024

Basis = Literal["published", "derived", "fitted", "assumed", "user"]
Share = Annotated[Real, Field(ge=1e-6, le=1)]
Amount = Annotated[Real, Field(ge=0, le=1e12)]
CoreBytes = Annotated[Bytes, Field(le=2**30)]
LineBytes = Annotated[Bytes, Field(le=2**16)]

CUBE_TYPES = (
    "float32 hf32 float16 bfloat16 int8 int4 float8_e4m3fn float8_e5m2 hifloat8 mxfp8 mxfp8_e5m2 mxfp4 mxfp4_e1m2"
)
VECTOR_OPS = (
    "load store add adds mul muls mul_add abs logic compare integer exp exp_16 div div_16 reduce_max reduce_sum "
    "cast cast_slow broadcast interleave gather ub_gather ub_gather_16 transpose"
)
OPERATOR_FAMILIES = (
    "matmul matmul_int8 matmul_scaled matmul_weight_only grouped_matmul grouped_scaled grouped_swiglu "
    "attention attention_causal attention_wide attention_ring attention_decode mla mla_paged "
    "rms_norm rms_norm_short rms_norm_quant rms_norm_half_to_fp4 layer_norm softmax softmax_across "
    "swiglu swiglu_quant swiglu_dequant activation rope rope_with_tables "
    "quantize quantize_static quantize_mx quantize_half_to_fp4 pointwise broadcast stream gather gating routing sort"
)


class Provenance(Schema):
    basis: Basis
    source: Label = ""


class Memories(Schema):
    """Physical capacities on one core."""

    l1: Annotated[CoreBytes, Field(ge=MAX_BANKS)]
    l0a: CoreBytes
    l0b: CoreBytes
    l0c: CoreBytes
    ub: CoreBytes
    ub_reserved: BytesOrZero
    """What the toolkit keeps for itself unless it is told not to. A kernel may choose to leave it free."""
    bias_table: CoreBytes
    fixpipe_buffer: Annotated[BytesOrZero, Field(le=2**30)] = 0
    """For the factors by which FixPipe quantises each column."""


class L1Banks(Schema):
    count: Annotated[Size, Field(le=MAX_BANKS)]
    width: BytesPerCycle
    """What one bank reads or writes. A write by MTE2 goes before a read by MTE1."""


class UbBanks(Schema):
    """Rows go round the groups. Within a group, the bank changes every `stride` bytes of address."""

    groups: Annotated[Size, Field(le=64)]
    per_group: Annotated[Size, Field(le=16)]
    row: Annotated[Bytes, Field(ge=32, le=256)]
    """What a bank reads or writes in a cycle."""
    stride: CoreBytes
    reads: Size
    writes: Size
    """These two are the rows that a group serves in a cycle."""
    write_lag: Annotated[Count, Field(le=256)] = 0
    """The repeats by which a pass's writes trail its reads."""
    sub_bank: Annotated[Bytes, Field(le=256)] | None = None
    """The part of a row in which gathers and scatters conflict, where that is known."""
    conflicts: bool = True
    """Whether they cost time."""


class Hbm(Schema):
    capacity: Bytes
    bandwidth: BytesPerSecond
    efficiency: Share
    """The share of the bandwidth that a stream sustains."""
    latency: Nanoseconds
    """What a miss adds to the latency of a read."""
    write_cost: Annotated[Real, Field(ge=1, le=100)] = 1
    """The bus time of a written byte over that of a read one, while reads make the bus turn round."""
    write_buffer: BytesOrZero = 0
    """What may be waiting for HBM before a store has to wait too."""
    request_time: Nanoseconds = 0
    """The bus time that each request adds to that of its bytes, so that short bursts are less efficient."""
    loaded_latency: Annotated[Real, Field(ge=1, le=100)] = 1
    """How many times longer a miss takes at full load than on an idle HBM. Between the two it is linear."""
    latency_spread: Annotated[Real, Field(ge=0, le=1)] = 0
    """The share of that extra wait which differs from line to line. A copy ends with its slowest line."""
    load_window: Annotated[Nanoseconds, Field(ge=1)]
    """The time over which the load is averaged."""


class L2(Schema):
    capacity: Bytes
    bandwidth: BytesPerSecond
    sector: LineBytes
    """The unit that a miss fetches."""
    request: LineBytes
    """The least that a core asks for. A shorter or unaligned burst still pays for whole requests."""
    line: LineBytes
    """The most. A copy's requests are the largest power of two that divides its bursts and their pitch."""
    piece: Annotated[Bytes, Field(ge=512)]
    """How much of one copy is served before the others have a turn."""
    aliasing_pitch: Bytes
    aliasing_cost: Annotated[Real, Field(ge=1, le=100)] = 1
    """How much longer L2 takes over lines that lie a multiple of `aliasing_pitch` apart, and so share slices."""


class DataPath(Schema):
    rate: BytesPerCycle
    latency: Cycles = 0
    """From the last byte to completion. The next copy need not wait for it."""
    interval: Cycles = 0
    """The least time for which one copy holds its pipe."""


class L0Path(DataPath):
    transposing_rate: BytesPerCycle | None = None
    """Where transposing a type of 8 bits or fewer is slower than `rate`."""


class GmPath(DataPath):
    shared_rate: BytesPerCycle | None = None
    """What the cores of one AI core get together, where they share a port."""
    outstanding: Annotated[Real, Field(ge=1, le=1e12)] | None = None
    """How many requests may be on their way. Without it, the pipe waits until L2 or HBM has served each piece."""
    largest_request: LineBytes | None = None
    """Where that is less than a line."""
    converting_request: LineBytes | None = None
    """The same, while it turns ND to NZ."""
    row_time: Cycles = 0
    """What each row then adds."""
    request_time: Cycles = 0
    """The least time for which one request holds the port."""
    miss_time: Cycles = 0
    """What a request that misses L2 adds to that."""
    unaligned_time: Cycles = 0
    """What a burst adds if it starts inside a 32 B block."""
    same_address_cost: Annotated[Real, Field(ge=1, le=100)] = 1
    """How much longer HBM takes over lines that it is still serving to another core, past L2."""


class Paths(Schema):
    """The copies that the chip can make. One that it lacks is null."""

    gm_to_l1: GmPath
    gm_to_ub: GmPath
    ub_to_gm: GmPath
    l0c_to_gm: GmPath
    l1_to_l0a: L0Path
    l1_to_l0b: L0Path
    l1_to_bias_table: DataPath
    l0c_to_l1: DataPath
    ub_to_ub: DataPath
    l1_to_mx: DataPath | None = None
    l1_to_fixpipe_buffer: DataPath | None = None
    l0c_to_ub: DataPath | None = None
    l1_to_ub: DataPath | None = None
    ub_to_l1: DataPath | None = None


class Cube(Schema):
    rates: Annotated[dict[str, MacsPerCycle | None], keys_among(CUBE_TYPES)]
    """By input type; `hf32` is float32 in HF32 mode. The chip lacks a type that is absent or null."""
    overhead: Cycles
    """What each Mmad adds to its MAC time."""
    latency: Cycles


class VectorOp(Schema):
    interval: Cycles
    """For one register on one port. For a pass, it is with all the `sources` in one group of UB's banks."""
    sources: Size = 1
    """That a pass reads in each of its cycles. From different groups it is so many times faster."""
    ports: Size = 1
    latency: Cycles = 0
    """From its start to the start of an operation that uses its result."""


class Vector(Schema):
    style: Literal["register", "memory"]
    """Loops over registers, or one pass from UB to UB for each operation."""
    register_size: Bytes
    ports: Size
    ub_accesses: Size
    """Loads and stores of a register that UB serves in a cycle."""
    launch: Cycles
    """To start and drain one vector function or pass."""
    window: Count
    """Operations in flight, which let later iterations hide the latency of a dependent chain."""
    ops: Annotated[dict[str, VectorOp], keys_among(VECTOR_OPS)]


class Scalar(Schema):
    instruction: Cycles
    """To prepare and issue one copy, Mmad or vector function."""
    flag: Cycles
    """To issue one set, wait or barrier."""
    access: Annotated[Cycles, Field(gt=0)]
    """To read or write one element in UB, or in its data cache."""
    cache_line: LineBytes
    """Of that cache, through which it reaches GM."""
    operation: Annotated[Cycles, Field(gt=0)]
    """One simple operation on its registers."""
    matmul_operations: Amount
    """How many of those Ascend C's high-level Matmul takes for each step, with its tiling compiled in."""
    tiling_reads: Amount
    """The fields that it also reads for each step, if the tiling comes at run time."""
    queue_depth: Size
    """Instructions that a pipe holds before the scalar unit stalls. Flags ride with them."""

    @property
    def library_step(self) -> float:
        """In cycles."""
        return self.matmul_operations * self.operation

    @property
    def runtime_tiling(self) -> float:
        return self.tiling_reads * self.access


class Sync(Schema):
    flag_latency: Cycles
    cross_core_latency: Cycles
    all_cores_latency: Cycles
    cross_core_modes: tuple[Count, ...]
    cross_core_wait: Literal["pipe", "scalar"]
    """What a cross-core wait holds up."""
    event_ids: Size
    """For each ordered pair of pipes."""
    mutexes: Count
    """Where an AIV has them, each queue slot takes one in place of event ids."""


class LaunchTimes(Schema):
    dispatch: Nanoseconds
    """Until the first core starts."""
    per_core: Nanoseconds
    """Between the starts of one AI core and the next."""
    init: Nanoseconds
    """Before a block's first instruction."""
    init_busy: Nanoseconds
    """The most of that which the profiler counts as scalar work. The rest is spent waiting for cold caches."""
    completion: Nanoseconds


class Link(Schema):
    """To the other devices. Only `model` uses it, for collectives."""

    bandwidth: BytesPerSecond
    """What one device sends to all the others of its server, which form a full mesh."""
    devices: Annotated[Size, Field(ge=2)]
    """In a server."""
    network_bandwidth: BytesPerSecond
    """What one device sends to other servers."""
    efficiency: Share
    latency: Nanoseconds
    """Of one collective."""


class LibraryOperator(Schema):
    """What the library's kernel spends beyond ours. All but the last are a kernel's `overheads`."""

    start: Cycles = 0
    tile: Cycles = 0
    step: Cycles = 0
    row: Cycles = 0
    element: Cycles = 0
    tile_limit: Size | None = None
    stages: Size | None = None
    """Of a product's operands, where the library has fewer than `auto` would take."""


class Library(Schema):
    """The vendor's operators on this chip, as `model` and `profile` time them. No other command uses it."""

    hbm_efficiency: Share | None = None
    """Under all but the products, which keep the efficiency that the chip was fitted to on products."""
    hbm_latency_spread: Annotated[Real, Field(ge=0, le=1)] | None = None
    """Likewise."""
    launch_init: Nanoseconds | None = None
    """Each operator's `start` comes on top."""
    launch_completion: Nanoseconds | None = None
    """These four take the place of the built-in chip's own values, but never of one that the user gives."""
    operators: Annotated[dict[str, LibraryOperator], keys_among(OPERATOR_FAMILIES)] = Field(default_factory=dict)


class Chip(Schema):
    name: Label
    base: str
    """The built-in chip that this one comes from."""
    description: Label = ""
    architecture: Size
    """The vendor's number for the instruction set: 3510 or 2201."""
    cube_cores: Annotated[Size, Field(le=4096)]
    vector_cores_per_cube: Annotated[Size, Field(le=8)]
    clock: Hertz
    hbm: Hbm
    l2: L2
    memories: Memories
    l1_banks: L1Banks
    ub_banks: UbBanks
    paths: Paths
    cube: Cube
    vector: Vector
    scalar: Scalar
    sync: Sync
    launch: LaunchTimes
    link: Link
    rules: Rules
    library: Library = Field(default_factory=Library)
    provenance: dict[str, Provenance] = Field(default_factory=dict)
    """Where each value comes from, by dotted path."""

    @property
    def vector_cores(self) -> int:
        return self.cube_cores * self.vector_cores_per_cube

    def settings(self, library: bool = False) -> dict[str, Any]:
        """All the values with their units, as a scenario's `chip` takes them. No run depends on the `library`."""
        return self.model_dump(mode="json", exclude={"provenance"} if library else {"provenance", "library"})
