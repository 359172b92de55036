// The library's tiling structs. Programs copy them as so many words, so each has its published size.
// They hold only the shape, since the batches follow from the temporary.
#pragma once

#include "perfmodel/wire.h"

namespace perfmodel {

// A few numbers, which reach Python as a tuple.
template <size_t count>
struct Numbers {
    void perfmodel_put() const { perfmodel::put(values); }
    int64_t values[count];
};
template <typename... Each>
Numbers<sizeof...(Each)> numbers(Each... each) {
    return {{static_cast<int64_t>(each)...}};
}

// It is no aggregate, so a program that fills one from a list in the vendor's order is refused.
template <typename Shape, size_t words>
class Tiling : public Shape {
    [[maybe_unused]] uint32_t unused[words - sizeof(Shape) / sizeof(uint32_t)] = {};
};

template <size_t count>
struct Opaque {
    template <typename... Each>
    void perfmodel_set(Each... each) {
        *this = {{static_cast<uint32_t>(each)...}};
    }
    void perfmodel_put() const { perfmodel::put(perfmodel_words); }
    uint32_t perfmodel_words[count] = {};
};
struct Sequences {
    void perfmodel_put() const { perfmodel::put(numbers(bLength * sLength, hLength, originalHLength)); }
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
};
struct Channels {
    void perfmodel_put() const { perfmodel::put(numbers(n, c, hw, g)); }
    uint32_t n = 0, c = 0, hw = 0, g = 0;
};

}  // namespace perfmodel

namespace AscendC::tiling {

struct LayerNormTiling : perfmodel::Tiling<perfmodel::Sequences, 26> {};
struct LayerNormGradTiling : perfmodel::Tiling<perfmodel::Sequences, 30> {};
struct LayerNormGradBetaTiling : perfmodel::Tiling<perfmodel::Sequences, 20> {};
struct DeepNormTiling : perfmodel::Tiling<perfmodel::Sequences, 26> {};
struct GroupNormTiling : perfmodel::Tiling<perfmodel::Channels, 30> {};
struct BatchNormTiling : perfmodel::Tiling<perfmodel::Opaque<2>, 20> {};
struct LayerNormSeparateTiling : perfmodel::Tiling<perfmodel::Opaque<1>, 26> {};
struct ConfusionTransposeTiling : perfmodel::Tiling<perfmodel::Opaque<6>, 18> {};
struct TopkTiling : perfmodel::Tiling<perfmodel::Opaque<1>, 32> {};
// These two sizes are not published. They are small, so that they fit whatever room a program leaves.
struct PadTiling : perfmodel::Tiling<perfmodel::Opaque<3>, 4> {};
struct UnPadTiling : perfmodel::Tiling<perfmodel::Opaque<2>, 4> {};

// Programs do fill these in themselves.
struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0;
    uint32_t splitM = 0, splitK = 0, splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0;
    uint32_t rangeM = 0, tailM = 0, tailSplitSize = 0, tailReduceSize = 0;
};
struct LogSoftMaxTiling : SoftMaxTiling {};
struct RmsNormTiling {
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
    float reciprocalOfHLength = 0;
    uint32_t mainBshLength = 0, mainBsLength = 0, mainBsLengthAlign = 0, loopRound = 0;
    uint32_t inputTailPos = 0, tailBshLength = 0, tailBsLength = 0;
};

}  // namespace AscendC::tiling

// The host's structs and the kernel's are the same types here.
#define PERFMODEL_TILINGS                                                                                           \
    using AscendC::tiling::ConfusionTransposeTiling, AscendC::tiling::TopkTiling, AscendC::tiling::LayerNormTiling, \
        AscendC::tiling::LayerNormSeparateTiling, AscendC::tiling::LayerNormGradTiling,                             \
        AscendC::tiling::LayerNormGradBetaTiling, AscendC::tiling::DeepNormTiling, AscendC::tiling::PadTiling,      \
        AscendC::tiling::UnPadTiling, AscendC::tiling::SoftMaxTiling, AscendC::tiling::LogSoftMaxTiling,            \
        AscendC::tiling::RmsNormTiling, AscendC::tiling::GroupNormTiling, AscendC::tiling::BatchNormTiling;
PERFMODEL_TILINGS
namespace optiling {
PERFMODEL_TILINGS
}
#undef PERFMODEL_TILINGS
