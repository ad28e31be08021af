// Breadth-first search. One queue holds the vertices in the order they were reached, and a level is a run of it.
#include "map.cuh"

constexpr unsigned SEARCH_LANES = SEGMENT_BLOCK < 32 ? 1 : 8;

// `state` is where the level starts and ends in the queue, the queue's end, and the level's depth.
struct Begin {
    static __device__ void apply(Index, unsigned* depths, unsigned* queue, unsigned* state, unsigned source) {
        depths[source] = 0, queue[0] = source;
        state[0] = 0, state[1] = state[2] = 1, state[3] = 0;
    }
};

struct Advance {
    static __device__ void apply(Index, unsigned* state, unsigned* blocks, unsigned vertices) {
        state[0] = state[1], state[1] = lesser(state[2], vertices), ++state[3];
        const unsigned count = state[1] - state[0];
        *blocks = count == 0 ? 0 : (count - 1) / SEARCH_VERTICES + 1;
    }
};

// A few lanes share each vertex's edges.
__global__ void __launch_bounds__(SEGMENT_BLOCK) expand(
    unsigned* depths, unsigned* queue, unsigned* state, const unsigned* offsets, const unsigned* columns,
    unsigned vertices, unsigned edges) {
    const unsigned level_end = lesser(state[1], vertices);
    const unsigned first = lesser(state[0] + blockIdx.x * SEARCH_VERTICES, level_end);
    const unsigned count = lesser<unsigned>(level_end - first, SEARCH_VERTICES);
    const unsigned depth = state[3] + 1;
    for (unsigned nth = threadIdx.x / SEARCH_LANES; nth < count; nth += SEGMENT_BLOCK / SEARCH_LANES) {
        const unsigned vertex = lesser(queue[first + nth], vertices - 1);
        const unsigned end = lesser(offsets[vertex + 1], edges);
        for (Index edge = Index(lesser(offsets[vertex], end)) + threadIdx.x % SEARCH_LANES; edge < end;
             edge += SEARCH_LANES) {
            const unsigned other = lesser(columns[edge], vertices - 1);
            if (depths[other] != NONE || atomicCAS(&depths[other], NONE, depth) != NONE) continue;
            const unsigned place = atomicAdd(&state[2], 1);
            if (place < vertices) queue[place] = other;
        }
    }
}
