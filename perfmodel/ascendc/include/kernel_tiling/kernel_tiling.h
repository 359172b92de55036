// The library's tiling structs. Programs copy them as so many words, so their sizes are fixed, but not their contents.
#pragma once

#include <initializer_list>

#include "perfmodel/wire.h"

namespace perfmodel {

// It is no aggregate, so a program that fills one in the vendor's order is refused.
template <size_t size>
class Tiling {
public:
    void perfmodel_set(std::initializer_list<int64_t> values) {
        uint32_t* word = words;
        for (int64_t value : values) *word++ = value;
    }
    void perfmodel_put() const { perfmodel::put(words); }

private:
    uint32_t words[size] = {};
};

}  // namespace perfmodel

namespace AscendC::tiling {

struct ConfusionTransposeTiling : perfmodel::Tiling<18> {};
struct TopkTiling : perfmodel::Tiling<33> {};
// Their sizes are not published. These are small, so that they fit whatever room a program leaves.
struct LayerNormTiling : perfmodel::Tiling<4> {};
struct LayerNormSeparateTiling : perfmodel::Tiling<4> {};
struct LayerNormGradTiling : perfmodel::Tiling<4> {};
struct LayerNormGradBetaTiling : perfmodel::Tiling<4> {};
struct DeepNormTiling : perfmodel::Tiling<4> {};
struct PadTiling : perfmodel::Tiling<4> {};
struct UnPadTiling : perfmodel::Tiling<4> {};

// Programs do fill these in themselves. Only the shape is read, since the batches follow from the temporary.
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
        AscendC::tiling::RmsNormTiling;
PERFMODEL_TILINGS
namespace optiling {
PERFMODEL_TILINGS
}
#undef PERFMODEL_TILINGS
