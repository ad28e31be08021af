__device__ void mix(unsigned& hash, unsigned value) { hash = hash * 31 + value; }
__device__ void mix(unsigned& hash, u64 value) { mix(hash, unsigned(value)), mix(hash, unsigned(value >> 32)); }
__global__ void k(const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned* sums, unsigned n) {
const unsigned t = threadIdx.x, id = blockIdx.x * 32 + t, a = in[id], b = in[id + 96] >> 28;
const int c = int(in[id + 1]) >> 20;
const u64 w = u64(in[id + 2]) << 29 ^ a, x = u64(in[id + 5]) << 32 | in[id + 6];
const real g = real(c % 1024) / 16, h = real(int(a) >> 22) / 16;
unsigned* const own = out + 12 * id;
