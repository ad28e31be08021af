// Non-maximum suppression, with a block for each image and class.
//
// `boxes` is images by boxes by two opposite corners, and `scores` is images by classes by boxes. `limits` has the
// most overlap that a box survives, and the score that it has to beat. A row of `out` gets the indices of the picked
// boxes, best first, and -1 up to `most`. The rest of the row is room for the candidates.
#include "collectives.cuh"
#include "folds.cuh"

struct Sizes {
    unsigned images, classes, boxes, most;
};

struct Box {
    float low[2], high[2];

    __device__ explicit Box(const float* corners)
        : low{fminf(corners[0], corners[2]), fminf(corners[1], corners[3])},
          high{fmaxf(corners[0], corners[2]), fmaxf(corners[1], corners[3])} {}

    __device__ float area() const { return __fmul_rn(high[0] - low[0], high[1] - low[1]); }

    // Whether the intersection is over `limit` of the union.
    __device__ bool overlaps(const Box& other, float limit) const {
        const auto side = [&](int axis) {
            return fminf(high[axis], other.high[axis]) - fmaxf(low[axis], other.low[axis]);
        };
        const float shared = __fmul_rn(side(0), side(1));
        return side(0) > 0 && side(1) > 0 && __fdiv_rn(shared, area() + other.area() - shared) > limit;
    }
};

__global__ void __launch_bounds__(SUPPRESS_BLOCK) suppress(
    Sizes sizes, int* __restrict__ out, const float* __restrict__ boxes, const float* __restrict__ scores,
    const float* __restrict__ limits) {
    typedef ArgExtreme<float, true> Best;
    const unsigned row = block_index();
    if (row >= sizes.images * sizes.classes) return;
    boxes += row / sizes.classes * sizes.boxes * 4;
    scores += row * sizes.boxes;
    int* const picked = out + row * (sizes.most + sizes.boxes);

    // Each thread keeps its own candidates, in every `SUPPRESS_BLOCK`th place.
    int* const candidates = picked + sizes.most;
    unsigned end = threadIdx.x;
    Best::Value best = Best::identity();
    const auto keep = [&](unsigned box) {
        candidates[end] = box;
        end += SUPPRESS_BLOCK;
        best = Best::combine(best, Best::lift(scores[box], box));
    };
    for (unsigned box = threadIdx.x; box < sizes.boxes; box += SUPPRESS_BLOCK) {
        if (scores[box] > limits[1]) keep(box);
    }

    unsigned count = 0;
    for (; count < sizes.most; ++count) {
        __shared__ unsigned winner;
        const unsigned found = block_total<Best, SUPPRESS_BLOCK>(best).index;
        if (threadIdx.x == 0) winner = found;
        __syncthreads();
        const unsigned chosen = winner;
        __syncthreads();
        if (chosen == NONE) break;
        if (threadIdx.x == 0) picked[count] = chosen;

        const Box chosen_box(boxes + 4 * chosen);
        const unsigned old_end = end;
        end = threadIdx.x;
        best = Best::identity();
        for (unsigned place = threadIdx.x; place < old_end; place += SUPPRESS_BLOCK) {
            const unsigned box = candidates[place];
            if (box != chosen && !chosen_box.overlaps(Box(boxes + 4 * box), limits[0])) keep(box);
        }
    }
    for (unsigned place = count + threadIdx.x; place < sizes.most; place += SUPPRESS_BLOCK) picked[place] = -1;
}
