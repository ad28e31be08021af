#pragma once
#include "base.h"
#define OFFSET (BASE + 1)
