// Sums and extremes: of a tensor, of each repeat, of each block, and of each pair.
#pragma once

#include "perfmodel/vector/forms.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, ReduceType, SUM, MAX, MIN)
PERFMODEL_ENUM(enum class, ReduceOrder, ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX)

#define PERFMODEL_TENSORS const LocalTensor<T>&dst, const LocalTensor<T>&src, const LocalTensor<T>&scratch
#define PERFMODEL_REPEATS          \
    perfmodel::Repeats {           \
        true, mask, times, {       \
            {1}, { repeat_stride } \
        }                          \
    }
PERFMODEL_COUNTED(ReduceSum, (typename T, bool isSetMask = true), isSetMask, (PERFMODEL_TENSORS), dst, src, scratch)
template <typename T>
void ReduceSum(PERFMODEL_TENSORS, perfmodel::Mask mask, int32_t times, int32_t repeat_stride, PERFMODEL_SITE) {
    perfmodel::issue(site, "ReduceSum", PERFMODEL_REPEATS, dst, src, scratch);
}
#define PERFMODEL_EXTREME(Name)                                                                                       \
    template <typename T>                                                                                             \
    void Name(PERFMODEL_TENSORS, int32_t count, bool with_index = false, PERFMODEL_SITE) {                            \
        perfmodel::issue(site, #Name, perfmodel::Count{true, count}, dst, src, scratch, with_index);                  \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void Name(PERFMODEL_TENSORS, perfmodel::Mask mask, int32_t times, int32_t repeat_stride, bool with_index = false, \
              PERFMODEL_SITE) {                                                                                       \
        perfmodel::issue(site, #Name, PERFMODEL_REPEATS, dst, src, scratch, with_index);                              \
    }
PERFMODEL_EXTREME(ReduceMax)
PERFMODEL_EXTREME(ReduceMin)
#undef PERFMODEL_EXTREME
#undef PERFMODEL_REPEATS
#undef PERFMODEL_TENSORS

// `middle` is the parameters between the tensors and the strides, and `last` is any after those.
#define PERFMODEL_REDUCTION(Name, types, kind, middle, last, ...)                                                    \
    template <PERFMODEL_LIST types>                                                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, PERFMODEL_LIST middle, int32_t dst_stride,       \
              int32_t block_stride, int32_t repeat_stride, PERFMODEL_LIST last) {                                    \
        perfmodel::issue(site, #Name, perfmodel::Repeats{isSetMask, mask, times, {{block_stride}, {repeat_stride}}}, \
                         dst, src, kind, __VA_ARGS__);                                                               \
    }
#define PERFMODEL_NEW (ReduceType kind, typename T, typename U, bool isSetMask = true)
#define PERFMODEL_OLD (typename T, bool isSetMask = true, typename U)
#define PERFMODEL_MASK_FIRST (perfmodel::Mask mask, int32_t times)
#define PERFMODEL_MASK_LAST (int32_t times, perfmodel::Mask mask)
#define PERFMODEL_ORDER (ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, PERFMODEL_SITE)
#define PERFMODEL_NO_ORDER (PERFMODEL_SITE)
PERFMODEL_REDUCTION(ReduceRepeat, PERFMODEL_NEW, kind, PERFMODEL_MASK_FIRST, PERFMODEL_ORDER, dst_stride, order)
PERFMODEL_REDUCTION(ReduceDataBlock, PERFMODEL_NEW, kind, PERFMODEL_MASK_FIRST, PERFMODEL_NO_ORDER, dst_stride)
PERFMODEL_REDUCTION(ReducePairElem, PERFMODEL_NEW, kind, PERFMODEL_MASK_FIRST, PERFMODEL_NO_ORDER, dst_stride)

// Older names.
PERFMODEL_REDUCTION(WholeReduceSum, PERFMODEL_OLD, "SUM", PERFMODEL_MASK_FIRST, PERFMODEL_NO_ORDER, dst_stride)
PERFMODEL_REDUCTION(WholeReduceMax, PERFMODEL_OLD, "MAX", PERFMODEL_MASK_FIRST, PERFMODEL_ORDER, dst_stride, order)
PERFMODEL_REDUCTION(WholeReduceMin, PERFMODEL_OLD, "MIN", PERFMODEL_MASK_FIRST, PERFMODEL_ORDER, dst_stride, order)
PERFMODEL_REDUCTION(BlockReduceSum, PERFMODEL_OLD, "SUM", PERFMODEL_MASK_LAST, PERFMODEL_NO_ORDER, dst_stride)
PERFMODEL_REDUCTION(BlockReduceMax, PERFMODEL_OLD, "MAX", PERFMODEL_MASK_LAST, PERFMODEL_NO_ORDER, dst_stride)
PERFMODEL_REDUCTION(BlockReduceMin, PERFMODEL_OLD, "MIN", PERFMODEL_MASK_LAST, PERFMODEL_NO_ORDER, dst_stride)
PERFMODEL_REDUCTION(PairReduceSum, PERFMODEL_OLD, "SUM", PERFMODEL_MASK_LAST, PERFMODEL_NO_ORDER, dst_stride)
#undef PERFMODEL_NO_ORDER
#undef PERFMODEL_ORDER
#undef PERFMODEL_MASK_LAST
#undef PERFMODEL_MASK_FIRST
#undef PERFMODEL_OLD
#undef PERFMODEL_NEW
#undef PERFMODEL_REDUCTION

// Its fifth parameter, a block stride of the destination, has no effect.
template <typename T, bool isSetMask = true, typename U>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<U>& src, int32_t times, int32_t mask, int32_t,
                     int32_t block_stride, int32_t dst_stride, int32_t repeat_stride, PERFMODEL_SITE) {
    perfmodel::issue(site, "RepeatReduceSum",
                     perfmodel::Repeats{isSetMask, mask, times, {{block_stride}, {repeat_stride}}}, dst, src, "SUM",
                     dst_stride);
}

#define PERFMODEL_GETTERS(Sum, Extreme)                                         \
    template <typename T>                                                       \
    T Sum(PERFMODEL_SITE) {                                                     \
        return perfmodel::ask(site, #Sum, perfmodel::type<T>).template as<T>(); \
    }                                                                           \
    template <typename T>                                                       \
    void Extreme(T& value, T& index, PERFMODEL_SITE) {                          \
        auto reply = perfmodel::ask(site, #Extreme, perfmodel::type<T>);        \
        value = reply.template as<T>(0);                                        \
        index = reply.template as<T>(1);                                        \
    }
PERFMODEL_GETTERS(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)
PERFMODEL_GETTERS(GetAccVal, GetReduceMaxMinCount)
#undef PERFMODEL_GETTERS

}  // namespace AscendC
