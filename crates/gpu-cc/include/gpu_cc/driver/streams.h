// The driver API's streams and events, which are the runtime's.
#pragma once

typedef cudaStream_t CUstream;
typedef cudaEvent_t CUevent;
typedef cudaHostFn_t CUhostFn;
enum CUstream_flags { CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING };
enum CUevent_flags { CU_EVENT_DEFAULT, CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING };

__GPU_CC_DRIVER(cuStreamCreate(CUstream* stream, unsigned flags), cudaStreamCreateWithFlags(stream, flags))
__GPU_CC_DRIVER(cuStreamDestroy(CUstream stream), cudaStreamDestroy(stream))
__GPU_CC_DRIVER(cuStreamSynchronize(CUstream stream), cudaStreamSynchronize(stream))
__GPU_CC_DRIVER(cuStreamQuery(CUstream stream), cudaStreamQuery(stream))
__GPU_CC_DRIVER(
    cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags), cudaStreamWaitEvent(stream, event, flags))
__GPU_CC_DRIVER(
    cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data), cudaLaunchHostFunc(stream, function, data))
__GPU_CC_DRIVER(cuEventCreate(CUevent* event, unsigned flags), cudaEventCreateWithFlags(event, flags))
__GPU_CC_DRIVER(cuEventDestroy(CUevent event), cudaEventDestroy(event))
__GPU_CC_DRIVER(cuEventRecord(CUevent event, CUstream stream), cudaEventRecord(event, stream))
__GPU_CC_DRIVER(cuEventQuery(CUevent event), cudaEventQuery(event))
__GPU_CC_DRIVER(cuEventSynchronize(CUevent event), cudaEventSynchronize(event))
__GPU_CC_DRIVER(
    cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end), cudaEventElapsedTime(milliseconds, start, end))
