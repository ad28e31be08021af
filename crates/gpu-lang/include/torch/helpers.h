// PyTorch's atomics, shuffles and small functions.

// Applies `update` atomically to a number of any size, and returns the old one.
template <class T, class Update> __device__ T __gpu_torch_update(T* address, Update update) {
    using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    union Parts {
        Word word;
        T part[sizeof(Word) / sizeof(T)];
    };
    const unsigned index = sizeof(T) < 4 ? size_t(address) % 4 / sizeof(T) : 0;
    Word* const word = (Word*)(address - index);
    for (Word seen = atomicOr(word, Word(0));;) {
        Parts parts = {seen};
        const T old = parts.part[index];
        parts.part[index] = update(old);
        const Word found = atomicCAS(word, seen, parts.word);
        if (found == seen) return old;
        seen = found;
    }
}

template <class T> __device__ T gpuAtomicAdd(T* address, std::type_identity_t<T> value) {
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, int>) return atomicAdd(address, value);
    else if constexpr (std::is_integral_v<T> && sizeof(T) == 8)
        return atomicAdd((unsigned long long*)address, (unsigned long long)value);
    else if constexpr (std::is_same_v<T, at::Half>) return atomicAdd((__half*)address, value.operator __half());
    else return __gpu_torch_update(address, [value](T old) { return T(old + value); });
}
template <class T> __device__ void gpuAtomicAdd(c10::complex<T>* address, c10::complex<T> value) {
    gpuAtomicAdd(&address->__real_part, value.real());
    gpuAtomicAdd(&address->__imaginary_part, value.imag());
}
template <class T> __device__ void gpuAtomicAddNoReturn(T* address, std::type_identity_t<T> value) {
    gpuAtomicAdd(address, value);
}
template <class T> __device__ T gpuAtomicMul(T* address, std::type_identity_t<T> value) {
    return __gpu_torch_update(address, [value](T old) { return T(old * value); });
}
// A NaN wins.
template <class T> __device__ T gpuAtomicMax(T* address, std::type_identity_t<T> value) {
    return __gpu_torch_update(address, [value](T old) { return value != value || old < value ? value : old; });
}
template <class T> __device__ T gpuAtomicMin(T* address, std::type_identity_t<T> value) {
    return __gpu_torch_update(address, [value](T old) { return value != value || value < old ? value : old; });
}
// The overloads that CUDA lacks. As a template, this gives way to any that the source defines itself.
template <
    class T,
    std::enable_if_t<
        at::__is_short_float<T> || (std::is_integral_v<T> && (sizeof(T) < 4 || std::is_same_v<T, int64_t>)), int> = 0>
__device__ T atomicAdd(T* address, std::type_identity_t<T> value) {
    return gpuAtomicAdd(address, value);
}

#define __GPU_TORCH_SHUFFLE(name, function) \
    template <class T> __device__ T name(T value, int lane, int width = 32, unsigned mask = ~0u) { \
        if constexpr (at::__is_short_float<T>) return function(mask, float(value), lane, width); \
        else return function(mask, value, lane, width); \
    }
__GPU_TORCH_SHUFFLE(WARP_SHFL, __shfl_sync)
__GPU_TORCH_SHUFFLE(WARP_SHFL_XOR, __shfl_xor_sync)
__GPU_TORCH_SHUFFLE(WARP_SHFL_UP, __shfl_up_sync)
__GPU_TORCH_SHUFFLE(WARP_SHFL_DOWN, __shfl_down_sync)
__device__ inline unsigned WARP_BALLOT(int vote, unsigned mask = ~0u) { return __ballot_sync(mask, vote); }
__device__ inline void WARP_SYNC(unsigned mask = ~0u) { __syncwarp(mask); }
__device__ inline unsigned ACTIVE_MASK() { return __activemask(); }
__device__ inline at::Half __ldg(const at::Half* from) { return *from; }
__device__ inline at::BFloat16 __ldg(const at::BFloat16* from) { return *from; }
template <class T> __device__ T doLdg(const T* from) { return __ldg(from); }
template <class T> __device__ constexpr T THCCeilDiv(T a, T b) { return (a + b - 1) / b; }

namespace c10 {
template <class T> __device__ T load(const T* from) { return *from; }
template <class To, class From> __device__ To convert(From value) { return static_cast<To>(value); }
namespace cuda {
namespace compat {
using ::abs;
using ::ceil;
using ::copysign;
using ::exp;
using ::floor;
using ::log;
using ::log1p;
using ::max;
using ::min;
using ::normcdf;
using ::pow;
using ::rsqrt;
using ::sincos;
using ::sqrt;
using ::tan;
using ::tanh;
}  // namespace compat
}  // namespace cuda
}  // namespace c10

namespace at {

template <class T> __device__ constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
template <class T> __device__ constexpr T round_up(T a, T b) { return at::ceil_div(a, b) * b; }
template <class T> __device__ bool _isnan(T x) { return x != x; }

namespace cuda {
template <class T> __device__ constexpr T ATenCeilDiv(T a, T b) { return (a + b - 1) / b; }
}  // namespace cuda

namespace native {

template <class T, class Index>
__device__ void fastAtomicAdd(T* tensor, Index index, Index, std::type_identity_t<T> value, bool) {
    gpuAtomicAdd(tensor + index, value);
}

namespace memory {
template <class T, int Count> struct alignas(sizeof(T) * Count) aligned_vector {
    T val[Count];
};
}  // namespace memory

namespace cuda_utils {
// The first lane has the result.
template <class T> __device__ T WarpReduceSum(T value) {
    for (int delta = 16; delta > 0; delta /= 2) value += WARP_SHFL_DOWN(value, delta);
    return value;
}
// The first thread has the result. `shared` has room for a number from each warp.
template <class T> __device__ T BlockReduceSum(T value, T* shared) {
    value = cuda_utils::WarpReduceSum(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0) shared[threadIdx.x / 32] = value;
    __syncthreads();
    value = threadIdx.x < blockDim.x / 32 ? shared[threadIdx.x] : T(0);
    return threadIdx.x < 32 ? cuda_utils::WarpReduceSum(value) : value;
}
}  // namespace cuda_utils

}  // namespace native
}  // namespace at
