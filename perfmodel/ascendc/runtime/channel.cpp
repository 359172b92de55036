// Sends calls to Python in batches, and reads its messages: a count, and then so many 64-bit words.
//
// A batch is the definitions of new calls, a line for each call, and an empty line. A call's line is the number of its
// definition and its addresses in GM, so a loop over tiles repeats a few short lines. Python answers every batch.

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime.h"

namespace perfmodel {
namespace {

constexpr size_t BATCH_BYTES = 1 << 15, MOST_WORDS = 1 << 10, SLOTS = 1 << 16;

struct Text {
    void add(const void* more, size_t count) {
        if (used + count > room) bytes = static_cast<char*>(std::realloc(bytes, room = 2 * (used + count)));
        std::memcpy(bytes + used, more, count);
        used += count;
    }
    void add(const char* more) { add(more, std::strlen(more)); }
    void add_number(uint64_t value) {
        char digits[20], *first = digits + sizeof digits;
        do *--first = '0' + value % 10;
        while (value /= 10);
        add(first, digits + sizeof digits - first);
    }

    char* bytes;
    size_t used, room;
};

struct Known {
    Text key;
    uint64_t number;
};

int calls_file, replies_file;
Text call, addresses, definitions, lines;
size_t address_count;
bool first_in_list;
Known known[SLOTS];  // by hash. A call that has lost its slot is defined again
uint64_t defined;

void write_all(const char* bytes, size_t count) {
    while (count) {
        ssize_t written = write(calls_file, bytes, count);
        if (written < 0 && errno != EINTR) _exit(1);
        if (written > 0) bytes += written, count -= written;
    }
}

void read_all(void* buffer, size_t count) {
    for (auto* bytes = static_cast<char*>(buffer); count;) {
        ssize_t got = read(replies_file, bytes, count);
        if (got == 0 || (got < 0 && errno != EINTR)) _exit(1);
        if (got > 0) bytes += got, count -= got;
    }
}

void separate() {
    if (!first_in_list) call.add(",", 1);
    first_in_list = false;
}

void put_quoted(const char* characters, size_t count) {
    separate();
    call.add("\"", 1);
    for (const char* end = characters + count; characters < end;) {
        size_t plain = std::min(std::strcspn(characters, "\"\\\n"), static_cast<size_t>(end - characters));
        call.add(characters, plain);
        if ((characters += plain) == end) break;
        call.add(*characters == '"' ? "\\\"" : *characters == '\\' ? "\\\\" : "\\n");
        ++characters;
    }
    call.add("\"", 1);
}

size_t slot_of(const Text& key) {
    uint64_t mixed = key.used, word;
    for (size_t at = 0; at + sizeof word <= key.used; at += sizeof word) {
        std::memcpy(&word, key.bytes + at, sizeof word);
        mixed = (mixed ^ mixed >> 29 ^ word) * 0x9E3779B97F4A7C15;
    }
    return (mixed >> 32) % SLOTS;
}

// Of the call in hand. The same call from another caller is another, so that a fault can show its own chain.
uint64_t number_of_call() {
    uintptr_t callers[MOST_FRAMES] = {};
    size_t depth = find_callers(callers), text = call.used;
    call.add(callers, (depth + 1) * sizeof *callers);
    Known& slot = known[slot_of(call)];
    if (slot.key.used == call.used && !std::memcmp(slot.key.bytes, call.bytes, call.used)) return slot.number;
    slot.key.used = 0;
    slot.key.add(call.bytes, call.used);
    definitions.add(call.bytes, text);
    definitions.add(",\"");
    for (size_t frame = 0; frame < depth; ++frame) definitions.add(frame_name(callers[frame] - 1));
    definitions.add("\"]\n");
    return slot.number = ++defined;
}

}  // namespace

void open_channel(int calls, int replies) { calls_file = calls, replies_file = replies; }

void send_batch() {
    definitions.add(lines.bytes, lines.used);
    definitions.add("\n");
    write_all(definitions.bytes, definitions.used);
    definitions.used = lines.used = 0;
}

void write_now(const char* text) { write_all(text, std::strlen(text)); }

const int64_t* receive() {
    static int64_t words[MOST_WORDS];
    read_all(words, sizeof *words);
    read_all(words, *words * sizeof *words);
    return words;
}

void open_call(Site site, const char* name, bool asks) {
    call.used = addresses.used = address_count = 0;
    first_in_list = true;
    open_list();
    put_unsigned(asks);
    put_text(name);
    put_text(site.file);
    put_signed(site.line);
}

Reply close_call(bool asks) {
    lines.add_number(number_of_call());
    addresses.add("\n");
    lines.add(addresses.bytes, addresses.used);
    if (!asks && lines.used + definitions.used < BATCH_BYTES) return {};
    send_batch();
    return in_kernel() ? await_reply() : Reply{receive()};
}

void open_list() {
    separate();
    call.add("[", 1);
    first_in_list = true;
}

void close_list() { call.add("]", 1); }

void put_signed(int64_t value) {
    separate();
    call.add("-", value < 0);
    call.add_number(value < 0 ? -static_cast<uint64_t>(value) : value);
}

void put_unsigned(uint64_t value) {
    separate();
    call.add_number(value);
}

void put(Address address) {
    put_unsigned(address_count++);
    addresses.add(" ", 1);
    addresses.add_number(address.value);
}

void put_real(double value) {
    char digits[40];
    std::snprintf(digits, sizeof digits, "%.17e", value);
    separate();
    call.add(std::isfinite(value) ? digits : std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

void put_text(const char* characters) { put_quoted(characters, std::strlen(characters)); }

// `names` is the enum's own text, such as "A, B = 4, C". A value that has no name goes as a number.
void put_enum(const char* names, int value) {
    for (long own = 0; *names; ++own) {
        const char* after = names;
        while (*after && *after != ' ' && *after != ',') ++after;
        size_t length = after - names;
        if (after[0] == ' ' && after[1] == '=') own = std::strtol(after + 2, const_cast<char**>(&after), 0);
        if (own == value) return put_quoted(names, length);
        for (names = after; *names == ' ' || *names == ',';) ++names;
    }
    put_signed(value);
}

void refuse(const char* what) { not_modelled(Site("", 0), what); }

}  // namespace perfmodel
