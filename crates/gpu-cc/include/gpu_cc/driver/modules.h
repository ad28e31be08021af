// Loading the images that `gpu cc -fatbin` and NVRTC make, and launching their kernels.
#pragma once
#include <stdio.h>

#define CU_LAUNCH_PARAM_END ((void*)0x00)
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void*)0x01)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void*)0x02)

typedef struct CUmod_st* CUmodule;
typedef struct CUfunc_st* CUfunction;
typedef size_t (*CUoccupancyB2DSize)(int threads);
// These steer only how PTX is compiled, and none is supported.
enum CUjit_option {};
enum CUfunction_attribute {
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
};

namespace __gpu_cc {
// As the runtime library reads it.
struct configuration {
    unsigned grid[3], block[3];
    size_t shared_bytes;
    CUstream stream;
};
}  // namespace __gpu_cc

extern "C" {
cudaError_t __gpu_cc_load_module(CUmodule* module, const void* image);
cudaError_t __gpu_cc_unload_module(CUmodule module);
cudaError_t __gpu_cc_find_function(CUfunction* function, CUmodule module, const char* name);
cudaError_t __gpu_cc_find_variable(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name);
cudaError_t __gpu_cc_parameter_count(CUfunction function, size_t* count);
cudaError_t __gpu_cc_parameter(CUfunction function, size_t index, size_t* offset, size_t* size);
cudaError_t __gpu_cc_launch_function(
    CUfunction function, const __gpu_cc::configuration& configuration, void** arguments);
}

namespace __gpu_cc {

// Launches with arguments that are packed in one buffer, which the pairs in `extra` describe.
inline cudaError_t launch_packed(CUfunction function, const configuration& own, void** extra) {
    char* buffer = 0;
    size_t bytes = 0, count, offset, size;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = (char*)extra[1];
        // Programs often point at an `int`, so only that much is read.
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) memcpy(&bytes, extra[1], sizeof(int));
    }
    __GPU_CC_TRY(__gpu_cc_parameter_count(function, &count));
    void** arguments = (void**)__builtin_alloca((count + 1) * sizeof(void*));
    for (size_t index = 0; index < count; index++) {
        __GPU_CC_TRY(__gpu_cc_parameter(function, index, &offset, &size));
        if (!buffer || offset + size > bytes) return cudaErrorInvalidValue;
        arguments[index] = buffer + offset;
    }
    return __gpu_cc_launch_function(function, own, arguments);
}

}  // namespace __gpu_cc

__GPU_CC_DRIVER(cuModuleLoadData(CUmodule* module, const void* image), __gpu_cc_load_module(module, image))
__GPU_CC_DRIVER(cuModuleLoadFatBinary(CUmodule* module, const void* image), __gpu_cc_load_module(module, image))
__GPU_CC_DRIVER(
    cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**),
    __gpu_cc_load_module(module, image))
__GPU_CC_DRIVER(cuModuleUnload(CUmodule module), __gpu_cc_unload_module(module))
__GPU_CC_DRIVER(
    cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name),
    __gpu_cc_find_function(function, module, name))
__GPU_CC_DRIVER(
    cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name),
    __gpu_cc_find_variable(address, bytes, module, name))
__GPU_CC_DRIVER(
    cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size),
    __gpu_cc_parameter(function, index, offset, size))
__GPU_CC_DRIVER(
    cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value),
    cudaFuncSetAttribute(function, cudaFuncAttribute(attribute), value))
__GPU_CC_DRIVER(
    cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads, size_t shared_bytes),
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes))

inline CUresult cuModuleLoad(CUmodule* module, const char* path) {
    FILE* file = path ? fopen(path, "rb") : 0;
    if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
    char* image = 0;
    size_t room = 0;
    const bool is_read = getdelim(&image, &room, 0, file) >= 0;
    fclose(file);
    const CUresult status = cuModuleLoadData(module, is_read ? image : "");
    free(image);
    return status;
}

inline CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
    cudaFuncAttributes all;
    if (const CUresult failure = __gpu_cc::result(cudaFuncGetAttributes(&all, function))) return failure;
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
            return __gpu_cc::result(__gpu_cc::give(value, all.maxThreadsPerBlock));
        case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
            return __gpu_cc::result(__gpu_cc::give(value, all.sharedSizeBytes));
        default:
            return __gpu_cc::result(__gpu_cc::give(value, all.maxDynamicSharedSizeBytes));
    }
}

inline CUresult cuOccupancyMaxPotentialBlockSize(
    int* grid, int* block, CUfunction function, CUoccupancyB2DSize bytes_for, size_t shared_bytes, int limit) {
    const auto bytes = [=](int threads) { return bytes_for ? bytes_for(threads) : shared_bytes; };
    return __gpu_cc::result(cudaOccupancyMaxPotentialBlockSizeVariableSMem(grid, block, function, bytes, limit));
}

inline CUresult cuLaunchKernel(
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
    unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
    if (arguments && extra) return CUDA_ERROR_INVALID_VALUE;
    const __gpu_cc::configuration own = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
    return __gpu_cc::result(
        extra ? __gpu_cc::launch_packed(function, own, extra) : __gpu_cc_launch_function(function, own, arguments));
}
