// A vector function is traced, not computed: its operations are buffered, and reach Python as one call at its end.
// perfmodel/ascendc/calls/reg/trace.py reads them.
#pragma once

#include <cstdlib>

#include "perfmodel/wire.h"

namespace perfmodel {

struct Words {
    void add(int64_t word) {
        if (count == room) first = static_cast<int64_t*>(std::realloc(first, (room = 2 * room + 64) * sizeof word));
        first[count++] = word;
    }
    bool equals(const Words& other) const {
        return count == other.count && (!count || !std::memcmp(first, other.first, count * sizeof *first));
    }
    uint64_t hash() const {
        uint64_t mixed = 0;
        for (size_t place = 0; place < count; ++place)
            mixed = (mixed ^ mixed >> 29 ^ first[place]) * 0x9E3779B97F4A7C15;
        return mixed >> 32;
    }
    Values<int64_t> values() const { return {first, count}; }

    int64_t* first = nullptr;
    size_t count = 0, room = 0;
};

struct Trace {
    // Scalars go apart from the steps, so that functions that differ only in them are analysed once.
    Words steps, scalars;
    // Each result has a number of its own. Those up to `earlier` died with the functions before this one.
    int64_t results = 0, earlier = 0;
    // Likewise each register of an unaligned access.
    int64_t unaligned = 0, unaligned_earlier = 0;
    int depth = 0, operations = 0;
    bool prints = false;
    const char* name = nullptr;
    Site site{"", 0};

    // Python remembers a set of steps for each slot, so a known one is sent as its serial number alone.
    void send() {
        constexpr int SLOTS = 4096;
        static Words sent[SLOTS];
        static int64_t serials[SLOTS], last;
        const uint64_t slot = steps.hash() % SLOTS;
        if (!serials[slot] || !steps.equals(sent[slot])) {
            const int64_t forgotten = std::exchange(serials[slot], ++last);
            perfmodel::issue(site, "new trace", last, forgotten, steps.values());
            std::swap(steps, sent[slot]);
        }
        const char* label = name ? name : "vector function";
        perfmodel::send(prints, site, "__simd_vf__/end", label, serials[slot], scalars.values());
    }
};
inline Trace traced;

// Its life is one vector function, unless it lies within another. The first that has a name gives it to the function.
struct VectorScope {
    explicit VectorScope(const char* name, PERFMODEL_SITE) {
        if (!traced.depth) {
            // Its scalar code may read UB. And no other core runs until Python has taken all that it declares.
            perfmodel::ask(site, "__simd_vf__");
            traced.steps.count = traced.scalars.count = 0;
            traced.earlier = traced.results, traced.unaligned_earlier = traced.unaligned;
            traced.prints = false, traced.name = nullptr;
        }
        if (!traced.name) traced.name = name, traced.site = site;
        ++traced.depth;
    }
    ~VectorScope() {
#ifdef __DAV_CUBE__
        --traced.depth;
#else
        if (!--traced.depth) traced.send();
#endif
    }
};

}  // namespace perfmodel

#define __VEC_SCOPE__ if (::perfmodel::VectorScope perfmodel_scope("vector scope"); true)
