// The chain of calls that leads to where the program is. Python turns it into lines only if it has a fault to show.

#include <dlfcn.h>
#include <unistd.h>

#include <cinttypes>

#include "runtime.h"

extern char __executable_start, etext;  // the linker's

namespace perfmodel {

// By frame pointers, since this runs for every call. A frame holds the one before it, and then where it returns to.
size_t find_callers(uintptr_t* callers) {
    auto* frame = static_cast<uintptr_t*>(__builtin_frame_address(0));
    auto* top = static_cast<uintptr_t*>(in_kernel() ? top_of_fibre() : static_cast<void*>(environ));
    size_t depth = 0;
    while (depth + 1 < MOST_FRAMES) {
        callers[depth++] = frame[1];
        auto* outer = reinterpret_cast<uintptr_t*>(frame[0]);
        if (outer <= frame || outer + 2 > top || outer - frame > 1 << 20 || frame[0] % sizeof *frame) break;
        frame = outer;
    }
    return depth;
}

const char* frame_name(uintptr_t address) {
    static char name[24];
    static const char* const cube_path = std::getenv("PERFMODEL_CUBE_IMAGE");
    Dl_info image{nullptr, &__executable_start, nullptr, nullptr};
    auto* code = reinterpret_cast<char*>(address);
    bool cube = code < &__executable_start || code >= &etext;
    if (cube && !(cube_path && dladdr(code, &image) && !std::strcmp(image.dli_fname, cube_path))) return "";
    std::snprintf(name, sizeof name, "%d%" PRIxPTR " ", cube, address - reinterpret_cast<uintptr_t>(image.dli_fbase));
    return name;
}

}  // namespace perfmodel
