"""Making masks, and logic on them. Setting one takes no time, as in a fused function."""

import numpy as np

from perfmodel.ascendc.calls.reg import demand
from perfmodel.ascendc.calls.reg.arithmetic import as_mask
from perfmodel.ascendc.calls.reg.demand import WIDTH
from perfmodel.ascendc.calls.reg.operations import ARCHITECTURES, Arithmetic, Form, operation
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.calls.vector.sweeps import MaskRegister
from perfmodel.ascendc.core import SourceCore
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.program.formulas import OPERATIONS


def _unpacked(held: Array) -> Array:
    return np.unpackbits(held.view(np.uint8), axis=1, bitorder="little")


@operation("CreateMask")
def create(form: Form, grain: int, pattern: str) -> Arithmetic:
    lane = np.arange(lanes := WIDTH // grain)
    if pattern.startswith("M"):
        chosen = lane % int(pattern[1:]) == 0
    else:
        counts = {"ALL": lanes, "H": lanes // 2, "Q": lanes // 4, "ALLF": 0}
        chosen = lane < (counts[pattern] if pattern in counts else int(pattern.removeprefix("VL")))
    mask = as_mask(chosen[None])
    return Arithmetic(form, (), demand.whole, lambda _: mask)


@operation("UpdateMask")
def update(form: Form, grain: int) -> Arithmetic:
    return Arithmetic(form, (), demand.whole, lambda _, count: as_mask(np.arange(WIDTH // grain) < count))


@call("Reg::MoveMask/words", architectures=ARCHITECTURES)
def vector_mask(core: SourceCore) -> tuple[int, int]:
    high, low = divmod(core.state(MaskRegister).bits, 2**64)
    return low, high


@operation("MoveMask")
def from_words(form: Form, size: int) -> Arithmetic:
    def compute(_: Control, low: Array, high: Array) -> Array:
        return _unpacked(np.hstack([low, high])).repeat(size, axis=1)[:, :WIDTH]

    return Arithmetic(form, ("logic",), demand.whole, compute)


@operation("MaskGenWithRegTensor")
def from_register(form: Form, offset: int) -> Arithmetic:
    size = form.inputs[0].size
    if size not in (2, 4) or not 0 <= offset < 8 * size:
        raise KernelFault(f"{form.name} takes an offset below 16 for elements of 16 bits, or below 32 for those of 32")
    return _from_bits(form, offset * WIDTH // size + np.arange(WIDTH) // size, ("gather",))


@operation("LoadAlign/bits")
def from_loaded(form: Form, distribution: str) -> Arithmetic:
    bit = np.arange(WIDTH)
    return _from_bits(form, {"DIST_US": bit // 2, "DIST_DS": bit * 2}.get(distribution, bit), ())


def _from_bits(form: Form, bits: Array, ops: tuple[str, ...]) -> Arithmetic:
    return Arithmetic(form, ops, demand.moved(bits // 8), lambda _, held: _unpacked(held)[:, bits])


@operation("StoreAlign/bits")
def to_bits(form: Form, step: int) -> Arithmetic:
    def compute(_: Control, mask: Array) -> Array:
        packed = np.packbits(mask[:, ::step], axis=1, bitorder="little")
        return np.pad(packed, ((0, 0), (0, WIDTH - packed.shape[1])))

    return Arithmetic(form, (), demand.whole, compute)


@operation("And/mask", "Or/mask", "Xor/mask", "Not/mask", "Move/mask")
def logic(form: Form) -> Arithmetic:
    function = np.asarray if form.verb == "Move" else OPERATIONS[form.verb.lower()]
    needs = demand.by_lane(len(form.inputs) - 1, 1)
    return Arithmetic(form, ("logic",), needs, lambda _, *masks: function(*masks[:-1]) & masks[-1])


@operation("Select/mask")
def select(form: Form) -> Arithmetic:
    return Arithmetic(form, ("logic",), demand.chosen_by_mask(1, 1), lambda _, a, b, mask: np.where(mask, a, b))
