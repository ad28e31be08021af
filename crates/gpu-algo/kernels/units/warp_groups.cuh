// Hopper's `wgmma`. Four warps multiply 64 rows by up to 256 columns straight from shared memory, and do not wait for
// it.
#pragma once

constexpr bool HAS_WARP_GROUPS = true;

// Comes before a batch of products, so that they see what the warps have put in their registers.
__device__ inline void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING> __device__ void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of these registers across a wait.
template <class Sum, unsigned COUNT> __device__ void settle(Sum (&sums)[COUNT]) {
#pragma unroll
    for (unsigned k = 0; k < COUNT; ++k) {
        if constexpr (std::is_same<Sum, float>::value) asm volatile("" : "+f"(sums[k])::"memory");
        else asm volatile("" : "+r"(sums[k])::"memory");
    }
}

// A strip's address, the distances to its next band and to its next eight lines, and the order of its chunks.
template <bool IS_DEEP> __device__ Length describe(Strip strip) {
    constexpr unsigned SWIZZLE_128_BYTES = 1u << 30, ADDRESSES = 1 << 14;
    const unsigned start = IS_DEEP ? strip.line * LINE_CHUNKS + strip.step * STEP_CHUNKS
                                   : (strip.line / BAND_COLUMNS * strip.band_lines + 16 * strip.step) * LINE_CHUNKS;
    const unsigned next_band = IS_DEEP ? 1 : strip.band_lines * LINE_CHUNKS;
    const unsigned low = shared_address(strip.slab) / 16 % ADDRESSES + start + (next_band << 16);
    return Length(SWIZZLE_128_BYTES | 8 * LINE_CHUNKS) << 32 | low;
}

// The instruction names each of its sums, and the operands that follow them have numbers that depend on how many.
// clang-format off
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_64 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
                          ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_96 NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
                          ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_128 NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
                           ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define FOUR(c, k) c(sums[k]), c(sums[k + 1]), c(sums[k + 2]), c(sums[k + 3])
#define SIXTEEN(c, k) FOUR(c, k), FOUR(c, k + 4), FOUR(c, k + 8), FOUR(c, k + 12)
#define SUMS_16(c) SIXTEEN(c, 0)
#define SUMS_32(c) SUMS_16(c), SIXTEEN(c, 16)
#define SUMS_64(c) SUMS_32(c), SIXTEEN(c, 32), SIXTEEN(c, 48)
#define SUMS_96(c) SUMS_64(c), SIXTEEN(c, 64), SIXTEEN(c, 80)
#define SUMS_128(c) SUMS_96(c), SIXTEEN(c, 96), SIXTEEN(c, 112)
#define ANY_WIDTH(product, ...) \
    product(32, 16, "%16", "%17", "%18", "%19", "%20", __VA_ARGS__); \
    product(64, 32, "%32", "%33", "%34", "%35", "%36", __VA_ARGS__); \
    product(128, 64, "%64", "%65", "%66", "%67", "%68", __VA_ARGS__); \
    product(192, 96, "%96", "%97", "%98", "%99", "%100", __VA_ARGS__); \
    product(256, 128, "%128", "%129", "%130", "%131", "%132", __VA_ARGS__)

#define PLAIN(a, b) ""
#define SCALED(a, b) ", 1, 1"
#define TRANSPOSED(a, b) ", 1, 1, " a ", " b
#define FROM_SLABS(width, count, A, B, ADDS, TRANSPOSES_A, TRANSPOSES_B, depth_and_types, constraint, modifiers) \
    if constexpr (COUNT == count) \
        asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, " ADDS ", 0;\n" \
                     "wgmma.mma_async.sync.aligned.m64n" #width depth_and_types " {" NAMES_##count "}, " \
                     A ", " B ", adds" modifiers(TRANSPOSES_A, TRANSPOSES_B) ";\n}" \
                     : SUMS_##count(constraint) \
                     : "l"(describe<IS_A_DEEP>(a)), "l"(describe<IS_B_DEEP>(b)), "r"(int(!is_first)), \
                       "n"(int(!IS_A_DEEP)), "n"(int(!IS_B_DEEP)))
#define FROM_REGISTERS(width, count, A0, A1, A2, A3, B, depth_and_types) \
    if constexpr (COUNT == count) \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #width depth_and_types " {" NAMES_##count "}, " \
                     "{" A0 ", " A1 ", " A2 ", " A3 "}, " B ", 1, 1, 1, 1;" \
                     : SUMS_##count("+f") \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(describe<false>(b)))
// clang-format on

// Adds a product to the warp's sums, or with `is_first` puts it there. A's strip is that of the first of four warps.
template <class Factor, bool IS_A_DEEP, bool IS_B_DEEP, unsigned COUNT>
__device__ void start_product(SumOf<Factor> (&sums)[COUNT], Strip a, Strip b, bool is_first = false) {
    if constexpr (std::is_same<Factor, __half>::value) {
        ANY_WIDTH(FROM_SLABS, "k16.f32.f16.f16", "+f", TRANSPOSED);
    } else if constexpr (std::is_same<Factor, __nv_bfloat16>::value) {
        ANY_WIDTH(FROM_SLABS, "k16.f32.bf16.bf16", "+f", TRANSPOSED);
    } else if constexpr (std::is_same<Factor, Tf32>::value) {
        ANY_WIDTH(FROM_SLABS, "k8.f32.tf32.tf32", "+f", SCALED);
    } else {
        ANY_WIDTH(FROM_SLABS, "k32.s32.s8.s8", "+r", PLAIN);
    }
}

// The same with A in registers, for a B whose lines run across the depth.
template <class Factor, unsigned COUNT>
__device__ void start_product(float (&sums)[COUNT], const unsigned (&a)[4], Strip b) {
    if constexpr (std::is_same<Factor, __half>::value) {
        ANY_WIDTH(FROM_REGISTERS, "k16.f32.f16.f16");
    } else {
        ANY_WIDTH(FROM_REGISTERS, "k16.f32.bf16.bf16");
    }
}
