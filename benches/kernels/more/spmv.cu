// launch: {"grid": [512], "block": [256], "args": {"lengths": "i32:131072:16", "columns": "i32:2097152:131072", "values": "f32:2097152", "x": "f32:131072", "y": "zeros:f32:131072"}, "check": "y"}
// One thread for each row of a sparse matrix, whose rows have up to 16 entries.
extern "C" __global__ void spmv(const int* lengths, const int* columns, const float* values, const float* x, float* y) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x, end = row * 16 + lengths[row];
    float sum = 0.0f;
    for (int j = row * 16; j <= end; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}
