// The 64-bit types are long long on every route, as NVIDIA's own headers have them under NVRTC.
#ifndef __GPU_STDINT_H
#define __GPU_STDINT_H
#include <limits.h>
#include <stddef.h>

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef signed short int16_t;
typedef unsigned short uint16_t;
typedef signed int int32_t;
typedef unsigned int uint32_t;
typedef signed long long int64_t;
typedef unsigned long long uint64_t;

#define __GPU_INT_ALIAS(name, bits)    \
    typedef int##bits##_t name##_t;    \
    typedef uint##bits##_t u##name##_t;
#define __GPU_INT_IN_STD(name) namespace std { using ::name##_t; using ::u##name##_t; }
#define __GPU_INT_FAMILY(bits)                                                \
    __GPU_INT_ALIAS(int_least##bits, bits) __GPU_INT_ALIAS(int_fast##bits, bits) \
    __GPU_INT_IN_STD(int##bits) __GPU_INT_IN_STD(int_least##bits) __GPU_INT_IN_STD(int_fast##bits)
__GPU_INT_FAMILY(8)
__GPU_INT_FAMILY(16)
__GPU_INT_FAMILY(32)
__GPU_INT_FAMILY(64)
__GPU_INT_ALIAS(intptr, 64)
__GPU_INT_ALIAS(intmax, 64)
__GPU_INT_IN_STD(intptr)
__GPU_INT_IN_STD(intmax)

#ifndef INT8_MIN
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INTPTR_MIN LLONG_MIN
#define INTPTR_MAX LLONG_MAX
#define UINTPTR_MAX ULLONG_MAX
#define INTMAX_MIN LLONG_MIN
#define INTMAX_MAX LLONG_MAX
#define UINTMAX_MAX ULLONG_MAX
#define SIZE_MAX ULONG_MAX
#define PTRDIFF_MIN LONG_MIN
#define PTRDIFF_MAX LONG_MAX
#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#endif

#define PRId32 "d"
#define PRId64 "lld"
#define PRIu32 "u"
#define PRIu64 "llu"
#define PRIx32 "x"
#define PRIx64 "llx"
#endif
