// GM and each core's UB lie in one file, which Python maps too.

#include <sys/mman.h>

#include <cinttypes>

#include "runtime.h"

namespace perfmodel {

uintptr_t ub_window;

namespace {

constexpr uintptr_t ALIGNMENT = uintptr_t{1} << 32;
constexpr uintptr_t GRANULE = 2 << 20;  // no two allocations share one

int memory_file;
uintptr_t gm;
size_t gm_size, ub_size;
int64_t ub_shown = -1;
bool closed;
const void* last_read;

uintptr_t map(uintptr_t address, size_t bytes, int access, int flags, int file, int64_t offset) {
    void* mapped = mmap(reinterpret_cast<void*>(address), bytes, access, flags | MAP_NORESERVE, file, offset);
    if (mapped == MAP_FAILED) {
        std::perror("perfmodel cannot map the device's memory");
        std::abort();
    }
    return reinterpret_cast<uintptr_t>(mapped);
}

uintptr_t reserve(size_t bytes) {
    uintptr_t first = map(0, ALIGNMENT + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (first + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

void protect(uintptr_t address, size_t bytes, int access) { mprotect(reinterpret_cast<void*>(address), bytes, access); }

}  // namespace

void map_memory(int file, size_t gm_bytes, size_t ub_bytes) {
    memory_file = file, gm_size = gm_bytes, ub_size = ub_bytes;
    gm = map(reserve(gm_size), gm_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    ub_window = reserve(ub_size);
    issue(Site("", 0), "memory mapped", gm, ub_window);
}

void close_gm() {
    closed = true;
    last_read = nullptr;
    ub_shown = -1;
    protect(gm, gm_size, PROT_NONE);
}

void open_gm() {
    closed = false;
    protect(gm, gm_size, PROT_READ | PROT_WRITE);
}

void show_ub(int64_t offset) {
    if (offset == ub_shown) return;
    ub_shown = offset;
    last_read = nullptr;
    map(ub_window, ub_size, PROT_NONE, MAP_SHARED | MAP_FIXED, memory_file, offset);
}

// An access is first let through as a read. If it then faults again at once, it is a write.
bool admit(const void* pointer) {
    auto address = reinterpret_cast<uintptr_t>(pointer);
    bool in_gm = address - gm < gm_size, writes = pointer == last_read;
    if (!closed || !(in_gm || address - ub_window < ub_size)) return false;
    last_read = pointer;
    int access = writes ? PROT_READ | PROT_WRITE : PROT_READ;
    in_gm ? protect(address - (address - gm) % GRANULE, GRANULE, access) : protect(ub_window, ub_size, access);
    char line[80];
    std::snprintf(line, sizeof line, "raw %" PRIuPTR " %d\n", address, writes);
    write_now(line);
    return true;
}

}  // namespace perfmodel
