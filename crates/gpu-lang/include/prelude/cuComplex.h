#pragma once
typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

#define __GPU_COMPLEX(Z, T, suffix) \
    inline Z make_##Z(T real, T imaginary) { return {real, imaginary}; } \
    inline T cuCreal##suffix(Z z) { return z.x; } \
    inline T cuCimag##suffix(Z z) { return z.y; } \
    inline T cuCabs##suffix(Z z) { return hypot(z.x, z.y); } \
    inline Z cuConj##suffix(Z z) { return {z.x, -z.y}; } \
    inline Z cuCadd##suffix(Z a, Z b) { return {a.x + b.x, a.y + b.y}; } \
    inline Z cuCsub##suffix(Z a, Z b) { return {a.x - b.x, a.y - b.y}; } \
    inline Z cuCmul##suffix(Z a, Z b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
    inline Z cuCfma##suffix(Z a, Z b, Z c) { return cuCadd##suffix(cuCmul##suffix(a, b), c); } \
    inline Z cuCdiv##suffix(Z a, Z b) { \
        const T length = cuCabs##suffix(b); \
        return cuCmul##suffix({a.x / length, a.y / length}, {b.x / length, -b.y / length}); \
    }
__GPU_COMPLEX(cuFloatComplex, float, f)
__GPU_COMPLEX(cuDoubleComplex, double, )
inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuComplex z) { return {z.x, z.y}; }
inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
