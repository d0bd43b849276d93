// y = x * s^-exponent with s = k + strength / area * sum(x^2), and its gradient.

#include "common/quick_math.cl"
#include "elementwise/operands.cl"

#ifdef HAS_dx

typedef struct {
    Stored_dy dy;
    Stored_y y;
    Stored_s s;
} Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return (Inputs){fetch_dy(call, at), fetch_y(call, at), fetch_s(call, at)}; }

INLINE Values terms(Inputs inputs) { return quick_divide(widen_dy(inputs.dy) * widen_y(inputs.y), widen_s(inputs.s)); }
INLINE float term(const Call* call, Offsets at) { return quick_divide(read_dy(call, at) * read_y(call, at), read_s(call, at)); }

INLINE Values centre(const Call* call, Inputs inputs) {
    return widen_dy(inputs.dy) * quick_powr(widen_s(inputs.s), -call->exponent);
}

INLINE bool is_tame(const Call* call) { return true; }

typedef Values Result;

INLINE Result compute(const Call* call, Values x, Values damped_dy, Values sums, bool is_tame) {
    return damped_dy - 2 * call->exponent * call->strength * call->cell_weight * x * sums;
}

INLINE void store(const Call* call, Place at, Result dx) { blend_dx(call, at, dx, call->alpha, call->beta); }

#else

typedef Stored_x Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }

INLINE Values terms(Inputs x) { return widen_x(x) * widen_x(x); }
INLINE float term(const Call* call, Offsets at) { return read_x(call, at) * read_x(call, at); }

INLINE Values centre(const Call* call, Inputs x) { return widen_x(x); }

// Then neither s nor its power is subnormal.
INLINE bool is_tame(const Call* call) { return call->k >= FLT_MIN && call->strength >= 0 && fabs(call->exponent) < 0.98f; }

typedef struct {
    Values y, s;
} Result;

INLINE Result compute(const Call* call, Values x, Values centre, Values sums, bool is_tame) {
    const Values s = call->k + call->strength * call->cell_weight * sums;
    return (Result){centre * (is_tame ? quick_normal_powr(s, -call->exponent) : quick_powr(s, -call->exponent)), s};
}

INLINE void store(const Call* call, Place at, Result result) {
#ifdef HAS_s
    put_s(call, at, result.s);
#endif
    blend_y(call, at, result.y, call->alpha, call->beta);
}

#endif

#include "elementwise/stencil.cl"
