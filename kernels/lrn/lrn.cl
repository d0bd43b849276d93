// y = x * s^-exponent with s = k + strength / area * sum(x^2), and its gradient.

#include "common/quick_math.cl"
#include "elementwise/operands.cl"

// Then neither s nor its power is subnormal.
INLINE bool is_tame(const Call* call) { return call->k >= FLT_MIN && call->strength >= 0 && fabs(call->exponent) < 0.98f; }

INLINE Values damping(const Call* call, Values s, bool is_tame) {
    return is_tame ? quick_normal_powr(s, -call->exponent) : quick_powr(s, -call->exponent);
}

#ifdef HAS_dx

#define TERM(load) quick_divide(load##_dy(call, at) * load##_y(call, at), load##_s(call, at))

typedef Values Result;

INLINE Result compute(const Call* call, Place at, Values x, Values sums, bool is_tame) {
    const float weight = 2 * call->exponent * call->strength * call->cell_weight;
    return get_dy(call, at) * damping(call, get_s(call, at), is_tame) - weight * x * sums;
}

INLINE void store(const Call* call, Place at, Result dx) { blend_dx(call, at, dx, call->alpha, call->beta); }

#else

#define TERM(load) (load##_x(call, at) * load##_x(call, at))

typedef struct {
    Values y, s;
} Result;

INLINE Result compute(const Call* call, Place at, Values x, Values sums, bool is_tame) {
    const Values s = call->k + call->strength * call->cell_weight * sums;
    return (Result){x * damping(call, s, is_tame), s};
}

INLINE void store(const Call* call, Place at, Result result) {
#ifdef HAS_s
    put_s(call, at, result.s);
#endif
    blend_y(call, at, result.y, call->alpha, call->beta);
}

#endif

INLINE float term(const Call* call, Offsets at) { return TERM(read); }
INLINE Values terms(const Call* call, Place at) { return TERM(get); }

#include "elementwise/stencil.cl"
