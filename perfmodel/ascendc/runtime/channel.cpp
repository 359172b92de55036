// Writes calls as lines of JSON, and reads Python's messages: a count, and then so many 64-bit words.

#include <unistd.h>

#include <cerrno>
#include <cinttypes>

#include "runtime.h"

namespace perfmodel {
namespace {

constexpr size_t FLUSH_AT = 1 << 15, MOST_WORDS = 1 << 10;

int calls_file, replies_file;
char* text;
size_t used, room, whole;  // `whole` is where the last finished call ends
bool first_in_list;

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

void append(const char* bytes, size_t count) {
    if (used + count > room) text = static_cast<char*>(std::realloc(text, room = 2 * (used + count)));
    std::memcpy(text + used, bytes, count);
    used += count;
}

void separate() {
    if (!first_in_list) append(",", 1);
    first_in_list = false;
}

template <typename T>
void put_formatted(const char* format, T value) {
    char digits[40];
    separate();
    append(digits, std::snprintf(digits, sizeof digits, format, value));
}

void put_quoted(const char* characters, size_t count) {
    separate();
    append("\"", 1);
    for (const char* each = characters; each < characters + count; ++each) {
        if (*each == '"' || *each == '\\') append("\\", 1);
        append(*each == '\n' ? " " : each, 1);
    }
    append("\"", 1);
}

}  // namespace

void open_channel(int calls, int replies) { calls_file = calls, replies_file = replies; }

void flush_calls() {
    size_t count = whole;
    used = whole = 0;
    write_all(text, count);
}

void write_now(const char* line) { write_all(line, std::strlen(line)); }

const int64_t* receive() {
    static int64_t words[MOST_WORDS];
    read_all(words, sizeof *words);
    read_all(words, *words * sizeof *words);
    return words;
}

void open_call(Site site, const char* name, bool asks) {
    first_in_list = true;
    open_list();
    put_unsigned(asks);
    put_text(name);
    put_text(site.file);
    put_signed(site.line);
}

Reply close_call(bool asks) {
    append("]\n", 2);
    whole = used;
    if (asks || used > FLUSH_AT) flush_calls();
    if (!asks) return {};
    return in_kernel() ? await_reply() : Reply{receive()};
}

void open_list() {
    separate();
    append("[", 1);
    first_in_list = true;
}

void close_list() { append("]", 1); }

void put_signed(int64_t value) { put_formatted("%" PRId64, value); }

void put_unsigned(uint64_t value) { put_formatted("%" PRIu64, value); }

void put_real(double value) {
    if (std::isfinite(value)) return put_formatted("%.17e", value);
    put_formatted("%s", std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

void put_text(const char* characters) { put_quoted(characters, std::strlen(characters)); }

// `names` is the enum's own text, such as "A, B = 4, C". A value that has no name goes as a number.
void put_enum(const char* names, int value) {
    for (long own = 0; *names; ++own) {
        size_t length = std::strcspn(names, " =,");
        const char* after = names + length + std::strspn(names + length, " ");
        if (*after == '=') own = std::strtol(after + 1, nullptr, 0);
        if (own == value) return put_quoted(names, length);
        names += std::strcspn(names, ",");
        names += std::strspn(names, ", ");
    }
    put_signed(value);
}

void refuse(const char* what) { not_modelled(Site("", 0), what); }

}  // namespace perfmodel
