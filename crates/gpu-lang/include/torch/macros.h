// PyTorch's macros for device code.
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 8
#define TORCH_VERSION_PATCH 0

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_ALWAYS_INLINE inline
#define C10_NOINLINE
#define C10_UNUSED
#define C10_RESTRICT __restrict__
#define C10_LIKELY(...) (__VA_ARGS__)
#define C10_UNLIKELY(...) (__VA_ARGS__)
#define C10_API
#define C10_EXPORT
#define TORCH_API
#define GPU_LAMBDA __host__ __device__
#define C10_WARP_SIZE 32
#define C10_MAX_THREADS_PER_BLOCK(threads) ((threads) <= 1024 ? (threads) : 256)
#define C10_LAUNCH_BOUNDS_0 __launch_bounds__(256)
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))
#define C10_LAUNCH_BOUNDS_2(threads, blocks) C10_LAUNCH_BOUNDS_1(threads)

#define CUDA_KERNEL_ASSERT(...) assert(__VA_ARGS__)
#define CUDA_KERNEL_ASSERT_MSG(condition, message) assert(condition)

// The position is counted in 64 bits, so that its last step cannot overflow.
#define CUDA_KERNEL_LOOP_TYPE(i, count, Index) \
    int64_t __position_of_##i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; \
    for (Index i = __position_of_##i; __position_of_##i < (count); i = __position_of_##i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, count) CUDA_KERNEL_LOOP_TYPE(i, count, int)
