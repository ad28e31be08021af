// Kernels for the checker. Each runs as 2 blocks of 64 threads, with 64 bytes of dynamic shared memory, on two
// views of 128 ints and n = 128. A line with a bug says what has to be found there, and nothing else may be.
#include <assert.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>
#define KERNEL(name) __global__ void name(int* x, int* y, int n)
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)
const unsigned ALL = 0xffffffff;

KERNEL(off_by_one) {
    if (I < n) y[I] = x[I + 1];  // finds OutOfBounds: thread (63,0,0) of block (1,0,0) reads 4 bytes at x[128] in global memory, outside its 128 elements
}
KERNEL(before_the_view) {
    y[int(I) - 1] = 1;  // finds OutOfBounds: writes 4 bytes at y[-1]
}
KERNEL(far_away) {
    if (I == 0) y[1ll << 40] = 1;  // finds OutOfBounds: y[1099511627776]
}
KERNEL(index_overflows) {
    if (I == 0) y[0] = x[n * 0x1000000];  // finds OutOfBounds: x[-2147483648]
}
KERNEL(atomic_past_the_end) {
    atomicAdd(&y[2 * I], 1);  // finds OutOfBounds: atomically writes 4 bytes at y[128]
}
KERNEL(vector_past_the_end) {
    if (I == 0) y[0] = ((int4*)x)[32].x;  // finds OutOfBounds: x[128]
}
KERNEL(shared_overrun) {
    __shared__ int tile[63], next[64];
    next[T] = 0;
    tile[T] = 1;  // finds OutOfBounds: tile[63] in shared memory
}
KERNEL(dynamic_shared_overrun) {
    extern __shared__ int dynamic[];
    dynamic[T] = 1;  // finds OutOfBounds: dynamic[16] in shared memory, outside its 16 elements
}
KERNEL(local_overrun) {
    int window[4] = {}, after = 0;
    for (int k = 0; k <= 4; ++k) window[k] = k;  // finds OutOfBounds: window[4] in local memory
    y[I] = window[1] + after;
}
__device__ int second(const int* p) {
    return p[1];  // bug
}
KERNEL(overrun_in_a_callee) {
    int one = 1;
    y[I] = second(&one);  // finds OutOfBounds on the last bug line: one[1]
}
__constant__ int taps[3] = {1, 2, 1};
KERNEL(constant_overrun) {
    y[I] = taps[T % 4];  // finds OutOfBounds: taps[3]
}
KERNEL(constant_written) {
    if (I == 0) *(int*)&taps[0] = 5;  // finds ReadOnly: taps[0]
}
KERNEL(overrun_by_a_stored_pointer) {
    __shared__ int* rows[2];
    if (T < 2) rows[T] = T ? y : x;
    __syncthreads();
    if (I == 0) rows[1][n] = 1;  // finds OutOfBounds: y[128]
}
KERNEL(null_read) {
    const int* p = n > 200 ? x : nullptr;
    y[I] = p[T];  // finds Null
}
KERNEL(misaligned_word) {
    y[I] = *(int*)((char*)x + 2);  // finds Misaligned: x[0] + 2 bytes
}
KERNEL(misaligned_vector) {
    y[I] = (*(int4*)(x + 1)).x;  // finds Misaligned: not a multiple of 16
}
KERNEL(unset_shared) {
    __shared__ int half[64];
    if (T < 32) half[T] = 1;
    __syncthreads();
    y[I] = half[T];  // finds Uninitialised: thread (32,0,0) of block (0,0,0) reads half[32] in shared memory
}
KERNEL(unset_in_the_second_block) {
    __shared__ int total;
    if (I == 0) total = 1;
    __syncthreads();
    y[I] = total;  // finds Uninitialised: block (1,0,0)
}
KERNEL(unset_sum) {
    int sum;
    for (int k = 0; k < 3; ++k) sum += x[k];  // finds Uninitialised: sum[0] in local memory
    y[I] = sum;
}
KERNEL(unset_in_a_later_round) {
    for (int k = 0; k < 2; ++k) {
        int value;
        if (k == 0) value = 1;
        y[I] += value;  // finds Uninitialised: value[0]
    }
}
KERNEL(unset_condition) {
    bool flags[2];
    flags[0] = true;
    if (flags[T % 2]) y[I] = 1;  // finds Uninitialised: decides a branch
}
KERNEL(uncleared_bins) {
    __shared__ int bins[64];
    atomicAdd(&bins[T], 1);  // finds Uninitialised: bins[0]
    __syncthreads();
    y[I] = bins[T];
}
KERNEL(missing_barrier) {
    __shared__ int s[64];
    s[T] = 0;
    __syncthreads();
    s[T] = x[I];  // finds Race: s[32] in shared memory
    if (T == 0) y[I] = s[32];
}
KERNEL(missing_second_barrier) {
    __shared__ int s[64];
    for (int round = 0; round < 2; ++round) {
        s[T] = round;  // bug
        __syncthreads();
        y[I] += s[63 - T];  // finds Race with the last bug line
    }
}
KERNEL(lanes_without_syncwarp) {
    __shared__ int s[64];
    s[T] = T;
    __syncthreads();
    s[T] += s[T ^ 1];  // finds Race
}
KERNEL(volatile_across_warps) {
    __shared__ volatile int s[64];
    s[T] = T;
    __syncthreads();
    s[T] = s[T ^ 32];  // finds Race
}
KERNEL(plain_counter) {
    y[0] += x[I];  // finds Race: y[0] in global memory
}
KERNEL(blocks_share_outputs) {
    y[T] = x[I];  // finds Race: thread (0,0,0) of block (1,0,0) writes y[0]
}
KERNEL(barrier_does_not_span_blocks) {
    x[I] = n;  // bug
    __syncthreads();
    y[I] = x[(I + 64) % n];  // finds Race with the last bug line
}
KERNEL(atomic_beside_plain) {
    if (I == 0) y[0] = 0;
    atomicAdd(y, 1);  // finds Race: atomically writes y[0]
}
KERNEL(overlapping_bytes) {
    if (I == 0) y[0] = n;
    if (I == 1) ((char*)y)[3] = n;  // finds Race: y[0] + 3 bytes
}
KERNEL(missing_fence) {
    if (T != 0) return;
    x[blockIdx.x] = n;
    if (atomicAdd(y, 1) == 1) y[1] = x[0] + x[1];  // finds Race: x[0]
}
KERNEL(barrier_in_a_branch) {
    if (T < 32) __syncthreads();  // finds Barrier: only 32 of 64 threads
    y[I] = 1;
}
KERNEL(barriers_in_two_arms) {
    if (T % 2)
        __syncthreads();  // finds Barrier
    else
        __syncthreads();
}
KERNEL(barrier_in_an_uneven_loop) {
    for (int k = T; k < 100; k += 64) __syncthreads();  // finds Barrier: only 36 of 64 threads
    y[I] = 1;
}
KERNEL(barrier_in_a_branch_of_a_loop) {
    for (int round = 0; round < 3; ++round) {
        if (T < 16) __syncthreads();  // finds Barrier
        y[I] = round;
    }
}
KERNEL(mask_without_itself) {
    y[I] = __ballot_sync(0xffff, 1);  // finds Mask: is lane 16
}
KERNEL(mask_names_absent_lanes) {
    int v = T;
    if (T % 32 < 16) v = __shfl_sync(ALL, v, 0);  // finds Mask: the lanes that come are 0x0000ffff
    y[I] = v;
}
KERNEL(mask_names_lanes_at_a_barrier) {
    if (T % 2) __syncwarp();  // finds Mask
    __syncthreads();
}
KERNEL(shuffle_from_outside_the_mask) {
    if (T < 16) y[I] = __shfl_down_sync(0xffff, T, 1);  // finds Mask: lane 16
}
KERNEL(divides_by_zero) {
    y[I] = n / x[I];  // finds DivisionByZero
}
KERNEL(remainder_by_zero) {
    y[I] = 5ull % T;  // finds DivisionByZero: thread (0,0,0)
}
KERNEL(endless_loop) {
    for (unsigned k = n; k >= 0; --k) y[I] = k;  // finds StepLimit
}
KERNEL(endless_wait) {
    while (atomicAdd(x, 0) == 0) {}  // finds StepLimit
}
KERNEL(failed_assertion) {
    assert(I < 100);  // finds Assertion: I < 100
}

// These look like bugs, and are none.
KERNEL(returns_before_a_barrier) {
    if (T >= 40) {
        y[I] = 0;
        return;
    }
    __syncthreads();
    y[I] = 1;
}
KERNEL(copies_what_is_unset) {
    __shared__ int s[64];
    if (T < 32) s[T] = 1;
    __syncthreads();
    int2 partly, copy;
    partly.x = s[T];
    copy = partly;
    if (T < 32) y[I] = copy.x;
}
KERNEL(neighbouring_bytes) { ((char*)y)[I] = T; }
KERNEL(one_flag_for_all) { if (x[I] == 0) y[0] = 1; }
KERNEL(last_block_sums) {
    __shared__ bool is_last;
    x[I] = T;
    __threadfence();
    __syncthreads();
    if (T == 0) is_last = atomicAdd(y, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last) y[1 + T] = x[T] + x[T + 64];
}
KERNEL(locked_counter) {
    while (atomicCAS(x, 0, 1) != 0) {}
    y[0] += 1;
    __threadfence();
    atomicExch(x, 0);
}
KERNEL(halves_of_a_warp) {
    __shared__ int s[64];
    s[T] = T;
    __syncwarp(T % 32 < 16 ? 0xffff : 0xffff0000);
    y[I] = s[T ^ 15];
}

__device__ void raise_to(int* address, int value) {
    int seen = *address;
    while (seen < value) {
        const int found = atomicCAS(address, seen, value);
        if (found == seen) break;
        seen = found;
    }
}
KERNEL(a_first_guess) {
    raise_to(y + 1, I);
    if (x[2] < I) atomicMax(x + 2, I);
}
KERNEL(a_read_beside_a_sum) {
    y[I] = *x;  // bug
    atomicAdd(x, 1);  // finds Race with
}
KERNEL(the_last_block_resets_its_counter) {
    __shared__ bool is_last;
    if (T == 0) is_last = atomicInc((unsigned*)x, 9) == gridDim.x - 1;
    __syncthreads();
    if (is_last && T == 5) *x = 0;
}
KERNEL(a_reset_that_saw_no_count) {
    atomicAdd(x, 1);  // bug
    if (I == 127) *x = 0;  // finds Race with
}
KERNEL(block_atomics_within_blocks) { atomicAdd_block(y + blockIdx.x, 1); }
KERNEL(block_atomics_across_blocks) {
    atomicExch_block(y, T);  // finds Race: atomically only for its own block
}

KERNEL(copies_in_two_stages) {
    __shared__ int s[2][64];
    for (int stage = 0; stage < 2; stage++) __pipeline_memcpy_async(&s[stage][T], x + T, 4), __pipeline_commit();
    __pipeline_wait_prior(1);
    y[I] = s[0][T];
    __pipeline_wait_prior(0);
    __syncthreads();
    y[I] += s[1][63 - T];
}
KERNEL(a_stage_that_is_not_awaited) {
    __shared__ int s[2][64];
    for (int stage = 0; stage < 2; stage++) __pipeline_memcpy_async(&s[stage][T], x + T, 4), __pipeline_commit();
    __pipeline_wait_prior(1);
    y[I] = s[1][T];  // finds Uninitialised
}
KERNEL(a_barrier_is_no_wait) {
    __shared__ int s[64];
    cooperative_groups::memcpy_async(cooperative_groups::this_thread_block(), s, x, sizeof s);
    __syncthreads();
    y[I] = s[T];  // finds Uninitialised
}

__device__ void lend(int** to) {
    int own = 3;
    *to = &own;
}
KERNEL(a_pointer_that_outlives_its_local) {
    int* lent;
    lend(&lent);
    *lent = 4;  // finds Dangling: whose function has returned
}
KERNEL(a_long_printed_as_an_int) {
    if (I == 0) printf("%*d\n", 3, 1ll << n % 64);  // finds Format: a 64-bit integer as value 2
}
KERNEL(a_value_that_is_left_out) {
    if (I == 0) printf("%d%% of %d\n", n);  // finds Format: 1 of the 2 values
}
KERNEL(two_large_tiles) {
    __shared__ int first[8192], second[4097];
    first[T] = 1;
    second[T] = 2;  // finds SharedLimit: 49156 bytes
}
