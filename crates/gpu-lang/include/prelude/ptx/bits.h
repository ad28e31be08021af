// Logic, shifts, bit fields and moves.

template <class T> inline T __ptx_and(T a, T b) { return a & b; }
template <class T> inline T __ptx_or(T a, T b) { return a | b; }
template <class T> inline T __ptx_xor(T a, T b) { return a ^ b; }
template <class T> inline T __ptx_not(T a) { return a ^ T(-1); }
template <class T> inline T __ptx_cnot(T a) { return a == 0; }

// The function of two bits whose results are the low four bits of `table`. For a constant table it is one operation.
inline unsigned __ptx_lop2(unsigned b, unsigned c, unsigned table) {
    const unsigned entry = table & 1 ? ~table : table, flip = 0u - (table & 1);
    const unsigned of_b = entry & 4 ? b : 0, of_c = entry & 2 ? c : 0;
    const bool has_product = (entry >> 1 ^ entry >> 2 ^ entry >> 3) & 1;
    return of_b ^ of_c ^ (has_product ? b & c : 0) ^ flip;
}
inline unsigned __ptx_lop3(unsigned a, unsigned b, unsigned c, unsigned table) {
    return __ptx_lop2(b, c, table) ^ (a & __ptx_lop2(b, c, table ^ table >> 4));
}

template <class T> inline T __ptx_shl(T a, unsigned by) { return by < __ptx_width<T> ? T(a << by) : T(0); }
template <class T> inline T __ptx_shr(T a, unsigned by) { return by < __ptx_width<T> ? T(a >> by) : T(a < 0 ? -1 : 0); }
template <__ptx_flags Flags> inline unsigned __ptx_shf_l(unsigned low, unsigned high, unsigned by) {
    return Flags & __PTX_CLAMP ? __funnelshift_lc(low, high, by) : __funnelshift_l(low, high, by);
}
template <__ptx_flags Flags> inline unsigned __ptx_shf_r(unsigned low, unsigned high, unsigned by) {
    return Flags & __PTX_CLAMP ? __funnelshift_rc(low, high, by) : __funnelshift_r(low, high, by);
}

template <class T> inline unsigned __ptx_popc(T a) { return sizeof(T) == 4 ? __popc(a) : __popcll(a); }
template <class T> inline unsigned __ptx_clz(T a) { return __gpu_leading_zeros(a); }
template <class T> inline T __ptx_brev(T a) { return sizeof(T) == 4 ? __brev(a) : __brevll(a); }
inline unsigned __ptx_fns(unsigned mask, unsigned base, int offset) { return __fns(mask, base, offset); }
template <class T, __ptx_flags Flags> inline unsigned __ptx_bfind(T a) {
    const unsigned zeros = __gpu_leading_zeros(__ptx_unsigned<T>(a < 0 ? ~a : a));
    return zeros == __ptx_width<T> ? ~0u : Flags & __PTX_SHIFTAMT ? zeros : __ptx_width<T> - 1 - zeros;
}

template <class T> inline T __ptx_low_bits(unsigned count) { return ~__ptx_shl<T>(~T(0), count); }
// Of the position and the length of a field in a word, only a byte counts.
template <class T> inline unsigned __ptx_field_bound(unsigned bound) {
    return sizeof(T) == 4 ? bound & 0xff : min(bound, 64u);
}
template <class T> inline T __ptx_bfe(T a, unsigned position, unsigned length) {
    const unsigned spare = __ptx_width<T> - min(__ptx_field_bound<T>(length), __ptx_width<T>);
    return __ptx_shr<T>(__ptx_shl<T>(__ptx_shr<T>(a, __ptx_field_bound<T>(position)), spare), spare);
}
template <class T> inline T __ptx_bfi(T field, T into, unsigned position, unsigned length) {
    const unsigned start = __ptx_field_bound<T>(position);
    const T mask = __ptx_shl<T>(__ptx_low_bits<T>(__ptx_field_bound<T>(length)), start);
    return (into & ~mask) | (__ptx_shl<T>(field, start) & mask);
}
template <__ptx_flags Flags> inline unsigned __ptx_count(unsigned count) {
    return Flags & __PTX_CLAMP ? min(count, 32u) : count % 32;
}
template <__ptx_flags Flags> inline unsigned __ptx_bmsk(unsigned position, unsigned length) {
    return __ptx_shl(__ptx_low_bits<unsigned>(__ptx_count<Flags>(length)), __ptx_count<Flags>(position));
}
template <class T, __ptx_flags Flags> inline T __ptx_szext(T a, unsigned length) {
    return __ptx_bfe<T>(a, 0, __ptx_count<Flags>(length));
}

// A selector's top bit asks for the byte's sign in all its bits.
inline unsigned __ptx_prmt(unsigned low, unsigned high, unsigned selectors) {
    const unsigned bytes = __byte_perm(low, high, selectors), signs = (bytes >> 7 & 0x01010101) * 0xff;
    const unsigned asked =
        (selectors >> 3 & 1) | (selectors & 0x80) << 1 | (selectors & 0x800) << 5 | (selectors & 0x8000) << 9;
    return bytes ^ ((bytes ^ signs) & asked * 0xff);
}
// Each mode has four sets of selectors, of which the last operand picks one.
#define __PTX_PERMUTE(mode, selectors) \
    inline unsigned __ptx_prmt_##mode(unsigned low, unsigned high, unsigned choice) { \
        return __byte_perm(low, high, unsigned(selectors >> choice % 4 * 16)); \
    }
__PTX_PERMUTE(f4e, 0x6543'5432'4321'3210ull)
__PTX_PERMUTE(b4e, 0x0123'7012'6701'5670ull)
__PTX_PERMUTE(rc8, 0x3333'2222'1111'0000ull)
__PTX_PERMUTE(ecl, 0x3333'3222'3211'3210ull)
__PTX_PERMUTE(ecr, 0x3210'2210'1110'0000ull)
__PTX_PERMUTE(rc16, 0x3232'1010'3232'1010ull)

template <class T> inline T __ptx_mov(T a) { return a; }
template <class T, class Part, int Count> inline T __ptx_join(__ptx_vector<Part, Count> parts) {
    T whole = 0;
    for (int i = 0; i < Count; i++) whole |= T(parts.at[i]) << __ptx_width<Part> * i;
    return whole;
}
template <class T, int Count> inline auto __ptx_split(T whole) {
    using Part = __ptx_unsigned<char[sizeof(T) / Count]>;
    __ptx_vector<Part, Count> parts;
    for (int i = 0; i < Count; i++) parts.at[i] = Part(whole >> __ptx_width<Part> * i);
    return parts;
}
