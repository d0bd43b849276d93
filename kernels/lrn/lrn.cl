// y = x * s^-exponent with s = k + strength / area * sum(x^2), and its gradient.

#include "elementwise/stencil.cl"

// NVIDIA states the error of its native functions, and it is 2 ulp. Elsewhere it could be anything.
#if IS_NVIDIA
#define QUICK(function) native_##function
#else
#define QUICK(function) function
#define divide(a, b) ((a) / (b))
#endif

INLINE Values damping(const Call* call, Values s) { return QUICK(exp2)(-call->exponent * QUICK(log2)(s)); }

#ifdef HAS_dx

INLINE float term(const Call* call, Offsets at) {
    return QUICK(divide)(read_dy(call, at) * read_y(call, at), read_s(call, at));
}

INLINE void apply(const Call* call, Place at, Values sums) {
    Values direct = get_dy(call, at) * damping(call, get_s(call, at));
    float weight = 2 * call->exponent * call->strength / call->area;
    blend_dx(call, at, direct - weight * get_x(call, at) * sums, call->alpha, call->beta);
}

#else

INLINE float term(const Call* call, Offsets at) { return read_x(call, at) * read_x(call, at); }

INLINE void apply(const Call* call, Place at, Values sums) {
    Values x = get_x(call, at), s = call->k + call->strength / call->area * sums;
#ifdef HAS_s
    put_s(call, at, s);
#endif
    blend_y(call, at, x * damping(call, s), call->alpha, call->beta);
}

#endif
