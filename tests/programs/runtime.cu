// Memory of each kind, events, graphs and textures.
#include "expect.h"

__global__ void increment(int* x) { x[threadIdx.x]++; }
__global__ void sample(float* out, cudaTextureObject_t texture) {
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + 1.0f, 1.5f);
}

void shared_memory() {
    int *managed, *pinned;
    OK(cudaMallocManaged(&managed, sizeof(int)));
    OK(cudaMallocHost(&pinned, sizeof(int)));
    *managed = 1;
    *pinned = 10;
    increment<<<1, 1>>>(managed);
    increment<<<1, 1>>>(pinned);
    OK(cudaDeviceSynchronize());
    EXPECT(*managed == 2 && *pinned == 11);
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));
}

void pitched_memory() {
    const short rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
    short *pitched, back[2][2];
    size_t pitch;
    OK(cudaMallocPitch(&pitched, &pitch, sizeof rows[0], 2));
    OK(cudaMemcpy2D(pitched, pitch, rows, sizeof rows[0], sizeof rows[0], 2, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(pitched + 2, pitch, 0, sizeof(short), 2));
    OK(cudaMemcpy2D(back, sizeof back[0], pitched + 1, pitch, sizeof back[0], 2, cudaMemcpyDefault));
    EXPECT(back[0][0] == 2 && back[0][1] == 0 && back[1][0] == 5 && back[1][1] == 0);
    OK(cudaFree(pitched));
}

void graphs() {
    OnDevice<int> x({0, 0});
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t launch, fill;
    size_t count = 1;
    int calls = 0;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    increment<<<1, 2, 0, stream>>>(x.items);
    OK(cudaLaunchHostFunc(stream, [](void* calls) { ++*(int*)calls; }, &calls));
    OK(cudaStreamEndCapture(stream, &graph));
    EXPECT(x.is({0, 0}) && calls == 0);

    // The node that is added last runs first.
    const cudaMemsetParams first_word = {x.items, 0, 700, sizeof(int), 1, 1};
    OK(cudaGraphGetNodes(graph, &launch, &count));
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &first_word));
    OK(cudaGraphAddDependencies(graph, &fill, &launch, 1));
    OK(cudaGraphInstantiate(&executable, graph));

    cudaEvent_t start, end;
    float milliseconds = -1;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaEventRecord(start, stream));
    for (int round = 0; round < 3; round++) OK(cudaGraphLaunch(executable, stream));
    OK(cudaEventRecord(end, stream));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT(x.is({701, 3}) && calls == 3 && milliseconds > 0);
}

void textures() {
    const float texels[2][3] = {{0, 0, 0}, {2, 4, 8}};
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaArray_t& array = resource.res.array.array;
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
    cudaTextureObject_t texture;
    OK(cudaMallocArray(&array, &format, 3, 2));
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    OK(cudaMemcpy2DToArray(array, 0, 0, texels, sizeof texels[0], sizeof texels[0], 2, cudaMemcpyHostToDevice));
    OnDevice<float> out({0, 0, 0});
    sample<<<1, 3>>>(out.items, texture);
    EXPECT(out.is({3, 6, 8}));
    OK(cudaDestroyTextureObject(texture));
    OK(cudaFreeArray(array));
}

int main() {
    cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
    EXPECT(properties.warpSize == 32 && properties.multiProcessorCount > 0 && properties.name[0]);
    shared_memory();
    pitched_memory();
    graphs();
    textures();
    return passed();
}
