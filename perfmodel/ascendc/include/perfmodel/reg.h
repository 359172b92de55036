// Vector functions on registers.
#pragma once

#include "perfmodel/reg/aligned.h"
#include "perfmodel/reg/arithmetic.h"
#include "perfmodel/reg/dump.h"
#include "perfmodel/reg/lanes.h"
#include "perfmodel/reg/masks.h"
#include "perfmodel/reg/unaligned.h"
