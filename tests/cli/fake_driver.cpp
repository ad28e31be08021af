// A libcuda with one GPU that runs nothing. It has no symbols unless VERSION is defined, and only
// that one unless INIT, the status of cuInit, is defined too. NVIDIA's link stub returns 34.
// With NVRTC defined as a major version, it is also an NVRTC that compiles nothing.
#include <cstring>

#ifndef CAPABILITY
#define CAPABILITY 80
#endif
#define SUCCEEDS(name) int name() { return 0; }

extern "C" {
#ifdef VERSION
int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
#endif

#ifdef INIT
int cuInit(unsigned) { return INIT; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "Fake GPU"), 0; }
// Attributes 75 and 76 are the compute capability.
int cuDeviceGetAttribute(int* value, int attribute, int) {
    return *value = attribute == 75 ? CAPABILITY / 10 : attribute == 76 ? CAPABILITY % 10 : 1024, 0;
}
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = *total = 1 << 30, 0; }
int cuMemAllocAsync(size_t* address, size_t, void*) { return *address = 256, 0; }

SUCCEEDS(cuCtxGetCurrent) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuGetErrorName) SUCCEEDS(cuGetErrorString) SUCCEEDS(cuGraphAddDependencies)
SUCCEEDS(cuGraphAddKernelNode_v2) SUCCEEDS(cuGraphAddMemcpyNode) SUCCEEDS(cuGraphAddMemsetNode) SUCCEEDS(cuGraphCreate)
SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuGraphExecKernelNodeSetParams_v2)
SUCCEEDS(cuGraphExecMemcpyNodeSetParams) SUCCEEDS(cuGraphExecMemsetNodeSetParams) SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphLaunch) SUCCEEDS(cuGraphUpload) SUCCEEDS(cuLaunchKernel) SUCCEEDS(cuMemAlloc_v2)
SUCCEEDS(cuMemFreeAsync) SUCCEEDS(cuMemFreeHost) SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuMemHostAlloc)
SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemHostUnregister) SUCCEEDS(cuMemHostGetFlags) SUCCEEDS(cuMemcpyPeerAsync)
SUCCEEDS(cuDeviceCanAccessPeer) SUCCEEDS(cuCtxEnablePeerAccess) SUCCEEDS(cuDeviceGetMemPool) SUCCEEDS(cuMemPoolSetAccess)
SUCCEEDS(cuMemcpyDtoDAsync_v2) SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuMemcpyHtoDAsync_v2) SUCCEEDS(cuMemsetD16Async)
SUCCEEDS(cuMemsetD32Async) SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuModuleGetFunction) SUCCEEDS(cuModuleGetGlobal_v2)
SUCCEEDS(cuModuleLoadDataEx) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamQuery) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuArray3DCreate_v2)
SUCCEEDS(cuArrayDestroy) SUCCEEDS(cuLaunchCooperativeKernel) SUCCEEDS(cuMemcpy3DAsync_v2) SUCCEEDS(cuSurfObjectCreate)
SUCCEEDS(cuSurfObjectDestroy) SUCCEEDS(cuTexObjectCreate) SUCCEEDS(cuTexObjectDestroy)
#endif

#ifdef NVRTC
int nvrtcVersion(int* major, int* minor) { return *major = NVRTC, *minor = 0, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* capabilities) { return *capabilities = 80, 0; }

SUCCEEDS(nvrtcAddNameExpression) SUCCEEDS(nvrtcCompileProgram) SUCCEEDS(nvrtcCreateProgram) SUCCEEDS(nvrtcDestroyProgram)
SUCCEEDS(nvrtcGetCUBIN) SUCCEEDS(nvrtcGetCUBINSize) SUCCEEDS(nvrtcGetErrorString) SUCCEEDS(nvrtcGetLoweredName)
SUCCEEDS(nvrtcGetPTX) SUCCEEDS(nvrtcGetPTXSize) SUCCEEDS(nvrtcGetProgramLog) SUCCEEDS(nvrtcGetProgramLogSize)
#endif
}
