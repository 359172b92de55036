// The host side of tiling: the chip, tiling structs, and the library's temporary sizes.
#pragma once

#include <string>
#include <vector>

#include "register/tilingdata_base.h"
#include "securec.h"
#include "tiling/library_sizes.h"
#include "tiling/library_tilings.h"
#include "tiling/platform/platform_ascendc.h"
