// cuRAND's host generators, in their default order: `SEQUENCES` subsequences take the results in turn.
#include <curand_kernel.h>

// `Distribution` in random.rs gives the numbers.
enum Distribution { bits, uniform, normal, log_normal };

template <class State, unsigned SEQUENCES>
__global__ void seed_states(State* states, unsigned long long seed, unsigned long long offset) {
    const unsigned sequence = blockIdx.x * blockDim.x + threadIdx.x;
    curand_init(seed, sequence, offset / SEQUENCES + (sequence < offset % SEQUENCES), states + sequence);
}

// A draw of normal numbers gives two results. The generator has made `earlier` draws.
template <class State, unsigned SEQUENCES, class T, int DISTRIBUTION>
__global__ void generate(State* states, T* out, unsigned draws, unsigned earlier, T mean, T deviation) {
    const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
    State& stored = states[(earlier + first) % SEQUENCES];
    State state = stored;
    for (unsigned draw = first; draw < draws; draw += SEQUENCES) {
        if constexpr (DISTRIBUTION == bits) {
            out[draw] = curand(&state);
        } else if constexpr (DISTRIBUTION == uniform) {
            if constexpr (sizeof(T) == 4) out[draw] = curand_uniform(&state);
            else out[draw] = curand_uniform_double(&state);
        } else {
            const auto pair = [&] {
                if constexpr (sizeof(T) == 4) return curand_normal2(&state);
                else return curand_normal2_double(&state);
            }();
            const auto shaped = [&](T x) {
                return DISTRIBUTION == normal ? mean + deviation * x : exp(mean + deviation * x);
            };
            out[2 * size_t(draw)] = shaped(pair.x);
            out[2 * size_t(draw) + 1] = shaped(pair.y);
        }
    }
    stored = state;
}
