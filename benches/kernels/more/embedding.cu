// launch: {"grid": [12288], "block": [256], "args": {"tokens": "i32:4096:2000", "table": "f32:1536000", "places": "f32:786432", "out": "zeros:f32:3145728", "length": 1024, "c": 768}, "check": "out"}
// A flat index, taken apart by divisions.
extern "C" __global__ void embedding(const int* tokens, const float* table, const float* places, float* out, int length, int c) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, token = i / c, channel = i % c;
    out[i] = table[tokens[token] * c + channel] + places[token % length * c + channel];
}
