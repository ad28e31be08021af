// Integer arithmetic.

// The carry outlives an `asm` statement, and a thread has no variable of its own outside a function.
inline unsigned& __ptx_carry() {
    __shared__ unsigned carries[1024];
    return carries[__gpu_rank()];
}

inline int __ptx_saturate_sum(int a, int b, int sum) {
    return ((sum ^ a) & (sum ^ b)) < 0 ? (a >> 31) ^ 0x7fffffff : sum;
}

template <class T, __ptx_flags Flags> inline T __ptx_sum(T a, T b, unsigned carry) {
    const __ptx_unsigned<T> first = a, partial = first + __ptx_unsigned<T>(b), sum = partial + carry;
    if constexpr (bool(Flags & __PTX_CC)) __ptx_carry() = partial < first || sum < partial;
    if constexpr (bool(Flags & __PTX_SAT)) return __ptx_saturate_sum(a, b, sum);
    return sum;
}
template <class T, __ptx_flags Flags> inline T __ptx_add(T a, T b) { return __ptx_sum<T, Flags>(a, b, 0); }
template <class T, __ptx_flags Flags> inline T __ptx_addc(T a, T b) { return __ptx_sum<T, Flags>(a, b, __ptx_carry()); }
// As on the GPU, a subtraction adds the complement, so its carry is set when it does not borrow.
template <class T, __ptx_flags Flags> inline T __ptx_sub(T a, T b) { return __ptx_sum<T, Flags>(a, ~b, 1); }
template <class T, __ptx_flags Flags> inline T __ptx_subc(T a, T b) { return __ptx_addc<T, Flags>(a, ~b); }

template <class T>
using __ptx_wide = std::conditional_t<
    sizeof(T) == 2, std::conditional_t<std::is_signed_v<T>, int, unsigned>,
    std::conditional_t<std::is_signed_v<T>, __ptx_s64, __ptx_u64>>;
template <class T> inline __ptx_wide<T> __ptx_mul_wide(T a, T b, __ptx_wide<T> c = 0) {
    return __ptx_wide<T>(a) * b + c;
}

template <class T, __ptx_flags Flags> inline T __ptx_mul(T a, T b) {
    if constexpr (!(Flags & __PTX_HI)) return a * b;
    else if constexpr (sizeof(T) == 2) return __ptx_mul_wide(a, b) >> 16;
    else if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? __mulhi(a, b) : __umulhi(a, b);
    else return std::is_signed_v<T> ? __mul64hi(a, b) : __umul64hi(a, b);
}
template <class T, __ptx_flags Flags> inline T __ptx_mad(T a, T b, T c) {
    return __ptx_add<T, Flags>(__ptx_mul<T, Flags>(a, b), c);
}
template <class T, __ptx_flags Flags> inline T __ptx_madc(T a, T b, T c) {
    return __ptx_addc<T, Flags>(__ptx_mul<T, Flags>(a, b), c);
}
template <class T, __ptx_flags Flags> inline T __ptx_mad24(T a, T b, T c = 0) {
    const auto product = __ptx_mul_wide<T>(T(a << 8) >> 8, T(b << 8) >> 8);
    return __ptx_add<T, Flags>(Flags & __PTX_HI ? product >> 16 : product, c);
}

template <class T> inline T __ptx_sad(T a, T b, T c) { return c + (a < b ? b - a : a - b); }
template <class T> inline T __ptx_neg(T a) { return 0 - __ptx_unsigned<T>(a); }
template <class T> inline T __ptx_abs(T a) { return a < 0 ? __ptx_neg(a) : a; }
// The quotient by zero is unspecified, and is here a GPU's. A host would trap on it, and on an overflow.
template <class T> inline T __ptx_div(T a, T b) {
    return b == 0 ? T(-1) : std::is_signed_v<T> && b == T(-1) ? __ptx_neg(a) : T(a / b);
}
template <class T> inline T __ptx_rem(T a, T b) { return b == 0 ? T(-1) : T(a - __ptx_div(a, b) * b); }

template <class T, __ptx_flags Flags> inline T __ptx_rectified(T x) { return Flags & __PTX_RELU && x < 0 ? 0 : x; }
template <class T, __ptx_flags Flags> inline T __ptx_min(T a, T b) { return __ptx_rectified<T, Flags>(min(a, b)); }
template <class T, __ptx_flags Flags> inline T __ptx_max(T a, T b) { return __ptx_rectified<T, Flags>(max(a, b)); }

template <class Half> inline unsigned __ptx_add_pairs(unsigned a, unsigned b) { return __vadd2(a, b); }
template <class Half, __ptx_flags Flags> inline unsigned __ptx_min_pairs(unsigned a, unsigned b) {
    return __gpu_packed<Half, false>(a, b, [](Half x, Half y) { return __ptx_min<Half, Flags>(x, y); });
}
template <class Half, __ptx_flags Flags> inline unsigned __ptx_max_pairs(unsigned a, unsigned b) {
    return __gpu_packed<Half, false>(a, b, [](Half x, Half y) { return __ptx_max<Half, Flags>(x, y); });
}

// A byte or a half of a word of type `Word`, with its sign.
template <class Word, class Part>
using __ptx_part = std::conditional_t<std::is_signed_v<Word>, std::make_signed_t<Part>, Part>;

template <class A, class B> inline unsigned __ptx_dp4a(unsigned a, unsigned b, unsigned c) {
    return __gpu_dot<__ptx_part<A, __ptx_u8>, __ptx_part<B, __ptx_u8>>(a, b, 0, c);
}
template <class A, class B, __ptx_flags Flags> inline unsigned __ptx_dp2a(unsigned a, unsigned b, unsigned c) {
    return __gpu_dot<__ptx_part<A, __ptx_u16>, __ptx_part<B, __ptx_u8>>(a, b, Flags & __PTX_HI ? 2 : 0, c);
}

// The video instructions, on every part of their operands.
template <class D, class A, class B, __ptx_flags Flags, class Op>
inline unsigned __ptx_video(unsigned a, unsigned b, unsigned c, Op op) {
    unsigned result = Flags & __PTX_ADD ? c : 0;
    for (unsigned at = 0; at < 32; at += __ptx_width<D>) {
        const int exact = op(A(a >> at), B(b >> at));
        const int part = Flags & __PTX_SAT ? __gpu_saturate<D>(exact) : exact;
        result += Flags & __PTX_ADD ? unsigned(part) : unsigned(__ptx_unsigned<D>(part)) << at;
    }
    return result;
}
#define __PTX_VIDEO_OF(name, Part, ...) \
    template <class D, class A, class B, __ptx_flags Flags> \
    inline unsigned __ptx_##name(unsigned x, unsigned y, unsigned c) { \
        return __ptx_video<__ptx_part<D, Part>, __ptx_part<A, Part>, __ptx_part<B, Part>, Flags>( \
            x, y, c, [](int a, int b) { return __VA_ARGS__; }); \
    }
#define __PTX_VIDEO(name, ...) \
    __PTX_VIDEO_OF(name##2, __ptx_u16, __VA_ARGS__) \
    __PTX_VIDEO_OF(name##4, __ptx_u8, __VA_ARGS__)
__PTX_VIDEO(vadd, a + b)
__PTX_VIDEO(vsub, a - b)
__PTX_VIDEO(vavrg, (a + b + (a + b >= 0)) >> 1)
__PTX_VIDEO(vabsdiff, abs(a - b))
__PTX_VIDEO(vmin, min(a, b))
__PTX_VIDEO(vmax, max(a, b))
