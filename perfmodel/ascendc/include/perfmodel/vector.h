// The vector calls on LocalTensors.
#pragma once

#include "perfmodel/vector/control.h"
#include "perfmodel/vector/elementwise.h"

#undef PERFMODEL_SIDES
#undef PERFMODEL_FORMS
#undef PERFMODEL_MASKED
#undef PERFMODEL_COUNTED
#undef PERFMODEL_LIST
