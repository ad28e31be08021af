// What C++ leaves undefined, and NVIDIA's GPUs define.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "check.h"

template <class T> __device__ T implicitly(T x) { return x; }

TEST {
    const float huge = 3e30f * one, zero = one - 1;
    CHECK(int(huge) == 2147483647 && int(-huge) == -2147483647 - 1 && int(zero / zero) == 0);
    CHECK(unsigned(-huge) == 0 && unsigned(huge) == 4294967295u);
    CHECK((long long)huge == 9223372036854775807ll && (unsigned long long)-huge == 0);
    // NVIDIA's compiler would take it that a bit is never shifted out.
    volatile long long shifted[] = {1u << (39 + one), -8 >> (39 + one), 1ll << (69 + one)};
    CHECK(shifted[0] == 0 && shifted[1] == -1 && shifted[2] == 0);
    CHECK(!signbit(float(int(-0.5f * one))));

    const __half large = 1000.0f * one;
    CHECK(implicitly<unsigned char>(large) == 255 && implicitly<signed char>(-large) == -128);
    CHECK(implicitly<unsigned short>(-large) == 0 && implicitly<short>(large) == 1000);
    CHECK(implicitly<short>(__nv_bfloat16(1e6f * one)) == 32767 && __half2char_rz(large) == 127);
}
