// The kernel side of Ascend C.
#pragma once

#include "perfmodel/copy.h"
#include "perfmodel/cube.h"
#include "perfmodel/debug.h"
#include "perfmodel/library.h"
#include "perfmodel/pipe.h"
#include "perfmodel/reg.h"
#include "perfmodel/std.h"
#include "perfmodel/sync.h"
#include "perfmodel/system.h"
#include "perfmodel/vector.h"
