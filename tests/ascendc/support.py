"""Runs a kernel that is given as text, on NumPy arrays."""

import hashlib
from typing import NamedTuple

import numpy as np

import perfmodel

_MAIN = """
#include <fstream>
#include <string>
#include <vector>
#include "acl/acl.h"

// Arguments: the case, the blocks, and a file for each of the kernel's tensors, which is saved again afterwards.
template <size_t... places>
void Launch(int which, int blocks, uint8_t** tensors, std::index_sequence<places...>) {
    kernel<<<blocks>>>(which, tensors[places]...);
}

template <typename... Tensors>
constexpr size_t Count(void (*)(int, Tensors...)) { return sizeof...(Tensors); }

int main(int argc, char** argv) {
    uint8_t* tensors[16] = {};
    std::vector<std::string> held(argc - 3);
    for (size_t i = 0; i < held.size(); ++i) {
        std::ifstream file(argv[3 + i], std::ios::binary);
        held[i].assign(std::istreambuf_iterator<char>(file), {});
        aclrtMalloc((void**)&tensors[i], held[i].size(), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(tensors[i], held[i].size(), held[i].data(), held[i].size(), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    Launch(std::stoi(argv[1]), std::stoi(argv[2]), tensors, std::make_index_sequence<Count(kernel)>());
    for (size_t i = 0; i < held.size(); ++i) {
        aclrtMemcpy(held[i].data(), held[i].size(), tensors[i], held[i].size(), ACL_MEMCPY_DEVICE_TO_HOST);
        std::ofstream(argv[3 + i], std::ios::binary) << held[i];
    }
}
"""


class Ran(NamedTuple):
    arrays: list[np.ndarray]
    """As the kernel left them."""
    run: perfmodel.Run


def run_kernel(folder, text, *arrays, case=0, blocks=1, chip="ascend950pr", **source):
    """`text` defines `__global__ void kernel(int which, GM_ADDR ...)`, which gets `case` and then the arrays.

    A build takes a second or two and is kept, so tests share one text and choose their part of it by `case`.
    """
    file = write_program(folder, text + _MAIN)
    paths = [folder / f"tensor{number}.bin" for number in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        path.write_bytes(array.tobytes())
    source = {"file": file, "args": [case, blocks, *map(str, paths)], **source}
    result = perfmodel.run({"source": source, "chip": chip})
    assert result.program.exit_status == 0
    after = [np.fromfile(path, array.dtype).reshape(array.shape) for path, array in zip(paths, arrays, strict=True)]
    return Ran(after, result.runs[0])


def write_program(folder, text):
    """In a place that follows from the text alone, since a build's key holds the file's name."""
    file = folder.parent / f"program-{hashlib.sha256(text.encode()).hexdigest()[:12]}" / "kernel.asc"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def line_of(text, marker):
    """The number of the one line that holds `marker`."""
    (number,) = (number for number, line in enumerate(text.split("\n"), 1) if marker in line)
    return number
