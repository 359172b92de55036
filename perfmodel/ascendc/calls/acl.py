"""The host: its memory, its questions about the chip, and its files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from perfmodel.ascendc.calls.registry import host_call
from perfmodel.ascendc.memory import Block
from perfmodel.ascendc.variables import variable_at
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import InputError, KernelFault

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

_MEMORIES = {"L0_A": "l0a", "L0_B": "l0b", "L0_C": "l0c", "L1": "l1", "BT": "bias_table"}


@host_call("memory mapped")
def mapped(host: "Host", gm: int, ub: int) -> None:
    host.memory.gm_start, host.memory.ub_start = gm, ub


@host_call("aclrtEventElapsedTime")
def elapsed_time(host: "Host") -> None:
    host.warn("aclrtEventElapsedTime gives 0, since a program is timed only after it has run")


@host_call("scenario's blocks")
def blocks(host: "Host") -> int | None:
    assert host.arguments
    host.arguments.upload(host.memory)
    return host.settings.blocks


@host_call("scenario's argument")
def argument(host: "Host", place: int, form: str, nbytes: int) -> Sequence[int]:
    assert host.arguments
    return host.arguments.words(place, form, nbytes)


@host_call("aclrtMalloc")
def malloc(host: "Host", nbytes: int) -> int:
    return host.memory.allocate(nbytes, variable_at(host.site) or "memory").start


@host_call("aclrtFree")
def free(host: "Host", address: int) -> None:
    block = host.memory.block_at(address)
    if block and block.start == address:
        host.memory.free(block)
    elif address:
        host.warn("aclrtFree is given what aclrtMalloc has not given, or what is free already")


@host_call("aclrtMemcpy")
def memcpy(host: "Host", to: int, room: int, source: int, nbytes: int, kind: str) -> None:
    """The header copies. The real runtime tells the two sides by their addresses, whatever `kind` says."""
    memset(host, to, room, nbytes)
    if block := _reach(host, source, nbytes, "reads"):
        if other := host.memory.block_at(to):
            other.skipped |= block.skipped
        else:
            host.read_back(block)


@host_call("aclrtMemset")
def memset(host: "Host", to: int, room: int, nbytes: int) -> None:
    if nbytes > room:
        host.warn(f"{host.call} fails and writes nothing: {nbytes:,} B are more than its limit of {room:,}")
    elif block := _reach(host, to, nbytes, "writes"):
        block.written, block.skipped = True, block.skipped and nbytes < block.requested


def _reach(host: "Host", address: int, nbytes: int, does: str) -> Block | None:
    block = host.memory.block_at(address)
    if block is None and host.memory.in_gm(address):
        raise KernelFault(f"out of range: {host.call} {does} device memory that is not allocated, or is free again")
    if block and (end := address - block.start + nbytes) > block.allocation.size:
        raise KernelFault(
            f"out of range: {host.call} {does} up to byte {end:,} of {block.name}, which holds {block.requested:,} B"
        )
    return block


@host_call("GetCoreNumAic")
def cube_cores(host: "Host") -> int:
    return host.chip.cube_cores


@host_call("GetCoreNumAiv")
def vector_cores(host: "Host") -> int:
    return host.chip.vector_cores


@host_call("aclrtGetDeviceInfo")
def device_info(host: "Host", attribute: str) -> int:
    if not isinstance(attribute, str):
        raise NotModelled(f"the device attribute {attribute}")
    return vector_cores(host) if "VECTOR" in attribute else cube_cores(host)


@host_call("GetCoreMemSize")
def memory_size(host: "Host", memory: str) -> int:
    memories = host.chip.memories
    sizes = {name: getattr(memories, key) for name, key in _MEMORIES.items()}
    sizes |= {"UB": memories.ub - memories.ub_reserved, "L2": host.chip.l2.capacity}
    if memory not in sizes:
        raise NotModelled(f"the size of CoreMemType::{memory}")
    return int(sizes[memory])


@host_call("ReadFile")
def read_file(host: "Host", name: str, room: int) -> int:
    path = host.folder / name
    if not path.is_file():
        raise InputError(f"there is no file {name} in {host.folder}; run the program where its data are, or give --cwd")
    if not 0 < (size := path.stat().st_size) <= room:
        raise InputError(f"{name} has {size:,} B, and the program has room for {room:,}")
    return size


@host_call("WriteFile")
def write_file(host: "Host", name: str) -> None:
    try:
        (host.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (host.folder / name).open("ab").close()
    except OSError as error:
        raise InputError(f"cannot write {name} in {host.folder}: {error.strerror}") from None
