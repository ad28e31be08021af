#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

enum class Mode : unsigned char { off, on = 7 };
struct Wide { double scale; int parts[5]; short tag, spare; };

__global__ void echo(double* out, bool a, signed char b, unsigned char c, short d, unsigned short e, int f, unsigned g, long long h,
                     size_t i, float j, double k, __half l, __nv_bfloat16 m, Mode n, float4 o, Wide p, const int* absent) {
    const double values[] = {double(a), double(b), double(c), double(d), double(e), double(f), double(g), double(h), double(i), j, k,
                             float(l), float(m), double(int(n)), o.w, p.scale * p.parts[4] + p.tag, double(absent == nullptr)};
    for (double value : values) *out++ = value;
}

__global__ void coordinates(uint3* out) {
    const uint3 at = {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
    out[(at.z * gridDim.y * blockDim.y + at.y) * gridDim.x * blockDim.x + at.x] = at;
}

// Reverses each block's run of `n` values through dynamic shared memory.
__global__ void reverse(int* values, int n) {
    extern __shared__ int staged[];
    values += blockIdx.x * n;
    for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = staged[n - 1 - i];
}

// Zero, since a xorshift generator never reaches it, but no compiler knows that.
__device__ int slow_zero(long long rounds) {
    unsigned noise = 1;
    for (; rounds > 0; --rounds) noise ^= noise << 13, noise ^= noise >> 17, noise ^= noise << 5;
    return noise == 0;
}

// Stays in flight for long enough that a missing wait shows.
__global__ void slow_fill(int* out, int value, long long rounds) {
    out[threadIdx.x] = value + slow_zero(rounds);
}

struct Target { int* at; };
__global__ void store_through(Target target, int value, long long rounds) {
    *target.at = value + slow_zero(rounds);
}

__global__ void nothing() {}
