#include "parts/offset.h"

template <class T> __device__ T* stage() {
    __shared__ T tile[TILE];
    return tile;
}

template <class T> __global__ void configured(T* out) {
    stage<T>()[threadIdx.x] = threadIdx.x + OFFSET;
    __syncthreads();
    out[threadIdx.x] = stage<T>()[TILE - 1 - threadIdx.x];
}
