// Reads a texture at given points, with the function that `READ` names, into four words for each.
template <class T> __device__ T read(cudaTextureObject_t texture, float x, float y, float z, int layer) {
    return READ;
}

template <class T> __global__ void sample(cudaTextureObject_t texture, const float4* points, uint4* results) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 point = points[index];
    const T texel = read<T>(texture, point.x, point.y, point.z, int(point.w));
    uint4 words = {};
    memcpy(&words, &texel, sizeof texel);
    results[index] = words;
}
