// Which NaN an operation gives is not specified.
__device__ void mix(unsigned& hash, float value) { hash = hash * 31 + (value != value ? 1 : __float_as_uint(value)); }
__device__ float edge(unsigned bits) {
    const unsigned sizes[] = {0, 0x7f800000, 0x7fc00000, 1, bits >> 9, bits >> 7, 0x800000, 0x7f7fffff, 0x3f800000,
                              0x1f000000 + (bits >> 7), 0x3e000000 + (bits >> 6), 0x3f000000 + (bits >> 27 << 21), bits >> 2};
    return __uint_as_float(sizes[bits % 13] | (bits >> 4) << 31);
}
// Idioms that compilers recognise, and replace with an operation of their own or with nothing.
__device__ float greater(float x, float y) { return x > y ? x : y; }
__device__ float lesser(float x, float y) { return x < y ? x : y; }
__device__ float lost(float x, float y) { return ((x + y) - x) - y; }
__device__ float through_double(float x) { return float(-double(x)); }
__global__ void k(const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned* sums, unsigned n) {
const unsigned t = threadIdx.x, id = blockIdx.x * 32 + t;
const float a = edge(in[id]), b = edge(in[id + 96]), c = edge(in[id + 1] * n), d = edge(in[id + 2] + id);
unsigned* const own = out + 12 * id;
