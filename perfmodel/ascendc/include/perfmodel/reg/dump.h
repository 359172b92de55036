// Printing in a vector function. It appears when the function ends, and takes none of its time.
#pragma once

#include <cstdio>

#include "perfmodel/reg/registers.h"

template <typename T, typename U, perfmodel::tracing::IfTensorOf<U> = 0>
void asc_dump_reg(const U& input, uint32_t desc, uint32_t dump_size, PERFMODEL_SITE) {
    std::fflush(stdout);
    perfmodel::traced.prints = true;
    perfmodel::tracing::trace(site, "asc_dump_reg", reinterpret_cast<const AscendC::Reg::RegTensor<T>&>(input),
                              perfmodel::tracing::Number{desc}, perfmodel::tracing::Number{dump_size});
}

template <typename T>
void asc_dump_ubuf(const T* input, uint32_t desc, uint32_t dump_size, PERFMODEL_SITE) {
    std::fflush(stdout);
    if (!perfmodel::traced.depth) return void(perfmodel::ask(site, "asc_dump", input, desc, dump_size));
    perfmodel::traced.prints = true;
    perfmodel::tracing::trace(site, "asc_dump_ubuf", input, perfmodel::tracing::Number{desc},
                              perfmodel::tracing::Number{dump_size});
}

template <typename T, typename U, perfmodel::tracing::IfTensorOf<U> = 0>
void asc_dump(const U& input, uint32_t desc, uint32_t dump_size, PERFMODEL_SITE) {
    asc_dump_reg<T>(input, desc, dump_size, site);
}

template <typename T>
void asc_dump(const T* input, uint32_t desc, uint32_t dump_size, PERFMODEL_SITE) {
    asc_dump_ubuf(input, desc, dump_size, site);
}
