// What the parts of the runtime share. The program's images see only what the headers in include/ declare.
#pragma once

#include "perfmodel/language.h"

namespace perfmodel {

// channel.cpp
void open_channel(int calls, int replies);
void flush_calls();
// Writes a whole line past the buffer, as a signal handler must.
void write_now(const char* line);
// The next message from Python. It lasts until the one after it.
const int64_t* receive();

// cores.cpp
bool in_kernel();
// Leaves the running core until Python has its reply.
Reply await_reply();

// memory.cpp
void map_memory(int file, size_t gm_bytes, size_t ub_bytes);
// While a kernel runs GM and UB are closed, so that the first use of a raw pointer is noticed.
void close_gm();
void open_gm();
void show_ub(int64_t offset);
// Whether the address is in one of them. If so it reports the access, and lets it through.
bool admit(const void* address);

// faults.cpp
void catch_faults();

}  // namespace perfmodel
