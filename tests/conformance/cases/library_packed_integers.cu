#define BOTH_WIDTHS(name) *out++ = __v##name##2(a, b), *out++ = __v##name##4(a, b);
#define BOTH_SIGNS(name) BOTH_WIDTHS(name##s) BOTH_WIDTHS(name##u)

__global__ void packed(const unsigned* v, unsigned* out) {
    const unsigned t = threadIdx.x, a = v[t], b = v[(5 * t + 1) % blockDim.x];
    out += 104 * t;
    BOTH_WIDTHS(add) BOTH_WIDTHS(sub) BOTH_WIDTHS(addss) BOTH_WIDTHS(subss) BOTH_WIDTHS(addus) BOTH_WIDTHS(subus)
    BOTH_WIDTHS(haddu) BOTH_WIDTHS(cmpeq) BOTH_WIDTHS(cmpne) BOTH_WIDTHS(seteq) BOTH_WIDTHS(setne)
    BOTH_SIGNS(avg) BOTH_SIGNS(min) BOTH_SIGNS(max) BOTH_SIGNS(absdiff) BOTH_SIGNS(sad)
    BOTH_SIGNS(cmplt) BOTH_SIGNS(cmple) BOTH_SIGNS(cmpgt) BOTH_SIGNS(cmpge)
    BOTH_SIGNS(setlt) BOTH_SIGNS(setle) BOTH_SIGNS(setgt) BOTH_SIGNS(setge)
    *out++ = __vneg2(a), *out++ = __vneg4(a), *out++ = __vnegss2(a), *out++ = __vnegss4(a), *out++ = __vabs2(a), *out++ = __vabs4(a);
    *out++ = __dp2a_lo(int(a), int(b), 9), *out++ = __dp2a_hi(int(a), int(b), 9), *out++ = __dp2a_lo(a, b, 9u), *out++ = __dp2a_hi(a, b, 9u);
    *out++ = __mul24(a, b), *out++ = __rhadd(a, b), *out++ = __uhadd(a, b), *out++ = __urhadd(a, b), *out++ = __sad(a, b, 3);
    *out++ = __fns(a, t % 32, 2), *out++ = __fns(a, t % 32, -3), *out++ = __fns(a, t % 32, 0);
    *out++ = __funnelshift_lc(a, b, t), *out++ = __byte_perm(a, b, b), *out++ = min(int(a), b), *out++ = max(a, int(b));
    const unsigned long long wide = (unsigned long long)a << 32 | b;
    *out++ = __brevll(wide) >> 7, *out++ = __clzll(wide >> t), *out++ = __ffsll(wide << t), *out++ = __mul64hi(wide, ~wide * 3) >> 9;
    *out++ = abs(int(a)), *out++ = llabs((long long)wide) >> 20, *out++ = ullmin(wide, a), *out++ = llmax(wide, b) >> 16;
}
