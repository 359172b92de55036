"""Runs many vector calls in one kernel. Each case has its own image of UB, so a stray write shows too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from tests.ascendc.support import run_kernel

NEW, OLD = "ascend950pr", "ascend910b2"
TENSOR_BYTES = 2048
TYPES = {"half": np.float16, "float": np.float32, **{f"{n}_t": n for n in ("int16", "uint16", "int32", "int64")}}

# Case -1 runs them all. In each, d, a, b and c are tensors of T, one after another.
_KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
constexpr BinaryConfig left = {0};
template <typename U, typename T>
LocalTensor<U> As(const LocalTensor<T>& tensor) { return tensor.template ReinterpretCast<U>(); }
using Bits = LocalTensor<uint8_t>;

template <typename T, typename Body>
void Run(GM_ADDR images, int number, Body body) {
    GlobalTensor<uint8_t> image;
    image.SetGlobalBuffer(images + 8192 * number);
    Bits ub(TPosition::VECCALC, 0, 8192);
    InitSocState();
    DataCopy(ub, image, 8192);
    PipeBarrier<PIPE_ALL>();
    body(As<T>(ub), As<T>(ub[2048]), As<T>(ub[4096]), As<T>(ub[6144]));
    PipeBarrier<PIPE_ALL>();
    DataCopy(image, ub, 8192);
    PipeBarrier<PIPE_ALL>();
}

__global__ __vector__ void kernel(int which, GM_ADDR images) {
%s
}
"""
_CASE = """    if (which == {number} || (which < 0 && {usual})) {{
        using T = {type_};
        using L = LocalTensor<T>;
        Run<T>(images, {number}, [=](L d, L a, L b, L c) {{ {code}; }});
    }}"""


class Case(NamedTuple):
    type_: str
    code: str
    chips: tuple[str, ...]
    model: Callable | None
    """Changes d, a, b and c as the code should."""
    given: dict[str, np.ndarray]


class Cases(list):
    def __init__(self):
        self._after = {}

    def __call__(self, type_, code, chip=None, **given):
        """Decorates the model. `given` are the first bytes of some tensors; the rest hold small whole numbers."""

        def add(model):
            self.append(Case(type_, code, (chip,) if chip else (NEW, OLD), model, given))

        return add

    def alone(self, type_, code, **given):
        """A case that is only run by its number."""
        self.append(Case(type_, code, (), None, given))
        return len(self) - 1

    @property
    def each(self):
        chosen = [(number, chip) for number, case in enumerate(self) for chip in case.chips]
        return pytest.mark.parametrize(
            ("number", "chip"), chosen, ids=[f"{self[n].model.__name__}-{c}" for n, c in chosen]
        )

    def before(self, number):
        case = self[number]
        held = np.dtype(TYPES[case.type_])
        image = np.random.default_rng(number).integers(-20, 21, (4, TENSOR_BYTES // held.itemsize)).astype(held)
        for name, values in case.given.items():
            image["dabc".index(name)].view(values.dtype)[: values.size] = values
        return image

    def run(self, folder, number, chip):
        lines = []
        for place, case in enumerate(self):
            usual = {(): "false", (NEW,): "__NPU_ARCH__ == 3510", (OLD,): "__NPU_ARCH__ == 2201"}.get(
                case.chips, "true"
            )
            lines.append(_CASE.format(number=place, usual=usual, type_=case.type_, code=case.code))
        images = np.stack([self.before(place).view(np.uint8) for place in range(len(self))])
        return run_kernel(folder, _KERNEL % "\n".join(lines), images, case=number, chip=chip)

    def together(self, folder, chip):
        if chip not in self._after:
            self._after[chip] = self.run(folder, -1, chip)
        return self._after[chip]

    def check(self, folder, number, chip):
        expected = self.before(number)
        self[number].model(*expected)
        after = self.together(folder, chip).arrays[0][number]
        np.testing.assert_array_equal(after.view(f"u{expected.itemsize}"), expected.view(f"u{expected.itemsize}"))


def places(tensor, lanes, times, block_stride=1, repeat_stride=8):
    """A row for each repeat, of the index of each of these lanes."""
    block = 32 // tensor.itemsize
    return np.array(
        [
            [(turn * repeat_stride + lane // block * block_stride) * block + lane % block for lane in lanes]
            for turn in range(times)
        ]
    )
