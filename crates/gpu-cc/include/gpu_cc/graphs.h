// Graphs. The runtime library knows only captured work, so each kind of node is a captured graph of its own.
#pragma once

typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphNode_st* cudaGraphNode_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal,
    cudaStreamCaptureModeThreadLocal,
    cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone,
    cudaStreamCaptureStatusActive,
    cudaStreamCaptureStatusInvalidated
};
enum cudaGraphExecUpdateResult { cudaGraphExecUpdateSuccess, cudaGraphExecUpdateError };

struct cudaGraphExecUpdateResultInfo {
    cudaGraphExecUpdateResult result;
    cudaGraphNode_t errorNode, errorFromNode;
};
struct cudaKernelNodeParams {
    void* func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
};
struct cudaMemsetParams {
    void* dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
};
struct cudaHostNodeParams {
    cudaHostFn_t fn;
    void* userData;
};

extern "C" {
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphAddChildGraphNode(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, cudaGraph_t child);
cudaError_t cudaGraphAddDependencies(
    cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count);
cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, cudaGraph_t child);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags = 0);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
cudaError_t __gpu_cc_update_graph(cudaGraphExec_t executable, cudaGraph_t graph);
}

namespace __gpu_cc {

inline cudaError_t queue(const cudaKernelNodeParams* node, cudaStream_t stream) {
    return cudaLaunchKernel(
        node->func, node->gridDim, node->blockDim, node->kernelParams, node->sharedMemBytes, stream);
}
inline cudaError_t queue(const cudaMemsetParams* node, cudaStream_t stream) {
    const cudaExtent extent = {node->width * node->elementSize, node->height, 1};
    return __gpu_cc_fill({node->dst, node->pitch, 0}, node->value, node->elementSize, extent, stream);
}
inline cudaError_t queue(const cudaMemcpy3DParms* node, cudaStream_t stream) { return cudaMemcpy3DAsync(node, stream); }
inline cudaError_t queue(const cudaHostNodeParams* node, cudaStream_t stream) {
    return cudaLaunchHostFunc(stream, node->fn, node->userData);
}

// Calls `use` with a graph that has only this node.
template <class Node, class Use> inline cudaError_t with_graph_of(const Node* node, Use use) {
    if (!node) return fail(cudaErrorInvalidValue);
    cudaStream_t stream;
    cudaGraph_t child;
    __GPU_CC_TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    __GPU_CC_TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    cudaError_t status = queue(node, stream);
    __GPU_CC_TRY(cudaStreamEndCapture(stream, &child));
    if (!status) status = use(child);
    cudaGraphDestroy(child);
    cudaStreamDestroy(stream);
    return status;
}

}  // namespace __gpu_cc

#define __GPU_CC_NODE(Kind, Params) \
    inline cudaError_t cudaGraphAdd##Kind##Node( \
        cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const Params* params) { \
        return __gpu_cc::with_graph_of( \
            params, [=](cudaGraph_t child) { return cudaGraphAddChildGraphNode(node, graph, after, count, child); }); \
    } \
    inline cudaError_t cudaGraphExec##Kind##NodeSetParams( \
        cudaGraphExec_t executable, cudaGraphNode_t node, const Params* params) { \
        return __gpu_cc::with_graph_of( \
            params, [=](cudaGraph_t child) { return cudaGraphExecChildGraphNodeSetParams(executable, node, child); }); \
    } \
    inline cudaError_t cudaGraph##Kind##NodeSetParams(cudaGraphNode_t node, const Params* params) { \
        return cudaGraphExec##Kind##NodeSetParams(0, node, params); \
    }
__GPU_CC_NODE(Kernel, cudaKernelNodeParams)
__GPU_CC_NODE(Memset, cudaMemsetParams)
__GPU_CC_NODE(Memcpy, cudaMemcpy3DParms)
__GPU_CC_NODE(Host, cudaHostNodeParams)

inline cudaError_t cudaGraphAddMemcpyNode1D(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, void* to, const void* from,
    size_t bytes, cudaMemcpyKind kind) {
    const cudaMemcpy3DParms copy = {
        0, {}, {const_cast<void*>(from), bytes, bytes, 1}, 0, {}, {to, bytes, bytes, 1}, {bytes, 1, 1}, kind};
    return cudaGraphAddMemcpyNode(node, graph, after, count, &copy);
}
inline cudaError_t cudaGraphAddEmptyNode(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count) {
    return cudaGraphAddMemcpyNode1D(node, graph, after, count, 0, 0, 0, cudaMemcpyDefault);
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags = 0) {
    return cudaGraphInstantiateWithFlags(executable, graph, flags);
}
inline cudaError_t cudaGraphInstantiate(
    cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t) {
    return cudaGraphInstantiateWithFlags(executable, graph);
}
inline cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaGraphExecUpdate(
    cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphNode_t*, cudaGraphExecUpdateResult* result) {
    const cudaError_t status = __gpu_cc_update_graph(executable, graph);
    if (result) *result = status ? cudaGraphExecUpdateError : cudaGraphExecUpdateSuccess;
    return status;
}
inline cudaError_t cudaGraphExecUpdate(
    cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* info) {
    if (info) *info = cudaGraphExecUpdateResultInfo();
    return cudaGraphExecUpdate(executable, graph, 0, info ? &info->result : 0);
}
