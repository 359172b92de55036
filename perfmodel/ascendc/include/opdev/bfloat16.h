// The host's bfloat16, which is a type apart from `bfloat16_t`.
#pragma once

#include "perfmodel/types.h"

namespace op {
struct bfloat16 : perfmodel::Float16<7> {
    using Float16::Float16;
    bfloat16() = default;
    constexpr bfloat16(Float16 result) : Float16(result) {}
};
}  // namespace op
