// Tells Python where the program was when it crashed, was stopped, divided by zero, or called exit in a kernel.

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

#include <utility>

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

void report(const char* opening) {
    write_now(opening);
    size_t count = 0;
    _Unwind_Backtrace(report_frame, &count);
    write_now("\n");
}

// Signal 0 stands for exit.
[[noreturn]] void report_and_stop(int number) {
    char opening[24];
    std::snprintf(opening, sizeof opening, "stopped %d ", number);
    report(opening);
    send_batch();
    _exit(1);
}

// A division by zero stops neither the chip nor an Arm host, and libraries count on that. It is reported, and gives 0.
bool pass_division([[maybe_unused]] ucontext_t* context) {
#ifdef __x86_64__
    static const uint8_t* reported[64];
    greg_t* registers = context->uc_mcontext.gregs;
    const auto* code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
    auto& slot = reported[registers[REG_RIP] % 64];
    if (std::exchange(slot, code) != code) report("divided ");
    while (*code == 0x66 || *code == 0x64 || *code >> 4 == 4) ++code;  // prefixes
    if (*code >> 1 != 0xF6 >> 1) return false;
    int mode = code[1] >> 6, base = code[1] & 7, indexed = mode != 3 && base == 4;
    if (indexed) base = code[2] & 7;
    int displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    registers[REG_RIP] = reinterpret_cast<greg_t>(code + 2 + indexed + displacement);
    registers[REG_RAX] = 0;
    if (*code == 0xF7) registers[REG_RDX] = 0;  // a byte's remainder is in RAX too
    return true;
#else
    return false;
#endif
}

void on_signal(int number, siginfo_t* info, void* context) {
    if (number == SIGSEGV && admit(info->si_addr)) return;
    if (number == SIGFPE && info->si_code == FPE_INTDIV && pass_division(static_cast<ucontext_t*>(context))) return;
    report_and_stop(number);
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
