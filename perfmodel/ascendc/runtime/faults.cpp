// Tells Python where the program was when it crashed, was stopped, or called exit in a kernel.

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

#include "runtime.h"

namespace perfmodel {
namespace {

// The unwinder sees through the C library and the signal, as frame pointers cannot.
_Unwind_Reason_Code report_frame(_Unwind_Context* context, void* count) {
    int exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &exact);
    write_now(frame_name(address - !exact));  // else it is where a call returns to
    return ++*static_cast<size_t*>(count) < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Signal 0 stands for exit.
[[noreturn]] void report_and_stop(int number) {
    char opening[24];
    std::snprintf(opening, sizeof opening, "stopped %d ", number);
    write_now(opening);
    size_t count = 0;
    _Unwind_Backtrace(report_frame, &count);
    write_now("\n");
    send_batch();
    _exit(1);
}

void on_signal(int number, siginfo_t* info, void*) {
    if (number != SIGSEGV || !admit(info->si_addr)) report_and_stop(number);
}

void on_exit() { in_kernel() ? report_and_stop(0) : send_batch(); }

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
