// The host's names for element types.
#pragma once

#include "perfmodel/wire.h"

namespace ge {
PERFMODEL_ENUM(enum, DataType, DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32,
               DT_INT64, DT_UINT64, DT_DOUBLE, DT_BOOL, DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_HIFLOAT8 = 34,
               DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_FLOAT8_E8M0, DT_FLOAT4_E2M1 = 40, DT_FLOAT4_E1M2)
}  // namespace ge
