// The macros of nvcc, with g++ 12 on x86-64 Linux as its host compiler. They are the same on every host and backend.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define CUDA_DOUBLE_MATH_FUNCTIONS 1

// Files test for these with #ifdef, but the slicer and the compiler need the words themselves.
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __grid_constant__ __grid_constant__
#define __forceinline__ __forceinline__
#define __align__(bytes) __align__(bytes)
#define __builtin_align__(bytes) __builtin_align__(bytes)
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)
#define __cluster_dims__(...) __cluster_dims__(__VA_ARGS__)
#define __maxnreg__(...) __maxnreg__(__VA_ARGS__)

// The host's compiler.
#define __GNUC__ 12
#define __GNUG__ 12
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0
#define __VERSION__ "12.2.0"
#define __GXX_ABI_VERSION 1017
#define __GXX_EXPERIMENTAL_CXX0X__ 1
#define __GXX_RTTI 1
#define __GXX_WEAK__ 1
#define __GNUC_STDC_INLINE__ 1
#define __EXCEPTIONS 1
#define __FINITE_MATH_ONLY__ 0
#define __GCC_IEC_559 2
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_IEC_559__ 1
#define __STDC_IEC_559_COMPLEX__ 1
#define __STDC_ISO_10646__ 201706L
#define __STDC_UTF_16__ 1
#define __STDC_UTF_32__ 1
#define __STDCPP_THREADS__ 1
#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5

// The host.
#define __linux__ 1
#define __linux 1
#define __gnu_linux__ 1
#define __unix__ 1
#define __unix 1
#define __ELF__ 1
#define _GNU_SOURCE 1
#define __x86_64__ 1
#define __x86_64 1
#define __amd64__ 1
#define __amd64 1
#define __MMX__ 1
#define __SSE__ 1
#define __SSE2__ 1
#define __SSE_MATH__ 1
#define __SSE2_MATH__ 1
#define __LP64__ 1
#define _LP64 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__

// Sizes.
#define __CHAR_BIT__ 8
#define __BIGGEST_ALIGNMENT__ 16
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_INT128__ 16
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SIZEOF_WCHAR_T__ 4
#define __SIZEOF_WINT_T__ 4
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_LONG_DOUBLE__ 16
#define __SCHAR_WIDTH__ 8
#define __SHRT_WIDTH__ 16
#define __INT_WIDTH__ 32
#define __LONG_WIDTH__ 64
#define __LONG_LONG_WIDTH__ 64
#define __SIZE_WIDTH__ 64
#define __PTRDIFF_WIDTH__ 64
#define __WCHAR_WIDTH__ 32

// Integers.
#define __SCHAR_MAX__ 0x7f
#define __SHRT_MAX__ 0x7fff
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __SIZE_TYPE__ unsigned long
#define __SIZE_MAX__ 0xffffffffffffffffUL
#define __PTRDIFF_TYPE__ long
#define __PTRDIFF_MAX__ __LONG_MAX__
#define __WCHAR_TYPE__ int
#define __WCHAR_MAX__ __INT_MAX__
#define __WCHAR_MIN__ (-__WCHAR_MAX__ - 1)
#define __CHAR16_TYPE__ unsigned short
#define __CHAR32_TYPE__ unsigned
#define __INT8_TYPE__ signed char
#define __UINT8_TYPE__ unsigned char
#define __INT8_MAX__ 0x7f
#define __UINT8_MAX__ 0xff
#define __INT16_TYPE__ short
#define __UINT16_TYPE__ unsigned short
#define __INT16_MAX__ 0x7fff
#define __UINT16_MAX__ 0xffff
#define __INT32_TYPE__ int
#define __UINT32_TYPE__ unsigned
#define __INT32_MAX__ 0x7fffffff
#define __UINT32_MAX__ 0xffffffffU
#define __INT64_TYPE__ long
#define __UINT64_TYPE__ unsigned long
#define __INT64_MAX__ __LONG_MAX__
#define __UINT64_MAX__ __SIZE_MAX__
#define __INTPTR_TYPE__ long
#define __UINTPTR_TYPE__ unsigned long
#define __INTPTR_MAX__ __LONG_MAX__
#define __UINTPTR_MAX__ __SIZE_MAX__
#define __INTPTR_WIDTH__ 64
#define __INTMAX_TYPE__ long
#define __UINTMAX_TYPE__ unsigned long
#define __INTMAX_MAX__ __LONG_MAX__
#define __UINTMAX_MAX__ __SIZE_MAX__
#define __INTMAX_WIDTH__ 64

// Floats.
#define __FLT_RADIX__ 2
#define __FLT_EVAL_METHOD__ 0
#define __FLT_MANT_DIG__ 24
#define __FLT_DIG__ 6
#define __FLT_DECIMAL_DIG__ 9
#define __FLT_MIN_EXP__ (-125)
#define __FLT_MAX_EXP__ 128
#define __FLT_MIN_10_EXP__ (-37)
#define __FLT_MAX_10_EXP__ 38
#define __FLT_EPSILON__ 0x1p-23f
#define __FLT_DENORM_MIN__ 0x1p-149f
#define __FLT_MIN__ 0x1p-126f
#define __FLT_MAX__ 0x1.fffffep127f
#define __FLT_HAS_DENORM__ 1
#define __FLT_HAS_INFINITY__ 1
#define __FLT_HAS_QUIET_NAN__ 1
#define __DBL_MANT_DIG__ 53
#define __DBL_DIG__ 15
#define __DBL_DECIMAL_DIG__ 17
#define __DBL_MIN_EXP__ (-1021)
#define __DBL_MAX_EXP__ 1024
#define __DBL_MIN_10_EXP__ (-307)
#define __DBL_MAX_10_EXP__ 308
#define __DBL_EPSILON__ 0x1p-52
#define __DBL_DENORM_MIN__ 0x1p-1074
#define __DBL_MIN__ 0x1p-1022
#define __DBL_MAX__ 0x1.fffffffffffffp1023
#define __DBL_HAS_DENORM__ 1
#define __DBL_HAS_INFINITY__ 1
#define __DBL_HAS_QUIET_NAN__ 1
