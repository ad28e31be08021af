// The fast intrinsics on a GPU, which are its own approximations.

// WGSL promises nothing of a sine more than half a turn from zero.
inline float __gpu_within_half_turn(float x) { return x - __ir_rint(x * 0.159154943f) * 6.28318531f; }
inline float __sinf(float x) { return __ir_native_sin(__gpu_within_half_turn(x)); }
inline float __cosf(float x) { return __ir_native_cos(__gpu_within_half_turn(x)); }
inline float __tanf(float x) { return __sinf(x) / __cosf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
inline float __expf(float x) { return __ir_native_exp2(x * 1.44269504f); }
inline float __exp10f(float x) { return __ir_native_exp2(x * 3.32192809f); }
inline float __log2f(float x) { return __ir_native_log2(x); }
inline float __logf(float x) { return __ir_native_log2(x) * 0.693147181f; }
inline float __log10f(float x) { return __ir_native_log2(x) * 0.301029996f; }
inline float __powf(float x, float y) { return __ir_native_exp2(y * __ir_native_log2(x)); }
