// NVIDIA's assembler gets each of these wrong before CUDA 13.4, unless the PTX is rewritten.
__device__ int calls = 1;

__global__ void negations(const int* x, int* out) {
    x += threadIdx.x;
    out[0] = min(min(-x[0], x[1]), x[2]);
    out[1] = __vimax3_s32(x[3], -x[4], x[5]);
    int difference, least;
    asm("sub.s32 %0, 0, %1; // \"quoted\\\" {text} $ ??/" : "=r"(difference) : "r"(x[6]));
    asm("{ min.s32 %0, %1, %2;\n min.s32 %0, %0, %3; }" : "=r"(least) : "r"(x[7]), "r"(difference), "r"(x[8]));
    out[2] = least;
    short negated, size;
    asm("neg.s16 %0, %1;" : "=h"(negated) : "h"(short(x[9])));
    asm("abs.s16 %0, %1;" : "=h"(size) : "h"(short(x[10])));
    out[3] = negated;
    out[4] = size;
    out[5] = calls++;
}
