// An error in a call is the last error until it is read. A fault in a kernel stays.
#include "expect.h"

__global__ void insist(int x) { assert(x > 0); }

int main() {
    OnDevice<int>& x = *new OnDevice<int>({1, 2});
    int three[3];
    void* huge;
    EXPECT(cudaMemcpy(three, x.items, sizeof three, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    EXPECT(cudaMalloc(&huge, size_t(1) << 60) == cudaErrorMemoryAllocation);
    EXPECT(cudaFree(x.items + 1) == cudaErrorInvalidValue);
    EXPECT(cudaSetDevice(1000) == cudaErrorInvalidDevice);
    insist<<<1, 2048>>>(1);
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
    OK(cudaGetLastError());
    EXPECT(x.is({1, 2}));

    insist<<<1, 1>>>(0);
    EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
    EXPECT(cudaGetLastError() == cudaErrorAssert);
    EXPECT(cudaMalloc(&huge, 4) == cudaErrorAssert);
    puts("ok");
}
