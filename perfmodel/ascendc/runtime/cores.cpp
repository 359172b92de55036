// Runs each block of a launch as a fibre. Python says which runs next, so a run repeats exactly.

#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime.h"

int64_t block_idx, block_num;

namespace perfmodel {

Core core;

namespace {

constexpr size_t STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16;

// The first word of each of Python's messages during a launch. The second is the number of a physical core.
enum Command : int64_t { END, START, RESUME };

struct Start {
    int64_t command, fibre, cube, block, ub_offset;
    Core core;
};

struct Fibre {
    Start start;
    ucontext_t context;
    char* stack;
    void* pipe;
};

struct Enrolled {
    const char* key;
    bool cube;
    Entry entry;
    Enrolled* next;
};

struct Description {
    const char *name, *parameters;
    int cubes, vectors;
};

Enrolled* enrolled;
Description* wanted;
Fibre** fibres;
size_t fibre_count;
Fibre* running;
ucontext_t scheduler;
Reply reply;
struct {
    const char* key;
    const void *kernel, *arguments;
} current;

void enter(bool cube) {
    for (Enrolled* each = enrolled; each; each = each->next) {
        if (each->cube == cube && !std::strcmp(each->key, current.key)) {
            return each->entry(current.kernel, current.arguments);
        }
    }
    refuse("a launch that is compiled for only one kind of core");
}

void run_block() {
    enter(running->start.cube);
    ask(Site("", 0), "end of block");
}

Fibre* new_fibre() {
    auto* fibre = new Fibre{};
    void* memory = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fibre->stack = static_cast<char*>(memory) + GUARD_BYTES;
    mprotect(fibre->stack, STACK_BYTES, PROT_READ | PROT_WRITE);
    return fibre;
}

void begin(const Start& start) {
    if (static_cast<size_t>(start.fibre) >= fibre_count) {
        fibres = static_cast<Fibre**>(std::realloc(fibres, (start.fibre + 1) * sizeof *fibres));
        while (fibre_count <= static_cast<size_t>(start.fibre)) fibres[fibre_count++] = new_fibre();
    }
    Fibre& fibre = *fibres[start.fibre];
    fibre.start = start;
    fibre.pipe = nullptr;
    getcontext(&fibre.context);
    fibre.context.uc_stack.ss_sp = fibre.stack;
    fibre.context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&fibre.context, run_block, 0);
}

void switch_to(Fibre* fibre) {
    running = fibre;
    core = fibre->start.core;
    block_idx = fibre->start.block;
    show_ub(fibre->start.ub_offset);
    swapcontext(&scheduler, &fibre->context);
    running = nullptr;
}

// Before any of the program's own constructors, which may call acl.
__attribute__((constructor(101))) void start_up() {
    int calls, replies, memory;
    size_t gm_bytes, ub_bytes;
    const char* given = std::getenv("PERFMODEL_CHANNEL");
    if (!given || std::sscanf(given, "%d %d %d %zu %zu", &calls, &replies, &memory, &gm_bytes, &ub_bytes) != 5) {
        std::fputs("this program runs only under perfmodel\n", stderr);
        std::exit(2);
    }
    open_channel(calls, replies);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // so that a crash loses nothing
    catch_faults();
    map_memory(memory, gm_bytes, ub_bytes);
}

void load_cube_image() {
    static void* image;
    const char* path = std::getenv("PERFMODEL_CUBE_IMAGE");
    if (image || !path || (image = dlopen(path, RTLD_NOW))) return;
    std::fprintf(stderr, "%s\n", dlerror());
    std::abort();
}

}  // namespace

bool in_kernel() { return running; }

void* top_of_fibre() { return running->stack + STACK_BYTES; }

Reply await_reply() {
    swapcontext(&running->context, &scheduler);
    return reply;
}

void*& current_pipe() {
    static void* hosts;
    return running ? running->pipe : hosts;
}

bool enrol(const char* key, bool cube, Entry entry) { return (enrolled = new Enrolled{key, cube, entry, enrolled}); }

bool describe(const char* name, const char* parameters, int cubes, int vectors) {
    if (wanted) *wanted = {name, parameters, cubes, vectors};
    return wanted;
}

void run_launch(Site site, const char* key, const void* kernel, const void* arguments, int64_t blocks,
                Values<uintptr_t> pointers) {
    Description own{"", "", 0, 0};
    load_cube_image();
    current = {key, kernel, arguments};
    wanted = &own;
    enter(false);
    wanted = nullptr;
    block_num = blocks;
    close_gm();
    const int64_t* message =
        ask(site, "<<<>>>", own.name, own.parameters, own.cubes, own.vectors, blocks, pointers).words;
    for (; message[0] != END; message = receive()) {
        if (message[0] == START) begin(*reinterpret_cast<const Start*>(message));
        reply.words = message + 2;
        switch_to(fibres[message[1]]);
    }
    open_gm();
}

}  // namespace perfmodel
