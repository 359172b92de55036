// Tells Python where the program was when it crashed, was stopped, or called exit in a kernel.

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

#include <cinttypes>

#include "runtime.h"

namespace perfmodel {
namespace {

constexpr int MOST_FRAMES = 64;

// Each frame is its offset in an image, and whether that is the cube's.
_Unwind_Reason_Code report_frame(_Unwind_Context* context, void* count) {
    int exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &exact) - !exact;  // else it is where a call returns to
    Dl_info image, own;
    dladdr(&core, &own);
    const char* cube_path = std::getenv("PERFMODEL_CUBE_IMAGE");
    if (dladdr(reinterpret_cast<void*>(address), &image)) {
        bool cube = cube_path && !std::strcmp(image.dli_fname, cube_path);
        if (cube || image.dli_fbase == own.dli_fbase) {
            char frame[48];
            uintptr_t offset = address - reinterpret_cast<uintptr_t>(image.dli_fbase);
            std::snprintf(frame, sizeof frame, ",[\"tuple\",%d,%" PRIuPTR "]", cube, offset);
            write_now(frame);
        }
    }
    return ++*static_cast<int*>(count) < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Signal 0 stands for exit.
[[noreturn]] void report_and_stop(int number) {
    char opening[48];
    flush_calls();
    std::snprintf(opening, sizeof opening, "[0,\"stopped\",\"\",0,%d", number);
    write_now(opening);
    int count = 0;
    _Unwind_Backtrace(report_frame, &count);
    write_now("]\n");
    _exit(1);
}

void on_signal(int number, siginfo_t* info, void*) {
    if (number != SIGSEGV || !admit(info->si_addr)) report_and_stop(number);
}

void on_exit() { in_kernel() ? report_and_stop(0) : flush_calls(); }

}  // namespace

void catch_faults() {
    static char stack[1 << 17];  // the program's own may have overflowed
    stack_t spare{};
    spare.ss_sp = stack;
    spare.ss_size = sizeof stack;
    sigaltstack(&spare, nullptr);
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGXCPU};
    for (int number : numbers) sigaction(number, &action, nullptr);
    std::atexit(on_exit);
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // an endless loop must not outlive Python
}

}  // namespace perfmodel
