__device__ void mix(unsigned& hash, unsigned value) { hash = hash * 31 + value; }
__device__ void mix(unsigned& hash, u64 value) { mix(hash, unsigned(value)), mix(hash, unsigned(value >> 32)); }
// Idioms that compilers recognise, and replace with an operation of their own.
template <class T> __device__ bool is_negative(T x) { return x >> (8 * sizeof(T) - 1); }
template <class T> __device__ T signs(T x) { return sizeof(T) == 4 ? T(int(x) >> 31) : T(i64(x) >> 63); }
template <class T> __device__ T size_by_choice(T x) { return (sizeof(T) == 4 ? int(x) < 0 : i64(x) < 0) ? -x : x; }
template <class T> __device__ T size_by_signs(T x) { return (x ^ signs(x)) - signs(x); }
template <class T> __device__ T size_by_product(T x) { return x * (is_negative(x) ? ~T() : 1); }
template <class T> __device__ T greater(T x, T y) { return x > y ? x : y; }
template <class T> __device__ T lesser(T x, T y) { return x < y ? x : y; }
template <class T> __device__ T distance(T x, T y) { return x < y ? y - x : x - y; }
template <class T> __device__ T capped_sum(T x, T y) { return x + y < x ? ~T() : x + y; }
template <class T> __device__ T floored_difference(T x, T y) { return x < y ? 0 : x - y; }
template <class T> __device__ T rotated(T x, unsigned by) { return x << by % (8 * sizeof(T)) | x >> -by % (8 * sizeof(T)); }
template <class T> __device__ T lowest_bit(T x) { return x & -x; }
__global__ void k(const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned* sums, unsigned n) {
const unsigned t = threadIdx.x, id = blockIdx.x * 32 + t, a = in[id], b = in[id + 96] >> 28;
const int c = int(in[id + 1]) >> 20;
const u64 w = u64(in[id + 2]) << 29 ^ a, x = u64(in[id + 5]) << 32 | in[id + 6];
const real g = real(c % 1024) / 16, h = real(int(a) >> 22) / 16;
unsigned* const own = out + 12 * id;
