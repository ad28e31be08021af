// One direction of a recurrent layer, with a block for each sequence. A step's gates are in ONNX's order.
//
// - `inputs` is steps by batch by gates by hidden: each gate's share from the step's input, with the biases.
// - `weights` is hidden by gates by hidden, and multiplies the hidden state.
// - `extras` is 3 by hidden: an LSTM's peepholes, or first a GRU's bias that is reset along with its product.
// - `initial` is 2 by batch by hidden: the hidden state and the cell.
// - `out` is planes of batch by hidden: one for each step, the last hidden state, the last cell, and room for the
// gates.
#include "routines/activations.cuh"
#include "shape.h"

enum class Cell { Plain, Gru, GruLinearFirst, Lstm, LstmCoupled };
constexpr bool IS_LSTM = CELL == Cell::Lstm || CELL == Cell::LstmCoupled;
constexpr unsigned GATES = CELL == Cell::Plain ? 1 : IS_LSTM ? 4 : 3;

struct Settings {
    unsigned steps, batch, hidden, is_reversed;
    float clip, parameters[3][2];
};

// ONNX's three functions.
template <class F, class G, class H> struct Functions {
    const Settings& settings;

    template <class Function, unsigned INDEX> __device__ float apply(float x) const {
        return Function::apply(x, settings.parameters[INDEX][0], settings.parameters[INDEX][1]);
    }
    __device__ float clipped(float x) const { return op::min(op::max(x, -settings.clip), settings.clip); }
    __device__ float f(float x) const { return apply<F, 0>(clipped(x)); }
    __device__ float g(float x) const { return apply<G, 1>(clipped(x)); }
    __device__ float h(float x) const { return apply<H, 2>(x); }
};

__global__ void __launch_bounds__(RECUR_BLOCK) recur(
    Settings settings, float* out, const float* __restrict__ inputs, const float* __restrict__ weights,
    const float* __restrict__ extras, const float* __restrict__ initial, const int* __restrict__ lengths) {
    const unsigned sequence = block_index(), hidden = settings.hidden, plane = settings.batch * hidden;
    if (sequence >= settings.batch) return;
    const Functions<ACTIVATIONS> functions = {settings};
    const unsigned length = min(unsigned(lengths[sequence]), settings.steps);
    float* const results = out + sequence * hidden;
    float* const state = results + settings.steps * plane;
    float* const cell = state + plane;
    float* const products = out + (settings.steps + 2) * plane + sequence * GATES * hidden;

    const auto for_each = [&](unsigned first, unsigned end, auto visit) {
#pragma unroll 1
        for (unsigned strip = first; strip < end; strip += RECUR_BLOCK) {
            if (strip + threadIdx.x < end) visit(strip + threadIdx.x);
        }
        __syncthreads();
    };
    const auto multiply = [&](const float* vector, unsigned first_gate, unsigned end_gate) {
        for_each(first_gate * hidden, end_gate * hidden, [&](unsigned column) {
            float sum = 0;
#pragma unroll 4
            for (unsigned level = 0; level < hidden; ++level)
                sum += vector[level] * weights[level * GATES * hidden + column];
            products[column] = sum;
        });
    };

    for_each(0, hidden, [&](unsigned unit) {
        state[unit] = initial[sequence * hidden + unit];
        cell[unit] = initial[plane + sequence * hidden + unit];
        for (unsigned step = length; step < settings.steps; ++step) results[step * plane + unit] = 0;
    });
#pragma unroll 1
    for (unsigned done = 0; done < length; ++done) {
        const unsigned step = settings.is_reversed ? length - 1 - done : done;
        const float* const own_inputs = inputs + (step * settings.batch + sequence) * GATES * hidden;
        const auto gate = [&](unsigned index, unsigned unit) {
            return own_inputs[index * hidden + unit] + products[index * hidden + unit];
        };
        multiply(state, 0, CELL == Cell::Gru ? 2 : GATES);
        if constexpr (CELL == Cell::Gru) {
            // It has no cell, so that holds the state once it is reset.
            for_each(0, hidden, [&](unsigned unit) { cell[unit] = functions.f(gate(1, unit)) * state[unit]; });
            multiply(cell, 2, 3);
        }
        for_each(0, hidden, [&](unsigned unit) {
            float next;
            if constexpr (CELL == Cell::Plain) {
                next = functions.f(gate(0, unit));
            } else if constexpr (IS_LSTM) {
                const auto peeking = [&](unsigned index) {
                    return functions.f(gate(index, unit) + extras[index * hidden + unit] * cell[unit]);
                };
                const float input = peeking(0);
                const float forget = CELL == Cell::LstmCoupled ? 1 - input : peeking(2);
                cell[unit] = forget * cell[unit] + input * functions.g(gate(3, unit));
                next = peeking(1) * functions.h(cell[unit]);
            } else {
                const float reset = CELL == Cell::Gru ? 1 : functions.f(gate(1, unit));
                const float recurrent = reset * (products[2 * hidden + unit] + extras[unit]);
                const float update = functions.f(gate(0, unit));
                next = (1 - update) * functions.g(own_inputs[2 * hidden + unit] + recurrent) + update * state[unit];
            }
            state[unit] = next;
            results[step * plane + unit] = next;
        });
    }
}
