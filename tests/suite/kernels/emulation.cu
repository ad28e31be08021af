// What WGSL lacks, and the translator builds from words.
#include <cuda_fp16.h>

typedef unsigned long long u64;
typedef long long i64;

__global__ void wide_arithmetic(const u64* values, int count, u64* out) {
    u64 a = values[blockIdx.x], b = values[threadIdx.x];
    u64 divisor = b ? b : 1;
    i64 signed_divisor = (i64)divisor == -1 ? 3 : (i64)divisor;
    u64 results[] = {a + b, a - b, a * b, a / divisor, a % divisor,
                     (u64)((i64)a / signed_divisor), (u64)((i64)a % signed_divisor),
                     a << b % 64, a >> b % 64, (u64)((i64)a >> b % 64), __umul64hi(a, b),
                     (u64)((a < b) | ((i64)a < (i64)b) << 1 | (a == b) << 2 | ((i64)a >= (i64)b) << 3),
                     __float_as_uint((float)a), __float_as_uint((float)(i64)a)};
    for (u64 result : results) out++[(blockIdx.x * count + threadIdx.x) * 14] = result;
}

__global__ void float_casts(const float* values, u64* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float x = values[i];
    out += 4 * i;
    out[0] = (unsigned)(int)x, out[1] = (unsigned)x, out[2] = (i64)x, out[3] = (u64)x;
}

// For each half: its value, and the halves nearest the midpoint above it and the floats on either side.
__global__ void half_casts(float* values, unsigned short* nearest) {
    int bits = blockIdx.x * blockDim.x + threadIdx.x;
    float x = __half2float(__ushort_as_half(bits));
    float above = bits == 0x7bff ? 65536.0f : __half2float(__ushort_as_half(bits + 1));
    values[bits] = x;
    for (int step = -1; step <= 1; step++)
        nearest[3 * bits + step + 1] = __half_as_ushort(__float2half(-__int_as_float(__float_as_int((x + above) / 2) + step)));
}

__global__ void double_casts(const double* values, float* narrowed, double* widened, double* copied, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    widened[i] = narrowed[i] = values[i];
    copied[i] = values[i];
}

__global__ void whole_doubles(const double* values, double* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const double x = values[i];
    out += 5 * i;
    out[0] = floor(x), out[1] = ceil(x), out[2] = trunc(x), out[3] = rint(x), out[4] = round(x);
}

// Each thread owns 32 bytes, which it sees at every width, and one byte among those of its neighbours.
__global__ void every_width(uint4* records, unsigned char* marks) {
    int t = threadIdx.x;
    uint4* mine = records + 2 * t;
    uint4 first = mine[0];
    ((unsigned char*)mine)[16 + t % 4] = first.x;
    ((unsigned short*)mine)[10 + t % 2] = ((unsigned char*)mine)[t % 16] + 256;
    ((u64*)mine)[3] = ((u64*)mine)[t % 2] + ((unsigned short*)mine)[t % 8];
    mine[0] = make_uint4(first.w, first.z, first.y, first.x);
    marks[t] = t;
}

__global__ void contend(u64* total, unsigned short* halves, int* extremes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(total, 0xfffffff0ull + i);
    unsigned short* counter = halves + i % 3;
    for (unsigned short old = 0, seen; (seen = atomicCAS(counter, old, (unsigned short)(old + 1))) != old;) old = seen;
    atomicMin(extremes, 100 - i);
    atomicMax(extremes + 1, i - 5000);
}

struct Columns {
    int count;
    int* at[3];
};

__global__ void follow(Columns columns, int* out) {
    __shared__ int* chosen[3];
    int t = threadIdx.x, spare[2] = {-1, -2};
    chosen[t] = columns.at[t] ? columns.at[t] + 1 : nullptr;
    __syncthreads();
    int* other = chosen[(t + 1) % columns.count];
    int* either[2] = {other, spare + t % 2};
    out[t] = *either[other == nullptr] + 100 * (other ? (int)((size_t)other % 16) : 0);
}

// Loops that run several passes at a time, from `start` for `threadIdx.x` more.
template <class Counter> __global__ void count_up(const unsigned* weights, long long start, int step, unsigned* out) {
    const Counter end = start + threadIdx.x;
    unsigned below = 0, through = 0;
    for (Counter i = start; i < end; i += step) below = below * 3 + weights[i & 3];
    for (Counter i = start; i <= end; i += step) through = through * 3 + weights[i & 3];
    out[2 * threadIdx.x] = below, out[2 * threadIdx.x + 1] = through;
}
