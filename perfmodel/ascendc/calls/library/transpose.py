"""Transpose with a tiling. NZ2ND_0213 is the `transpose` kernel's call; the other scenes are estimated."""

from collections.abc import Sequence
from math import prod

from perfmodel.ascendc.calls.library.estimate import (
    Need,
    as_bits,
    estimate,
    library,
    matrix,
    require,
    require_type,
    sweep,
    temporary,
    warn_of_overlap,
)
from perfmodel.ascendc.calls.queues import spare_memory
from perfmodel.ascendc.calls.registry import host_call
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import KernelFault
from perfmodel.kernels.scaled import has_registers
from perfmodel.kernels.tiling import FRACTAL
from perfmodel.kernels.transpose import TYPES, nz_to_nd, tmp_range

# By number: the scene's name, and the axes of its source and its result. A capital counts fractals, and the same
# letter in lower case the 16 elements of one.
_SCENES = {
    1: ("NZ2ND_0213", "bnDSsd", "bSsnDd"),
    2: ("NZ2NZ_0213", "bNnDSsd", "bSsDNnd"),
    3: ("NZ2NZ_012_WITH_N", "bnDSsd", "bnDSsd"),
    4: ("NZ2ND_012_WITH_N", "bnDSsd", "bnSsDd"),
    5: ("NZ2ND_012_WITHOUT_N", "bnDSsd", "bSsnDd"),
    6: ("NZ2NZ_012_WITHOUT_N", "bnDSsd", "bnDSsd"),
    7: ("ND2ND_ONLY", "SsDd", "DdSs"),
    13: ("ND2ND_021", "nsd", "nds"),
    14: ("ND2ND_102", "nsd", "snd"),
    15: ("ND2ND_210", "nsd", "dsn"),
}
_PLAIN, _GATHERED = 7, 13  # the first scenes with no fractals, and with no blocks


@host_call("GetTransposeMaxMinTmpSize")
def tmp_size(_: object, shape: Sequence[int], element_bytes: int, scene: int) -> Need:
    if scene not in _SCENES:
        raise NotModelled(f"Transpose's scene {scene}")
    if scene >= _PLAIN:
        return Need()
    if len(shape) != 4:
        raise KernelFault(f"Transpose's scene {scene} takes the shape [B, N, S, H/N], not {list(shape)}")
    least, most = tmp_range(shape[2], element_bytes)
    return Need(most, least) if scene <= 2 else Need(2 * least, 2 * least)


@library("Transpose", estimated=False)
def transpose(core: SourceCore, tmp: Local | None, dst: Local, src: Local, name: str, tiling: Sequence[int]) -> None:
    scene, room, *shape = tiling[:6]
    if name not in (f"TRANSPOSE_{own}" for own, _, _ in _SCENES.values()):
        raise NotModelled(f"Transpose with {name}")
    tiled_for = f"TRANSPOSE_{_SCENES[scene][0]}" if scene in _SCENES else "none"
    require(core, name == tiled_for, f"a tiling for {name}, but GetTransposeTilingInfo made this one for {tiled_for}")
    if scene < _GATHERED:
        require_type(core, src.dtype, TYPES)
    else:
        require(
            core, has_registers(core.chip) and src.dtype.bits in (8, 16, 32), f"the 950 and 8 to 32 bits for {name}"
        )
    need = tmp_size(core, shape, src.dtype.bytes(1), scene)
    if scene == 1:
        _heads_to_rows(core, tmp, dst, src, shape, need._replace(most=min(need.most, room)))
    else:
        _permute(core, tmp, dst, src, shape, scene, need)


def _heads_to_rows(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, shape: Sequence[int], need: Need
) -> None:
    """Both chips run it through a temporary, of which it takes as much as the tiling was told of."""
    batches, heads, height, width = shape
    height, strips = round_up(height, FRACTAL), heads * ceil_div(width, FRACTAL)
    size = height * strips * FRACTAL
    result, source = core.run(dst, batches * size), core.run(src, batches * size)
    warn_of_overlap(core, result, source)
    scratch = temporary(core, spare_memory(core) if tmp is None else tmp, need, [result, source])
    require(core, scratch and scratch[0].size >= need.least, f"a temporary of its own, of {need.least:,} B or more")
    for start in range(0, src.dtype.bytes(batches * size), src.dtype.bytes(size)):
        rows = matrix(core, dst.at(start), height, strips * FRACTAL)
        nz_to_nd(core, rows, matrix(core, src.at(start), strips, height * FRACTAL), scratch[0])


def _permute(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, shape: Sequence[int], scene: int, need: Need
) -> None:
    name, stored, wanted = _SCENES[scene]
    sizes = dict(zip("bnsd", shape, strict=True))
    for axis in filter(str.isupper, stored):
        if sizes[axis.lower()] % FRACTAL:
            raise NotModelled(f"TRANSPOSE_{name} of {list(shape)}, which is not whole fractals,")
        sizes |= {axis: sizes[axis.lower()] // FRACTAL, axis.lower(): FRACTAL}
    split, order = [sizes[axis] for axis in stored], [stored.index(axis) for axis in wanted]
    require(core, prod(split) == prod(shape), f"fewer dimensions for TRANSPOSE_{name} than {list(shape)}")
    result, source = core.run(as_bits(dst), prod(shape)), core.run(as_bits(src), prod(shape))
    warn_of_overlap(core, result, source)
    ops = "ub_gather" if scene >= _GATHERED else "transpose" if scene == _PLAIN else "transpose transpose"
    core.estimate()
    estimate(
        core, lambda x: x.reshape(split).transpose(order), [result], [source], [sweep(core, result, ops)], tmp, need
    )
