// Each kernel is a trap for code that runs threads in the lanes of a register. None has a race or
// leaves what C++ defines, so the shim route gives the right answer. `in` holds 65,536 random words,
// and `out` 24 zeros for each thread.
#define BEGIN                                                                                  \
    const unsigned size = blockDim.x * blockDim.y * blockDim.z, all = size * gridDim.x;        \
    const unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z), g = blockIdx.x * size + t

// Values that look like a base plus a lane, until they wrap or turn negative within a register.
__global__ void wrapping(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const int near_top = int(0x7ffffff0u + n + t), small = int(t) - n;
    out[g] = (long long)near_top >> 20 ^ (unsigned long long)(t - n) >> 9;
    out[all + g] = small / 8 * 1000 + small % 8 + (small >> 2) + (t ^ 21) / 3;
    if (t >= n) out[2 * all + g] = in[t - n] + in[size_t(t - n)] + (in + 100)[small];
    if (near_top < 0) out[3 * all + g] = 1;
    if (t - n < 20u) out[4 * all + g] = 1;
    if (small != 0) out[5 * all + g] = int(in[g]) / small + in[g] % unsigned(small);
}

// Threads leave loops and the kernel at different times, between barriers.
__global__ void leaving(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    __shared__ unsigned s[1024];
    s[t] = t;
    unsigned sum = in[g], last = 0, step = 1;
    for (int round = 0; round < n; round++, step += 2) {
        __syncthreads();
        sum += s[(t + step) % size];
        for (last = t; last < 3 * n + size; last += size / 2 + 1) {
            if (in[last] % 4 == 0) continue;
            if ((sum ^= in[last]) % 8 == 0) break;
        }
        if (sum % 16 == 0 || g == all - n) {
            out[g] = sum + last;
            return;
        }
        sum += __syncthreads_count(sum & 2);
        s[t] = sum;
        if (in[blockIdx.x + round] % 8 == 0) break;
    }
    out[all + g] = sum + last + step;
}

// Structs, rows of a thread's own, and a store that the next round loads.
__global__ void strides(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const uint4 near = ((const uint4*)in)[g], far = ((const uint4*)in)[in[g] % 999];
    ((uint4*)out)[g] = {near.w + far.x, near.z ^ far.y, near.y - far.z, near.x * far.w};
    unsigned* const row = out + 4 * all + g * (n + 1);
    unsigned sum = ((const unsigned char*)in)[3 * g + 1] + ((const short*)in)[g] + in[5 * t] + in[2000 - t];
    const ulonglong2 pair = ((const ulonglong2*)in)[g];
    ((ulonglong2*)(out + 16 * all))[g] = {pair.y, pair.x + 1};
    out[20 * all + (blockIdx.x * blockDim.x + threadIdx.x) * blockDim.y + threadIdx.y + threadIdx.z * all / blockDim.z] = in[threadIdx.x * n + threadIdx.y];
    for (int j = 0; j < n; j++) sum = 3 * sum + in[g * n + j];
    for (int j = 0; j < n; j++) row[j] = in[t * n + j] + sum;
    for (int j = 0; j < n; j++) row[j + 1] = row[j] * 5;
}

// Shared memory is read as a column, shifted and in part overwritten; a local array is indexed by data.
__global__ void tiles(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    __shared__ unsigned s[1024 * 5];
    unsigned own[40];
    for (int j = 0; j < 4 * n; j++) own[j] = in[g + j];
    s[t] = own[in[g] % 40];
    __syncthreads();
    const unsigned before = t >= 3 ? s[t - 3] : s[0];
    __syncthreads();
    if (before & 1) s[t] = before;
    __syncthreads();
    const unsigned mirrored = s[size - 1 - t];
    __syncthreads();
    for (int j = 0; j < 5; j++) s[j * size + t] = mirrored + j;
    __syncthreads();
    out[g] = s[5 * t + 1] + 3 * s[5 * t + 4] + s[t / 4 * 4 + 2];
    atomicAdd(out + all + before % 7, mirrored);
    atomicMax(out + 2 * all, mirrored);
}

// The operations that each instruction set does its own way.
__global__ void operations(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const unsigned a = in[g], b = in[g + 1] >> t % 32 | 1;
    const unsigned long long wide = (unsigned long long)a << n * (t & 3) | b;
    const float x = (int(a % 2001) - 1000) / 4.0f, y = t % 5 ? b % 64 - 20.0f : __int_as_float(0x7fc00000);
    const double z = int(a) / 1024.0;
    const unsigned results[] = {
        a / b + int(a) / int(b) + __umulhi(a, b),
        __popc(a) + 64 * __clz(b) + __brev(a),
        unsigned(wide / b ^ (long long)-wide % 1000 ^ wide >> a % 64 ^ (long long)-wide >> b % 64),
        __float_as_uint(floorf(x) + 3 * ceilf(x) + 5 * truncf(x) + 7 * rintf(x) + 1e4f),
        __float_as_uint(fminf(x, y) + 2 * fmaxf(y, x) + 1e4f),
        __float2int_rz(x * 1e7f) ^ __float2uint_rz(x * 2e7f) ^ __float2int_rz(y) ^ unsigned(__float2ll_rz(x * 1e17f) >> 32),
        unsigned((long long)(floor(z) + rint(z) + fmax(z, 0.5)) + (long long)sqrt(fabs(z))),
        __float_as_uint(float(a) + float(wide)) ^ __float_as_uint(fmaf(x, 0.1f, 1.0f)),
    };
    for (int j = 0; j < 8; j++) out[j * all + g] = results[j];
}

// A warp's lanes trade values across the registers that hold them.
__global__ void warps(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const unsigned x = in[g], lanes = size - t / 32 * 32, present = lanes < 32 ? (1u << lanes) - 1 : ~0u;
    out[g] = __ballot_sync(present, x & 1) + __match_any_sync(present, x % 5);
    if (lanes < 32) return;
    out[all + g] = __shfl_sync(~0u, x, x) + __shfl_sync(~0u, x, n) + __shfl_xor_sync(~0u, x, 19) + __shfl_up_sync(~0u, x, n, 16);
    out[2 * all + g] = __reduce_add_sync(~0u, x) + __reduce_min_sync(~0u, x);
}

// Loops that threads run one after another, with each kind of value and of memory.
__global__ void ragged(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    __shared__ unsigned s[1024];
    s[t] = in[g];
    __syncthreads();
    unsigned own[8] = {};
    unsigned long long wide = g;
    double sum = 0;
    bool is_odd = t & 1;
    const bool skips = in[g] & 16;
    if (g % 7 != 3)
        for (unsigned j = in[g] >> 20, end = j + in[g] % 13; j < end; j++) {
            const unsigned word = in[in[j] >> 16];
            if (skips && word % 4 == 0) continue;
            own[word % 8] += ((const short*)in)[j];
            wide += ((const unsigned long long*)in)[j];
            sum += in[2 * j];
            is_odd ^= s[word % size] & 1;
            atomicAdd(out + word % all, j);
        }
    out[all + g] = own[t % 8] + own[n - 9] + (wide >> 17) + is_odd + unsigned(sum / 16);

    unsigned* const product = out + 2 * all + t % 3;
    unsigned expected = 0;
    for (unsigned seen; (seen = atomicCAS(product, expected, (expected + 1) * (in[g] | 1) - 1)) != expected;) expected = seen;
}

// Each thread walks its own row many times: from changing places, past what is kept of it, and while it changes.
__global__ void rows(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    if (g % 11 == 5) return;
    const unsigned short* const narrow = (const unsigned short*)in + 19 * g;
    unsigned sum = 0;
    for (int block = 0; block < n / 5; block++)
        for (int round = 0; round < n; round++)
            for (int j = (round + 2) % 4; j < 17 * round; j++) sum = 3 * sum + narrow[j] + in[g * n + block + j];
    out[g] = sum;

    unsigned* const own = out + all + n * g;
    for (int round = 0; round < n; round++) {
        for (int j = 0; j < n; j++) sum = 3 * sum + own[j];
        own[round] = sum;
    }
}

// Indices that are runs in most gangs, but not at the end of a row, below zero, or where they wrap.
__global__ void guessed(const unsigned* in, unsigned* out, int n) {
    BEGIN;
    const int width = 5 * n + 3, x = int(g) - 2 * n;
    const unsigned high = 0xffffffd8u + g;
    const unsigned* const middle = in + 30000;
    out[g] = middle[x / width * 64 + x % width] + in[high % unsigned(width)] + middle[x / -width + x % 100];
    if (in[blockIdx.x] % 4 != 0) out[all + g] += in[min(max(x, 0), 4 * width)] + in[x < width ? x + width : x - width];
    for (size_t i = g; i < 4 * all; i += all) {
        out[2 * all + g] += 1;
        out[3 * all + g] += in[i % (width + 11) * 2 + i / (width + 11)];
    }
}
