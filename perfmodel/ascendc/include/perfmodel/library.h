// The vector library.
#pragma once

#include "perfmodel/library/maths.h"
#include "perfmodel/library/norms.h"
#include "perfmodel/library/quant.h"
#include "perfmodel/library/reductions.h"
#include "perfmodel/library/shapes.h"
#include "perfmodel/library/softmax.h"

#undef PERFMODEL_ALL
#undef PERFMODEL_THEN
#undef PERFMODEL_WITH_TMP
#undef PERFMODEL_NO_TMP
#undef PERFMODEL_EITHER
#undef PERFMODEL_TENSOR
