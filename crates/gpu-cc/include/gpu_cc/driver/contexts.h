// Devices and contexts. A context only chooses a device, so all those of one device share its memory and modules.
#pragma once

typedef int CUdevice;
typedef struct CUctx_st* CUcontext;
// Of CUDA 13. None of its members is supported.
struct CUctxCreateParams {};

#define __GPU_CC_DRIVER_ATTRIBUTE(name, driver_name, number, property) CU_DEVICE_ATTRIBUTE_##driver_name = number,
enum CUdevice_attribute { __GPU_CC_ATTRIBUTES(__GPU_CC_DRIVER_ATTRIBUTE) };
enum CUcomputemode { CU_COMPUTEMODE_DEFAULT = 0, CU_COMPUTEMODE_PROHIBITED = 2, CU_COMPUTEMODE_EXCLUSIVE_PROCESS = 3 };
enum CUctx_flags {
    CU_CTX_SCHED_AUTO = 0,
    CU_CTX_SCHED_SPIN = 1,
    CU_CTX_SCHED_YIELD = 2,
    CU_CTX_SCHED_BLOCKING_SYNC = 4,
    CU_CTX_MAP_HOST = 8,
};

namespace __gpu_cc {

// A context is a number: one more than its device's, with a serial number above that. A primary context has serial 0.
const unsigned device_bits = 8;
inline CUcontext context_of(CUdevice device, size_t serial) { return CUcontext(serial << device_bits | (device + 1)); }
inline CUdevice device_of(CUcontext context) { return CUdevice(size_t(context) % (1 << device_bits)) - 1; }

struct context_stack {
    static const int capacity = 64;
    CUcontext items[capacity];
    int count;

    static context_stack& own() {
        static thread_local context_stack stack;
        return stack;
    }
    CUcontext top() const { return count > 0 ? items[count - 1] : 0; }
};

inline cudaError_t check_device(CUdevice device) {
    int unused;
    return cudaDeviceGetAttribute(&unused, cudaDevAttrWarpSize, device);
}

}  // namespace __gpu_cc

__GPU_CC_DRIVER(cuInit(unsigned), __gpu_cc::check_device(0))
__GPU_CC_DRIVER(cuDriverGetVersion(int* version), cudaDriverGetVersion(version))
__GPU_CC_DRIVER(cuDeviceGetCount(int* count), cudaGetDeviceCount(count))
__GPU_CC_DRIVER(
    cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device),
    cudaDeviceGetAttribute(value, cudaDeviceAttr(attribute), device))
__GPU_CC_DRIVER(cuCtxSynchronize(), cudaDeviceSynchronize())
__GPU_CC_DRIVER(cuCtxGetDevice(CUdevice* device), cudaGetDevice(device))
__GPU_CC_DRIVER(cuCtxGetCurrent(CUcontext* context), __gpu_cc::give(context, __gpu_cc::context_stack::own().top()))
__GPU_CC_DRIVER(cuDevicePrimaryCtxRelease(CUdevice device), __gpu_cc::check_device(device))

inline CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    const cudaError_t failure = __gpu_cc::check_device(ordinal);
    return __gpu_cc::result(failure ? failure : __gpu_cc::give(device, ordinal));
}
inline CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
    char whole[256];
    size_t bytes;
    if (!name || room <= 0) return CUDA_ERROR_INVALID_VALUE;
    if (const CUresult failure = __gpu_cc::result(__gpu_cc_describe(device, &whole, &bytes))) return failure;
    *name = 0;
    strncat(name, whole, room - 1);
    return CUDA_SUCCESS;
}
inline CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    char name[256];
    return __gpu_cc::result(__gpu_cc_describe(device, &name, bytes));
}
inline CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
    const CUresult failure = cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    return failure ? failure : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

inline CUresult cuCtxPushCurrent(CUcontext context) {
    __gpu_cc::context_stack& stack = __gpu_cc::context_stack::own();
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    if (stack.count == stack.capacity) return CUDA_ERROR_OUT_OF_MEMORY;
    if (const CUresult failure = __gpu_cc::result(cudaSetDevice(__gpu_cc::device_of(context)))) return failure;
    stack.items[stack.count++] = context;
    return CUDA_SUCCESS;
}
inline CUresult cuCtxPopCurrent(CUcontext* context) {
    __gpu_cc::context_stack& stack = __gpu_cc::context_stack::own();
    if (!stack.top()) return CUDA_ERROR_INVALID_CONTEXT;
    if (context) *context = stack.top();
    stack.count--;
    return stack.top() ? __gpu_cc::result(cudaSetDevice(__gpu_cc::device_of(stack.top()))) : CUDA_SUCCESS;
}
inline CUresult cuCtxSetCurrent(CUcontext context) {
    cuCtxPopCurrent(0);
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}
inline CUresult cuCtxCreate(CUcontext* context, unsigned, CUdevice device) {
    static size_t serial;
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    if (const CUresult failure = __gpu_cc::result(__gpu_cc::check_device(device))) return failure;
    *context = __gpu_cc::context_of(device, __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED));
    return cuCtxPushCurrent(*context);
}
inline CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, flags, device);
}
inline CUresult cuCtxDestroy(CUcontext context) {
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    return __gpu_cc::context_stack::own().top() == context ? cuCtxPopCurrent(0) : CUDA_SUCCESS;
}
inline CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    const cudaError_t failure = __gpu_cc::check_device(device);
    return __gpu_cc::result(failure ? failure : __gpu_cc::give(context, __gpu_cc::context_of(device, 0)));
}
