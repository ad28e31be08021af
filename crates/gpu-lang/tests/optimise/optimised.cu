// lacks local, loop, variable, L0
// 1 of if
__global__ void early_return(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = x[i] * x[i];
}

// lacks local, element %0
// 1 of loop
// 16 of mul
__global__ void register_tile(const float* a, const float* b, float* c, int n) {
    float sums[4][4] = {}, left[4];
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < 4; i++) left[i] = a[4 * k + i];
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sums[i][j] += left[i] * b[4 * k + j];
    }
    for (int i = 0; i < 16; i++) c[i] = sums[i / 4][i % 4];
}

template <class T> __device__ const T& larger(const T& a, const T& b) { return a < b ? b : a; }
struct Counter {
    int* total;
    __device__ void add(int step) { *total += step; }
};

// lacks local, if
// 1 of store
__global__ void pointers_to_locals(int* out, int a, int b) {
    int total = 0, steps[3] = {a, b, larger(a, b)};
    Counter counter{&total};
    auto add = [&](int step) { counter.add(step); };
    for (int step : steps) add(step);
    *out = total;
}

// lacks local, shift, and, bitcast
__global__ void punning_round_trip(const float* in, float* out) {
    union { float number; unsigned char bytes[4]; } from, to;
    from.number = *in;
    for (int i = 0; i < 4; i++) to.bytes[i] = from.bytes[i];
    *out = to.number;
}

// block 64 1
// lacks loop, div, rem, i64, block_dim
// 6 of barrier
__global__ void known_block(int* s) {
    for (size_t i = threadIdx.x; i < 128; i += blockDim.x) s[i / 4 + i % 4] = 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) __syncthreads();
}

// lacks f64
__global__ void exact_in_floats(float* x, float a) { *x = a < 0.1 ? a * 0.5 : a + 1.0; }

// 1 of f64 = mul
__global__ void inexact_in_floats(float* x) { x[0] = x[1] * 0.1; }

// 2 of f32 = load
__global__ void loads_past_stores(float* x, float* y) {
    __shared__ float s;
    s = x[0];
    y[0] = x[0];
    y[1] = x[0];
}

// lacks local
// writes x+0
__global__ void written_arguments(float* x, int n) {
    while (n--) *x++ = 0;
}

// refused calls itself
__global__ void recursion(int* x);
__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); } // here
__global__  void recursion(int* x) { *x = factorial(*x); }

// lacks local, loop
// 4 of store
__global__ void ragged_edge(float* out, int rows) {
    float values[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4 && i < rows; i++) out[i] = values[i];
}
