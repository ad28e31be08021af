// Under nvcc these macros need an include. Code may use them without one, but no conditional sees them until then.
#include <float.h>
#include <gpu/cuda.h>
#include <inttypes.h>
