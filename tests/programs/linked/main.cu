// A program of several files, whose kernel uses another's function and variable.
#include "../expect.h"

extern __device__ int factor;
__device__ int scaled(int x);
extern "C" int from_c(void);
int from_cpp();
void scale_again(int* x);

__global__ void scale(int* x) { x[threadIdx.x] = scaled(x[threadIdx.x]) + factor + OFFSET; }

int main() {
    OnDevice<int> x({from_c(), from_cpp()});
    const int three = 3;
    OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    scale<<<1, 2>>>(x.items);
    EXPECT(x.is({106, 199}));
    scale_again(x.items);
    EXPECT(x.is({318, 597}));
    return passed();
}
