// The host's float16, which is a type apart from `half`.
#pragma once

#include "perfmodel/types.h"

namespace op {
struct fp16_t : perfmodel::Float16<10> {
    using Float16::Float16;
    fp16_t() = default;
    constexpr fp16_t(Float16 result) : Float16(result) {}
};
}  // namespace op
