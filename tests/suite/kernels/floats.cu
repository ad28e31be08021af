// Float arithmetic at its edges, and in the forms that tempt a compiler to rewrite it.

template <class T> __global__ void arithmetic(const T* operands, T* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const T a = operands[3 * i], b = operands[3 * i + 1], c = operands[3 * i + 2];
    const T order = (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b);
    const T results[] = {a + b,      a - b,      a * b,    a / b,          fma(a, b, c), sqrt(a),     fmin(a, b),
                         fmax(a, b), floor(a), ceil(-fabs(b)), trunc(a),   rint(a),      order,       a / 3,
                         a / 4,      T(double(float(a)) * 0.25)};
    for (int k = 0; k < 16; k++) out[16 * i + k] = results[k];
}

// Each result differs from what algebra on real numbers would make of it.
template <class T> __global__ void identities(const T* operands, T* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const T a = operands[3 * i], b = operands[3 * i + 1], c = operands[3 * i + 2];
    const T shift = sizeof(T) == 4 ? 12582912.0 : 6755399441055744.0;
    const T sum = a + b;
    const T results[] = {(a + shift) - shift,
                         (sum - a) - b,
                         ((a + a) + b) + c,
                         a - a,
                         a / a,
                         a * 0,
                         a + 0,
                         0 - a,
                         -(a - b),
                         a < b ? b : a,
                         a > 0 ? a : 0,
                         !(a < b) ? T(1) : T(2),
                         fmax(fmin(a, T(1)), T(0)),
                         (a * T(0.1f)) * T(3),
                         b < c ? T(0) : -T(0),
                         T(a * T(1e30f) == T(INFINITY))};
    for (int k = 0; k < 16; k++) out[16 * i + k] = results[k];
}

__global__ void compensated_sum(const float* terms, int count, float* total) {
    float sum = 0, lost = 0;
    for (int i = 0; i < count; i++) {
        const float term = terms[i] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    *total = sum;
}
