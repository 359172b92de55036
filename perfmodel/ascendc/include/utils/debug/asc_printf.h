#pragma once

#include "perfmodel/debug.h"
