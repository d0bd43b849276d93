// Quicker forms of some functions, for floats and vectors of them.
//
// Those built on NVIDIA's approximate instructions err by a few ulp of f32, and by more for large exponents. They flush
// subnormals, which saves three instructions each. Elsewhere native functions state no error, so none is used.
//
// With ROUNDS_TO_16_BITS, FITTING(name) is the quick form. Its error is lost in such a result, which has half the bytes
// to hide the precise form behind.

#include "common/base.cl"

#if NVIDIA_ARCH

#define OVERLOADED INLINE __attribute__((overloadable))
#define UNARY(name, T) OVERLOADED T name(T x) { return (T)(name(x.lo), name(x.hi)); }
#define WITH_FLOAT(name, T) OVERLOADED T name(T x, float y) { return (T)(name(x.lo, y), name(x.hi, y)); }
#define FOR_VECTORS(DEFINE, name) DEFINE(name, float2) DEFINE(name, float4) DEFINE(name, float8) DEFINE(name, float16)

#define DEFINE_APPROXIMATION(name, instruction)                       \
    OVERLOADED float name(float x) {                                  \
        __asm__(instruction ".approx.ftz.f32 %0, %0;" : "+f"(x));     \
        return x;                                                     \
    }                                                                 \
    FOR_VECTORS(UNARY, name)
DEFINE_APPROXIMATION(quick_exp2, "ex2")
DEFINE_APPROXIMATION(quick_log2, "lg2")
DEFINE_APPROXIMATION(quick_recip, "rcp")

#define quick_exp(x) quick_exp2((x) * M_LOG2E_F)
#define quick_divide native_divide

// This one does not flush, because a subnormal base or power may still lead to a large result.
#define quick_powr(x, y) native_exp2((y) * native_log2(x))

// For x up to 0. Taylor's series serves where the subtraction would cancel.
OVERLOADED float quick_expm1(float x) {
    const float series = x * (1 + x * (1 / 2.0f + x * (1 / 6.0f + x * (1 / 24.0f + x * (1 / 120.0f))))), far = quick_exp(x) - 1;
    return x > -0.1875f ? series : far;
}
FOR_VECTORS(UNARY, quick_expm1)

// For x from -0.5 to 1, as the series of 2 atanh(x / (2 + x)).
OVERLOADED float quick_log1p(float x) {
    const float z = x * quick_recip(2 + x);
    float series = 2 / 11.0f;
    UNROLL for (int power = 9; power > 0; power -= 2) series = series * (z * z) + 2.0f / power;
    return z * series;
}
FOR_VECTORS(UNARY, quick_log1p)

// `powr` for a base that is not subnormal, in half its instructions. Its error does not grow with the base's exponent,
// because y times that is never rounded.
OVERLOADED float normal_powr(float x, float y) {
    const int exponent = as_int(x) - as_int(M_SQRT1_2_F) >> 23;
    const float fraction = quick_log1p(as_float(as_int(x) - (exponent << 23)) - 1) * M_LOG2E_F;
    const float rough = y * quick_log2(x), whole = rint(rough / 2), scale = quick_exp2(whole);
    const float rest = fma(y, fraction, fma(y, (float)exponent, -2 * whole));
    return fabs(rough) < 200 ? quick_exp2(rest) * scale * scale : quick_exp2(rough);
}
FOR_VECTORS(WITH_FLOAT, normal_powr)
#define quick_normal_powr(x, y) quick_exp2((y) * quick_log2(x))

#else

#define quick_exp exp
#define quick_recip recip
#define quick_divide(x, y) ((x) / (y))
#define quick_powr(x, y) exp((y) * log(x))
#define quick_normal_powr quick_powr
#define normal_powr(x, y) powr(x, (__typeof__(x))(y))

#endif

#define recip(x) (1.0f / (x))

#if NVIDIA_ARCH && ROUNDS_TO_16_BITS
#define FITTING(name) quick_##name
#else
#define FITTING(name) name
#endif
