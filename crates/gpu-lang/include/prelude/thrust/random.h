// Thrust's congruential generators, and its uniform distributions.
namespace thrust {
namespace random {

template <class Word, Word Multiplier, Word Increment, Word Modulus> class linear_congruential_engine {
    static_assert(sizeof(Word) == 4, "here a congruential engine has a state of 32 bits");
    Word __state;

    static Word __multiply_add(Word a, Word b, Word c) {
        const unsigned long long whole = (unsigned long long)a * b + c;
        return Modulus ? whole % Modulus : whole;
    }

public:
    using result_type = Word;
    static constexpr Word min = Increment == 0, max = Modulus - 1, default_seed = 1;

    explicit linear_congruential_engine(Word value = default_seed) { seed(value); }
    void seed(Word value = default_seed) { __state = ::max(__multiply_add(value, 1, 0), min); }
    Word operator()() { return __state = __multiply_add(Multiplier, __state, Increment); }
    void discard(unsigned long long count) {
        for (Word multiplier = Multiplier, increment = Increment; count; count /= 2) {
            if (count % 2) __state = __multiply_add(multiplier, __state, increment);
            increment = __multiply_add(multiplier, increment, increment);
            multiplier = __multiply_add(multiplier, multiplier, 0);
        }
    }
};
using minstd_rand0 = linear_congruential_engine<unsigned, 16807, 0, 2147483647>;
using minstd_rand = linear_congruential_engine<unsigned, 48271, 0, 2147483647>;
using default_random_engine = minstd_rand;

template <class Real = double> class uniform_real_distribution {
    Real __low, __high;

public:
    using result_type = Real;
    explicit uniform_real_distribution(Real low = 0, Real high = 1) : __low(low), __high(high) {}
    template <class Engine> Real operator()(Engine& engine) {
        return Real(engine() - Engine::min) / (1 + Real(Engine::max - Engine::min)) * (__high - __low) + __low;
    }
};

template <class Int = int> class uniform_int_distribution {
    Int __low, __high;

public:
    using result_type = Int;
    explicit uniform_int_distribution(Int low = 0, Int high = std::numeric_limits<Int>::max())
        : __low(low), __high(high) {}
    template <class Engine> Int operator()(Engine& engine) {
        return Int(uniform_real_distribution<double>(__low, __high + 1.0)(engine));
    }
};

}  // namespace random
using namespace random;
}  // namespace thrust
