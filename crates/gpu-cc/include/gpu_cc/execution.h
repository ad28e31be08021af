// Launches by a call. A kernel is known by the address of its stub.
#pragma once

extern "C" cudaError_t cudaLaunchKernel(
    const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream);

template <class Kernel>
inline cudaError_t cudaLaunchKernel(
    Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0, cudaStream_t stream = 0) {
    return cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}
// Any launch of a kernel that synchronises its grid is cooperative.
template <class Kernel>
inline cudaError_t cudaLaunchCooperativeKernel(
    Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0, cudaStream_t stream = 0) {
    return cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}
