// The cube: loads into L0A and L0B, Mmad, and stores out of L0C.
#pragma once

#include "perfmodel/cube/fixpipe.h"
#include "perfmodel/cube/images.h"
#include "perfmodel/cube/loads.h"
#include "perfmodel/cube/mmad.h"
