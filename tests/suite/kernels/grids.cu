// Each kernel is a trap for code that runs blocks out of their order, side by side, or in two widths. None has a race,
// so the shim route gives the right answer. `in` holds 65,536 random words, and `out` 8 zeros for each thread.
#define BEGIN                                                                           \
    const int size = blockDim.x * blockDim.y, all = size * gridDim.x * gridDim.y;       \
    const int t = threadIdx.x + blockDim.x * threadIdx.y, b = blockIdx.x + gridDim.x * blockIdx.y, g = b * size + t; \
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

// A network whose length differs between blocks, with values of each kind that cross its barriers.
__global__ void network(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    __shared__ unsigned run[128];
    run[t] = in[2 * g];
    run[t + 64] = in[2 * g + 1];
    if (b % 7 == 6) return;
    unsigned long long trail = t;
    bool has_swapped = false;
    for (int length = 2; length <= 128 >> b % 3; length *= 2)
        for (int stride = length / 2; stride > 0; stride /= 2) {
            __syncthreads();
            const int low = 2 * t - (t & (stride - 1));
            const unsigned first = run[low], second = run[low + stride];
            if ((first > second) == !(t & length / 2)) {
                run[low] = second;
                run[low + stride] = first;
                has_swapped ^= true;
            }
            trail = trail * n + first;
        }
    __syncthreads();
    out[g] = run[t] - run[127 - t] * 3 + has_swapped + (trail >> 20);
}

// Sums and choices of bytes, of which some fit a byte, some 16 bits, and some neither.
__global__ void filter(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const int width = gridDim.x * blockDim.x - n;
    if (x < 1 || x >= width || y < 1) return;
    const unsigned char* const at = (const unsigned char*)in + y * width + x;
    const int left = at[-1], here = at[0], right = at[1], up = at[-width], down = at[width];
    unsigned char* const to = (unsigned char*)out + y * width + x;
    to[0] = max(min(left, right), min(up, 200)) ^ here;
    to[all] = (left + 2 * here + right + up + down + 3) / 6;
    to[2 * all] = min(abs(left - right) + abs(3 * (up - down)), 255);
    to[3 * all] = (left - up) >> 3;
    to[4 * all] = here > left ? right - 300 : down * 100 >> 8;
    to[5 * all] = (left * here * right) >> 12;
    to[6 * all] = unsigned(left - right) / 5;
    to[7 * all] = here + n;
}

// Stores that end both arms, of which some pair up; and edges that come before and after an effect.
__global__ void arms(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const unsigned word = in[g];
    const unsigned left = x >= n ? in[g + 1] : 7;
    if (word & 1) {
        out[3 * all + g] = word;
        out[g] = out[3 * all + g] + left;
        out[all + g] = word / 3;
        out[g] += 1;
    } else {
        out[4 * all + g] = word;
        out[all + g] = word % 1000;
        out[g] = left;
    }
    if (x < 5 * n) out[2 * all + g] = in[g + 2];
}

// Regions in which a few threads work, and change what the others keep.
__global__ void few(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    __shared__ unsigned s[1024];
    unsigned mark = 5, common = n;
    s[t] = in[in[g] >> 16];
    for (int round = 0; round < n; round++) {
        __syncthreads();
        if (t < 32) common += 3, mark += s[t + 32];
        __syncthreads();
        if (t >= size - 5 && t < size - 1) s[size - t + 32] += mark + t;
        __syncthreads();
    }
    out[g] = s[t] + mark * common;
}

// Bit fields as floats, rotations, gathers of pairs and of narrow elements, and division by an argument.
__global__ void idioms(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const unsigned word = in[g];
    float fields = 0;
#pragma unroll
    for (int k = 0; k < 32; k += 4) fields = 2 * fields + (int(word >> k & 15) - 8) + (int(word >> (31 - k) & 255) + 1000);
    out[g] = __float_as_uint(fields);
    out[all + g] = (word << 8 | word >> 24) + 3 * (word << 16 | word >> 16) + 5 * (word << 24 | word >> 8);
    const unsigned char* const bytes = (const unsigned char*)in + n + 1;
    out[2 * all + g] = bytes[word >> 16] + 7 * ((const unsigned short*)(bytes + 1))[word >> 17] + bytes[4 * (word >> 20)];
    out[3 * all + g] = in[word >> 17] - 3 * in[(word >> 17) + 1];
    const int common = in[b];
    out[4 * all + g] = common / n + 3 * (common % -n) + 5 * (in[b] / unsigned(n - 9)) + in[b] % unsigned(-n) + common / (9 - n);
    unsigned count = 0;
    for (unsigned rest = word; rest > 9 && count <= 20; rest /= 3) count++;
    out[5 * all + g] = count;
}
