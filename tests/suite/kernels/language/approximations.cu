// The PTX instructions whose bits are not defined, against the bounds that its manual gives.
#include <cuda_fp16.h>
#include "check.h"

#define APPLY(instruction, x) \
    [](float operand) { \
        float result; \
        asm(instruction " %0, %1;" : "=f"(result) : "f"(operand)); \
        return result; \
    }(x)

__device__ bool is_near(float got, float exact, float part) { return fabsf(got - exact) <= part * fabsf(exact); }

TEST {
    const float x = (threadIdx.x + one) * 0.09375f, zero = one - 1;
    CHECK(is_near(APPLY("rcp.approx.f32", x), 1 / x, 0x1p-22f) && APPLY("rcp.approx.ftz.f32", -zero) == -INFINITY);
    CHECK(is_near(APPLY("sqrt.approx.f32", x), sqrtf(x), 0x1p-22f) && isnan(APPLY("sqrt.approx.ftz.f32", -x)));
    CHECK(is_near(APPLY("rsqrt.approx.f32", x), 1 / sqrtf(x), 0x1p-21f) && APPLY("rsqrt.approx.ftz.f32", 1e-40f * one) == INFINITY);
    CHECK(is_near(APPLY("ex2.approx.f32", x), exp2f(x), 0x1p-21f) && APPLY("ex2.approx.ftz.f32", -130.0f * one) == 0);
    CHECK(fabsf(APPLY("lg2.approx.f32", x) - log2f(x)) < 0x1p-20f && APPLY("lg2.approx.f32", zero) == -INFINITY);
    CHECK(fabsf(APPLY("sin.approx.f32", x) - sinf(x)) < 0x1p-20f && fabsf(APPLY("cos.approx.f32", x) - cosf(x)) < 0x1p-20f);
    CHECK(is_near(APPLY("tanh.approx.f32", -x), tanhf(-x), 0x1p-11f) && APPLY("tanh.approx.f32", INFINITY * one) == 1);

    float rough, full;
    asm("div.approx.f32 %0, %2, %3; div.full.f32 %1, %2, %3;" : "=&f"(rough), "=&f"(full) : "f"(7.0f), "f"(x));
    CHECK(is_near(rough, 7 / x, 0x1p-21f) && is_near(full, 7 / x, 0x1p-21f));
    unsigned short power, slope;
    asm("ex2.approx.f16 %0, %2; tanh.approx.f16 %1, %2;" : "=&h"(power), "=&h"(slope) : "h"(__half_as_ushort(x)));
    CHECK(is_near(__ushort_as_half(power), exp2f(x), 0x1p-9f) && is_near(__ushort_as_half(slope), tanhf(x), 0x1p-9f));
}
