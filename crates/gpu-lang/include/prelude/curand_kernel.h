// The XORWOW, Philox and Sobol generators of cuRAND's device API. They give the same integers, and
// their states have the same sizes.
#pragma once

// Normal deviates come in pairs, and the second is kept for the next call. The double is wrapped, so
// that a state can be used on a device that has no doubles.
#define __GPU_SPARE_NORMALS \
    int __has_float, __has_double; \
    float __as_float; \
    struct { \
        double value; \
    } __wide;

// A polynomial over GF(2) of degree below 160. Modulo the characteristic polynomial of XORWOW's five
// words, x to the power n stands for n steps.
struct __gpu_polynomial {
    unsigned word[5];
    bool take_lowest() {
        const bool lowest = word[0] & 1;
        for (int i = 0; i < 5; i++) word[i] = word[i] >> 1 | (i < 4 ? word[(i + 1) % 5] << 31 : 0);
        return lowest;
    }
    void add(const __gpu_polynomial& other, bool is_wanted) {
        for (int i = 0; i < 5; i++) word[i] ^= is_wanted ? other.word[i] : 0;
    }
    void times_x() {
        const bool overflows = word[4] >> 31;
        for (int i = 4; i >= 0; i--) word[i] = word[i] << 1 | (i > 0 ? word[(i + 4) % 5] >> 31 : 0);
        add({{0x00060001, 0x08610030, 0x00062121, 0x0f3c0035, 0x00000f0e}}, overflows);
    }
    // The sum of what `step` makes of this, as many times over as each power in `powers` says.
    template <class Step> __gpu_polynomial summed(__gpu_polynomial powers, Step step) const {
        __gpu_polynomial sum = {}, term = *this;
        for (int power = 0; power < 160; power++) sum.add(term, powers.take_lowest()), step(term);
        return sum;
    }
};

typedef struct curandStateXORWOW {
    unsigned __weyl;
    __gpu_polynomial __words;
    __GPU_SPARE_NORMALS

    static void __step(__gpu_polynomial& state) {
        const unsigned oldest = state.word[0] ^ state.word[0] >> 2, newest = state.word[4];
        for (int i = 0; i < 4; i++) state.word[i] = state.word[i + 1];
        state.word[4] = newest ^ newest << 4 ^ oldest ^ oldest << 1;
    }
    void __leap(__gpu_polynomial leap, unsigned long long times) {
        for (; times; times >>= 1) {
            if (times & 1) __words = __words.summed(leap, __step);
            leap = leap.summed(leap, [](__gpu_polynomial& term) { term.times_x(); });
        }
    }
} curandStateXORWOW_t, curandState, curandState_t;

inline unsigned curand(curandState* state) {
    state->__step(state->__words);
    return state->__words.word[4] + (state->__weyl += 362437);
}
inline void skipahead(unsigned long long count, curandState* state) {
    state->__leap({{2}}, count);
    state->__weyl += 362437 * unsigned(count);
}
// A subsequence is 2^67 numbers long.
inline void skipahead_sequence(unsigned long long count, curandState* state) {
    state->__leap({{0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2}}, count);
}
inline void curand_init(
    unsigned long long seed, unsigned long long subsequence, unsigned long long offset, curandState* state) {
    const unsigned low = (unsigned(seed) ^ 0xaad26b49) * 1099087573u,
                   high = (unsigned(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    curandState fresh = {
        6615241 + low + high, {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}}};
    skipahead_sequence(subsequence, &fresh);
    skipahead(offset, &fresh);
    *state = fresh;
}

typedef struct alignas(16) curandStatePhilox4_32_10 {
    unsigned long long __block, __subsequence;
    uint4 __numbers;
    unsigned __key[2], __used;
    __GPU_SPARE_NORMALS

    void __advance(unsigned long long blocks) {
        __block += blocks;
        __subsequence += __block < blocks;
        uint4 n = {unsigned(__block), unsigned(__block >> 32), unsigned(__subsequence), unsigned(__subsequence >> 32)};
        for (unsigned round = 0; round < 10; round++) {
            const unsigned first_key = __key[0] + round * 0x9e3779b9, second_key = __key[1] + round * 0xbb67ae85;
            n = {
                __umulhi(0xcd9e8d57, n.z) ^ n.y ^ first_key, 0xcd9e8d57 * n.z,
                __umulhi(0xd2511f53, n.x) ^ n.w ^ second_key, 0xd2511f53 * n.x};
        }
        __numbers = n;
    }
} curandStatePhilox4_32_10_t;

inline void skipahead(unsigned long long count, curandStatePhilox4_32_10* state) {
    const unsigned used = state->__used + unsigned(count % 4);
    state->__used = used % 4;
    state->__advance(count / 4 + used / 4);
}
inline void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10* state) {
    state->__subsequence += count;
    state->__advance(0);
}
inline void curand_init(
    unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
    curandStatePhilox4_32_10* state) {
    *state = {0, subsequence, {}, {unsigned(seed), unsigned(seed >> 32)}};
    skipahead(offset, state);
}
inline unsigned __gpu_number_at(uint4 n, unsigned index) {
    return index < 2 ? (index ? n.y : n.x) : index == 2 ? n.z : n.w;
}
inline unsigned curand(curandStatePhilox4_32_10* state) {
    const unsigned number = __gpu_number_at(state->__numbers, state->__used);
    state->__used = (state->__used + 1) % 4;
    if (state->__used == 0) state->__advance(1);
    return number;
}
inline uint4 curand4(curandStatePhilox4_32_10* state) {
    const uint4 before = state->__numbers;
    state->__advance(1);
    const auto at = [&](unsigned index) { return __gpu_number_at(index < 4 ? before : state->__numbers, index % 4); };
    return {at(state->__used), at(state->__used + 1), at(state->__used + 2), at(state->__used + 3)};
}

template <class Word> struct __gpu_sobol {
    Word __index, __point, __scramble, __directions[8 * sizeof(Word)];
};
typedef __gpu_sobol<unsigned> curandStateSobol32, curandStateSobol32_t;
typedef __gpu_sobol<unsigned long long> curandStateSobol64, curandStateSobol64_t;
typedef curandStateSobol32 curandStateScrambledSobol32, curandStateScrambledSobol32_t;
typedef curandStateSobol64 curandStateScrambledSobol64, curandStateScrambledSobol64_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

// A point is the sum of the directions that the Gray code of its index names.
template <class Word> inline void skipahead(unsigned long long count, __gpu_sobol<Word>* state) {
    const Word index = state->__index += count;
    state->__point = state->__scramble;
    for (unsigned bit = 0; bit < 8 * sizeof(Word); bit++)
        state->__point ^= (index ^ index >> 1) >> bit & 1 ? state->__directions[bit] : 0;
}
template <class Word>
inline void curand_init(
    const Word* directions, std::common_type_t<Word> scramble, unsigned long long offset, __gpu_sobol<Word>* state) {
    state->__index = 0;
    state->__scramble = scramble;
    for (unsigned bit = 0; bit < 8 * sizeof(Word); bit++) state->__directions[bit] = directions[bit];
    skipahead(offset, state);
}
template <class Word>
inline void curand_init(const Word* directions, unsigned long long offset, __gpu_sobol<Word>* state) {
    curand_init(directions, 0, offset, state);
}
template <class Word> inline Word curand(__gpu_sobol<Word>* state) {
    const Word point = state->__point, next = ++state->__index;
    state->__point ^= state->__directions[next ? __ffsll(next) - 1 : 8 * sizeof(Word) - 1];
    return point;
}

// Uniform numbers lie above 0 and up to 1.
inline float __gpu_uniform(unsigned bits) { return bits * 0x1p-32f + 0x1p-33f; }
inline float __gpu_uniform(unsigned long long bits) { return __gpu_uniform(unsigned(bits >> 32)); }
inline double __gpu_uniform_double(unsigned bits) { return bits * 0x1p-32 + 0x1p-32; }
inline double __gpu_uniform_double(unsigned long long bits) { return (bits >> 11) * 0x1p-53 + 0x1p-54; }
inline double __gpu_uniform_double(unsigned low, unsigned high) {
    return __gpu_uniform_double((low ^ (unsigned long long)high << 21) << 11);
}
template <class State> inline float curand_uniform(State* state) { return __gpu_uniform(curand(state)); }
template <class State> inline double curand_uniform_double(State* state) { return __gpu_uniform_double(curand(state)); }
inline double curand_uniform_double(curandState* state) {
    const unsigned low = curand(state);
    return __gpu_uniform_double(low, curand(state));
}
inline float4 curand_uniform4(curandStatePhilox4_32_10* state) {
    const uint4 n = curand4(state);
    return {__gpu_uniform(n.x), __gpu_uniform(n.y), __gpu_uniform(n.z), __gpu_uniform(n.w)};
}

inline double2 curand_uniform2_double(curandStatePhilox4_32_10* state) {
    const uint4 n = curand4(state);
    return {__gpu_uniform_double(n.x, n.y), __gpu_uniform_double(n.z, n.w)};
}
inline double4 curand_uniform4_double(curandStatePhilox4_32_10* state) {
    const double2 first = curand_uniform2_double(state), second = curand_uniform2_double(state);
    return {first.x, first.y, second.x, second.y};
}

// Box and Muller's transform.
inline float2 __gpu_normals(uint2 n) {
    const float radius = sqrtf(-2 * logf(__gpu_uniform(n.x))), half_turns = 2 * __gpu_uniform(n.y);
    return {radius * sinpif(half_turns), radius * cospif(half_turns)};
}
inline double2 __gpu_normals(uint4 n) {
    const double radius = sqrt(-2 * log(__gpu_uniform_double(n.x, n.y))),
                 half_turns = 2 * __gpu_uniform_double(n.z, n.w);
    return {radius * sinpi(half_turns), radius * cospi(half_turns)};
}
inline float2 curand_normal2(curandState* state) { return __gpu_normals(uint2{curand(state), curand(state)}); }
inline float2 curand_normal2(curandStatePhilox4_32_10* state) {
    return __gpu_normals(uint2{curand(state), curand(state)});
}
inline double2 curand_normal2_double(curandState* state) {
    return __gpu_normals(uint4{curand(state), curand(state), curand(state), curand(state)});
}
inline double2 curand_normal2_double(curandStatePhilox4_32_10* state) { return __gpu_normals(curand4(state)); }
inline float4 curand_normal4(curandStatePhilox4_32_10* state) {
    const uint4 n = curand4(state);
    const float2 first = __gpu_normals(uint2{n.x, n.y}), second = __gpu_normals(uint2{n.z, n.w});
    return {first.x, first.y, second.x, second.y};
}
template <class T, class Draw> inline T __gpu_one_of_pair(int& has_spare, T& spare, Draw draw) {
    if (!(has_spare ^= 1)) return spare;
    const auto pair = draw();
    spare = pair.y;
    return pair.x;
}
template <class State> inline float curand_normal(State* state) {
    return __gpu_one_of_pair(state->__has_float, state->__as_float, [=] { return curand_normal2(state); });
}
template <class State> inline double curand_normal_double(State* state) {
    return __gpu_one_of_pair(state->__has_double, state->__wide.value, [=] { return curand_normal2_double(state); });
}
inline double4 curand_normal4_double(curandStatePhilox4_32_10* state) {
    const double2 first = curand_normal2_double(state), second = curand_normal2_double(state);
    return {first.x, first.y, second.x, second.y};
}

// A quasirandom point goes through the inverse of the distribution, which keeps the points evenly spread.
template <class Real> inline Real __gpu_quasi_normal(unsigned bits) {
    const bool is_upper = bits > 0x80000000;
    const Real tail = normcdfinv(Real(is_upper ? ~bits : bits) * Real(0x1p-32f) + Real(0x1p-33f));
    return is_upper ? -tail : tail;
}
template <class Word> inline float curand_normal(__gpu_sobol<Word>* state) {
    return __gpu_quasi_normal<float>(curand(state) >> (8 * sizeof(Word) - 32));
}
template <class Word> inline double curand_normal_double(__gpu_sobol<Word>* state) {
    if constexpr (sizeof(Word) == 4) return __gpu_quasi_normal<double>(curand(state));
    else return normcdfinv(curand_uniform_double(state));
}

template <class State> inline float curand_log_normal(State* state, float mean, float deviation) {
    return expf(mean + deviation * curand_normal(state));
}
template <class State> inline double curand_log_normal_double(State* state, double mean, double deviation) {
    return exp(mean + deviation * curand_normal_double(state));
}
template <class State> inline float2 curand_log_normal2(State* state, float mean, float deviation) {
    const float2 n = curand_normal2(state);
    return {expf(mean + deviation * n.x), expf(mean + deviation * n.y)};
}
template <class State> inline double2 curand_log_normal2_double(State* state, double mean, double deviation) {
    const double2 n = curand_normal2_double(state);
    return {exp(mean + deviation * n.x), exp(mean + deviation * n.y)};
}
inline float4 curand_log_normal4(curandStatePhilox4_32_10* state, float mean, float deviation) {
    const float4 n = curand_normal4(state);
    const auto spread = [=](float x) { return expf(mean + deviation * x); };
    return {spread(n.x), spread(n.y), spread(n.z), spread(n.w)};
}
