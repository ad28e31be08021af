// A GPU's results for the arithmetic that C++ leaves undefined. shim/guards inserts these where a kernel may need them:
//
//   a / b, a % b    a % guard / b                  `a % guard` marks an integer, and the second operator sees the mark
//   a << b, a >> b  a << guard << b                likewise
//   a /= b          a /= guard = b                 and so for %=, <<= and >>=; this marks the right operand
//   (T)x            (T)(Via<T>)x                   and so for the other forms of cast
//   int i = x       int i = (saturating, x)        wherever the compiler reports such a conversion
//
// None changes the type or the precedence of its expression, and all are constant expressions.
namespace {
namespace __gpu {

// What is guarded needs no sanitizer.
#define __GPU_GUARD \
    __attribute__((always_inline, no_sanitize("float-cast-overflow", "shift", "integer-divide-by-zero"))) constexpr

template <bool> struct Condition {};
template <> struct Condition<true> {
    using type = int;
};
template <bool holds> using If = typename Condition<holds>::type;
template <class T> T&& imagine();

template <class T> struct Plain {
    using type = T;
};
template <class T> struct Plain<T&> : Plain<T> {};
template <class T> struct Plain<const T> : Plain<T> {};
template <class T> struct Plain<volatile T> : Plain<T> {};
template <class T> struct Plain<const volatile T> : Plain<T> {};
template <class T> using plain = typename Plain<T>::type;

template <class T, class... Types> constexpr bool is_one_of = (__is_same(plain<T>, Types) || ...);
template <class T> constexpr bool is_float = is_one_of<T, float, double, long double>;
// `bool` is left out, since a conversion to it is always defined.
template <class T>
constexpr bool is_integer = is_one_of<
    T, char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long, long long,
    unsigned long long, __int128, unsigned __int128, wchar_t, char16_t, char32_t>;
template <class T> constexpr bool promotes_to_integer = is_integer<T> || is_one_of<T, bool> || __is_enum(plain<T>);
template <class T> constexpr bool is_class = __is_class(plain<T>) || __is_union(plain<T>);
// A float, or a class that converts itself to one.
template <class T, class = int> constexpr bool acts_as_float = false;
template <class T> constexpr bool acts_as_float<T, If<is_float<decltype(+imagine<T>())>>> = true;

// As PTX's `cvt.rzi`. nvcc converts to 32 bits for a narrower type, and keeps the low ones.
template <class Int, class Float> __GPU_GUARD Int saturate(Float x) {
    constexpr bool is_signed = Int(-1) < 0;
    if constexpr (sizeof(Int) < 4) {
        return is_signed ? Int(saturate<int>(x)) : Int(saturate<unsigned>(x));
    } else {
        constexpr unsigned __int128 top_bit = (unsigned __int128)1 << (8 * sizeof(Int) - 1);
        constexpr Int least = is_signed ? Int(top_bit) : 0;
        constexpr Int for_nan = sizeof(Int) == 4 && sizeof(Float) == 4 ? 0 : Int(top_bit);
        constexpr Float half_limit = Float(is_signed ? top_bit / 2 : top_bit);
        if (x != x) return for_nan;
        if (x / 2 >= half_limit) return Int(~least);
        return x > Float(least) ? Int(x) : least;
    }
}

// The guarded operators. Any operands but integers get the operator that they would have got.
#define __GPU_DIVISION(name, op, by_minus_one) \
    template <class A, class B> __GPU_GUARD auto name(A a, B b) -> decltype(a op b) { \
        using Result = decltype(a op b); \
        if constexpr (is_integer<Result>) { \
            if (Result(b) == 0) return Result(-1); \
            if (Result(-1) < 0 && Result(b) == Result(-1)) return by_minus_one; \
        } \
        return a op b; \
    }
#define __GPU_SHIFT(name, op, shifted_out) \
    template <class A, class B> __GPU_GUARD auto name(A a, B b) -> decltype(a op b) { \
        using Result = decltype(a op b); \
        if constexpr (is_integer<Result> && !__is_enum(A) && !__is_enum(B)) { \
            return unsigned(b) < 8 * sizeof(Result) ? a op unsigned(b) : shifted_out; \
        } else if constexpr (is_integer<Result>) { \
            return (unsigned long long)b < 8 * sizeof(Result) ? a op b : shifted_out; \
        } else { \
            return a op b; \
        } \
    }
__GPU_DIVISION(quotient, /, Result(0ull - (unsigned __int128)a))
__GPU_DIVISION(remainder, %, Result(0))
__GPU_SHIFT(shift_left, <<, Result(0))
__GPU_SHIFT(shift_right, >>, Result(Result(a) < 0 ? -1 : 0))

template <class T> struct Left {
    T value;
};
template <class T> struct Right {
    T value;
};

// Scalars go by value, since a reference cannot bind to a bit-field or a packed member.
inline constexpr struct Guard {
    template <class B, If<promotes_to_integer<B>> = 0> __GPU_GUARD Right<B> operator=(B b) const { return {b}; }
    template <class B, If<is_float<B>> = 0> __GPU_GUARD B operator=(B b) const { return b; }
    template <class B, If<is_class<B>> = 0> __GPU_GUARD B&& operator=(B&& b) const { return static_cast<B&&>(b); }
} guard;
#define __GPU_MARK_LEFT(op) \
    template <class A, If<promotes_to_integer<A>> = 0> __GPU_GUARD Left<A> operator op(A a, Guard) { return {a}; } \
    template <class A, If<is_float<A>> = 0> __GPU_GUARD A operator op(A a, Guard) { return a; } \
    template <class A, If<is_class<A>> = 0> __GPU_GUARD A&& operator op(A&& a, Guard) { return static_cast<A&&>(a); }
__GPU_MARK_LEFT(%)
__GPU_MARK_LEFT(<<)

#define __GPU_OPERATOR(op, name) \
    template <class A, class B, If<!is_class<B>> = 0> \
    __GPU_GUARD auto operator op(Left<A> a, B b)->decltype(name(a.value, b)) { \
        return name(a.value, b); \
    } \
    template <class A, class B, If<is_class<B>> = 0> \
    __GPU_GUARD auto operator op(Left<A> a, B&& b)->decltype(a.value op static_cast<B&&>(b)) { \
        return a.value op static_cast<B&&>(b); \
    } \
    template <class A, class B> \
    __GPU_GUARD auto operator op## = (A && a, Right<B> b)->decltype(static_cast<A&&>(a) op## = b.value) { \
        if constexpr (is_integer<A>) return a = name(+a, b.value); \
        else return static_cast<A&&>(a) op## = b.value; \
    }
__GPU_OPERATOR(/, quotient)
__GPU_OPERATOR(%, remainder)
__GPU_OPERATOR(<<, shift_left)
__GPU_OPERATOR(>>, shift_right)

// The result of a cast to an integer type.
template <class Int> struct Converted {
    Int value;
    template <class T> static __GPU_GUARD Int convert(T&& x) {
        if constexpr (acts_as_float<T> && !converts_directly<T>(0)) return saturate<Int>(+static_cast<T&&>(x));
        else return (Int) static_cast<T&&>(x);
    }
    // A class may have an `explicit operator Int` beside its conversion to a float.
    template <class T, class = decltype(imagine<T>().operator Int())> static constexpr bool converts_directly(int) {
        return true;
    }
    template <class T> static constexpr bool converts_directly(...) { return false; }

    template <class T, If<!is_class<T>> = 0> __GPU_GUARD explicit Converted(T x) : value(convert(x)) {}
    template <class T, If<is_class<T>> = 0>
    __GPU_GUARD explicit Converted(T&& x) : value(convert(static_cast<T&&>(x))) {}
    __GPU_GUARD operator Int() const { return value; }
};
template <class T, class = int> struct Step {
    using type = T;
};
template <class T> struct Step<T, If<is_integer<T>&& __is_same(const volatile T, const volatile plain<T>)>> {
    using type = Converted<plain<T>>;
};
// What a cast to `T` goes through first: `T` itself, unless that is an integer type.
template <class T> using Via = typename Step<T>::type;

// A float on its way to an implicit conversion. In other instances of a template, that may be to any type.
template <class Float> struct Unconverted {
    Float value;
    template <class To> static void accept(To);
    template <class To, class = decltype(accept<To>(Float()))> __GPU_GUARD operator To() const {
        if constexpr (is_integer<To>) return saturate<To>(value);
        else return value;
    }
};
// Any other operand gets the built-in comma, which leaves it as it is.
inline constexpr struct Saturating {
} saturating;
template <class T, If<is_float<T>> = 0> __GPU_GUARD Unconverted<T> operator,(Saturating, T x) { return {x}; }
template <class T, If<is_class<T> && acts_as_float<T>> = 0> __GPU_GUARD auto operator,(Saturating, T&& x) {
    return saturating, +static_cast<T&&>(x);
}

#define __GPU_FLOAT_ASSIGNMENT(op) \
    template <class A, class Float, If<!is_class<A>> = 0> \
    __GPU_GUARD A& operator op## = (A & a, Unconverted<Float> b) { \
        const plain<A> result = (saturating, a op b.value); \
        return a = result; \
    }
__GPU_FLOAT_ASSIGNMENT(+)
__GPU_FLOAT_ASSIGNMENT(-)
__GPU_FLOAT_ASSIGNMENT(*)
__GPU_FLOAT_ASSIGNMENT(/)

// The compiler's sanitizer tests each operation that has no guard, and calls one of these if it is undefined.
struct SourceLocation {
    const char* file;
    u32 line;
};
[[noreturn]] __attribute__((cold)) inline void fail_at(
    const SourceLocation* place, const char* problem, const char* advice) {
    static thread_local char text[512];
    __builtin_snprintf(
        text, sizeof text, "%s at %s:%u, in a form that the shim route cannot give a GPU's result for; %s", problem,
        place->file, place->line, advice);
    fail(Fault::message, text);
}
#define __GPU_QUOTE(text) #text
#define __GPU_SYMBOL(prefix, name) __GPU_QUOTE(prefix) "__ubsan_handle_" #name "_abort"
#define __GPU_HANDLER(name, ...) \
    __attribute__((used)) static void name(const SourceLocation*) __asm__(__GPU_SYMBOL(__USER_LABEL_PREFIX__, name)); \
    static void name(const SourceLocation* place) { fail_at(place, __VA_ARGS__); }
__GPU_HANDLER(float_cast_overflow, "converted a float that is out of an integer's range", "cast it to the integer type")
__GPU_HANDLER(shift_out_of_bounds, "shifted by the width or more", "copy the operands to integer variables first")
__GPU_HANDLER(divrem_overflow, "divided an integer by zero", "copy the operands to integer variables first")

}  // namespace __gpu
}  // namespace
