// 32 1 1
// Each kind of shift under each kind of comparison, with constants, since that is where a driver folds the two.
template <class T, class Signed> __device__ void compare(T x, T with, unsigned* own) {
    own[0] = own[0] * 3 + (Signed(x) < Signed(with)), own[1] = own[1] * 3 + (Signed(x) > Signed(with));
    own[2] = own[2] * 3 + (x < with), own[3] = own[3] * 3 + (x > with), own[4] = own[4] * 3 + (x == with);
    const u64 least = min(Signed(x), Signed(with)), greatest = max(x, with);
    own[5] = own[5] * 3 + unsigned(least >> 29), own[6] = own[6] * 3 + unsigned(greatest >> 29);
}
template <class T, class Signed, int BY> __device__ void shift(T x, unsigned* own) {
    constexpr T HALF = T(1) << 4 * sizeof(T);
    compare<T, Signed>(x << BY, HALF, own), compare<T, Signed>(x << BY, -HALF, own), compare<T, Signed>(x << BY, 0, own);
    compare<T, Signed>(x >> BY, HALF, own), compare<T, Signed>(Signed(x) >> BY, -HALF, own);
}
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    const u64 w = u64(in[id + 2]) << 29 ^ in[id];
    unsigned own[7] = {};
    shift<u64, i64, 3>(w, own), shift<u64, i64, 13>(w, own), shift<u64, i64, 32>(w, own), shift<u64, i64, 45>(w, own);
    shift<unsigned, int, 5>(in[id], own), shift<unsigned, int, 16>(in[id], own);
    for (int j = 0; j < 7; ++j) out[12 * id + j] = own[j];
}
