// NVTX. Its ranges and marks go to the trace that GPU_TRACE asks for.
#pragma once
#include <stdint.h>

#include <cuda_runtime.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

enum nvtxColorType_t { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum nvtxMessageType_t { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };

struct nvtxEventAttributes_t {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t messageType;
    union {
        const char* ascii;
    } message;
};

inline int nvtxRangePush(const char* name) { return nvtxRangePushA(name); }
inline int nvtxRangePushEx(const nvtxEventAttributes_t* event) {
    return nvtxRangePushA(event->messageType == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : "");
}
inline void nvtxMarkA(const char* name) {
    nvtxRangePushA(name);
    nvtxRangePop();
}
inline void nvtxMark(const char* name) { nvtxMarkA(name); }
// The trace names its own tracks.
inline void nvtxNameOsThreadA(uint32_t, const char*) {}
inline void nvtxNameCudaStreamA(cudaStream_t, const char*) {}
inline void nvtxNameCudaEventA(cudaEvent_t, const char*) {}
