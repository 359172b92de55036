// The vector calls on LocalTensors.
#pragma once

#include "perfmodel/vector/compare.h"
#include "perfmodel/vector/elementwise.h"
#include "perfmodel/vector/limits.h"
#include "perfmodel/vector/moves.h"
#include "perfmodel/vector/operators.h"
#include "perfmodel/vector/reductions.h"
#include "perfmodel/vector/sorting.h"

#undef PERFMODEL_SIDES
#undef PERFMODEL_FORMS
#undef PERFMODEL_MASKED
#undef PERFMODEL_COUNTED
#undef PERFMODEL_LIST
