// The types of <stdint.h>, as they are on 64-bit Linux. NVRTC may read this after a slice has declared some of them.
#ifndef __GPU_INTEGER_TYPES_H
#define __GPU_INTEGER_TYPES_H
#include <stddef.h>
#define __GPU_INTEGERS(name, type) \
    typedef signed type name##_t; \
    typedef unsigned type u##name##_t; \
    namespace std { \
    using ::name##_t; \
    using ::u##name##_t; \
    }
__GPU_INTEGERS(int8, char)
__GPU_INTEGERS(int_least8, char)
__GPU_INTEGERS(int_fast8, char)
__GPU_INTEGERS(int16, short)
__GPU_INTEGERS(int_least16, short)
__GPU_INTEGERS(int_fast16, long)
__GPU_INTEGERS(int32, int)
__GPU_INTEGERS(int_least32, int)
__GPU_INTEGERS(int_fast32, long)
__GPU_INTEGERS(int64, long)
__GPU_INTEGERS(int_least64, long)
__GPU_INTEGERS(int_fast64, long)
__GPU_INTEGERS(intptr, long)
__GPU_INTEGERS(intmax, long)
// Older versions of libcu++ declare other types by these names, in a file with this guard. They need its limits too.
#if defined(__CUDACC_RTC__) && __has_include(<cuda/std/detail/libcxx/include/__cuda/cstdint_prelude.h>)
#define _LIBCUDACXX___CUDA_CSTDINT_PRELUDE_H
#include <stdint.h>
#endif
#endif
