// What the parts of the runtime share. The program's images see only what the headers in include/ declare.
#pragma once

#include "perfmodel/language.h"

namespace perfmodel {

// channel.cpp
void open_channel(int calls, int replies);
void send_batch();
// Writes ahead of the batch in hand, as a signal handler must.
void write_now(const char* text);
// The next message from Python. It lasts until the one after it.
const int64_t* receive();

// cores.cpp
bool in_kernel();
void* top_of_fibre();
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

// callers.cpp
constexpr size_t MOST_FRAMES = 40;
// Gives the addresses that the calls in hand return to, the innermost first, and returns how many.
size_t find_callers(uintptr_t* callers);
// The number of its image, its offset there in hexadecimal, and a space. Empty for the system's libraries.
const char* frame_name(uintptr_t address);

// faults.cpp
void catch_faults();

}  // namespace perfmodel
