// The host side of tiling: the chip, tiling structs, and the library's temporary sizes.
#pragma once

#include <string>
#include <vector>

#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
