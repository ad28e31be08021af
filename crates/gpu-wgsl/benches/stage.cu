{
    // A row's softmax, then a product with a tile in shared memory.
    const float* row = in + (size_t)(blockIdx.x + STAGE) * width;
    float most = -INFINITY;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        most = fmaxf(most, row[i] * scale);
    for (int offset = 16; offset > 0; offset /= 2)
        most = fmaxf(most, __shfl_xor_sync(0xffffffff, most, offset));
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        sum += expf(row[i] * scale - most);
    const float4 four = reinterpret_cast<const float4*>(row)[threadIdx.x];
    tile[threadIdx.x] = (four.x + four.y) * (four.z - four.w) / sum;
    __syncthreads();
    if (threadIdx.x < width) {
        float dot = 0;
        for (int k = 0; k < width; k++)
            dot += tile[k % 256] * __half2float(weights[k * width + threadIdx.x]);
        total += dot > 0 ? dot : 0.01f * dot;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        atomicAdd(&out[STAGE], total);
    scale *= 0.5f;
}
