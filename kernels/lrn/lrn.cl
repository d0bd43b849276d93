// y = x * s^-exponent with s = k + strength / area * sum(x^2), and its gradient.

#include "common/quick_math.cl"
#include "elementwise/stencil.cl"

INLINE Values damping(const Call* call, Values s) { return quick_powr(s, -call->exponent); }

#ifdef HAS_dx

#define TERM(load) quick_divide(load##_dy(call, at) * load##_y(call, at), load##_s(call, at))

INLINE void expect(const Call* call, Place at) { expect_x(call, at); }

INLINE void apply(const Call* call, Place at, Values sums) {
    Values direct = get_dy(call, at) * damping(call, get_s(call, at));
    float weight = 2 * call->exponent * call->strength * call->cell_weight;
    blend_dx(call, at, direct - weight * get_x(call, at) * sums, call->alpha, call->beta);
}

#else

#define TERM(load) (load##_x(call, at) * load##_x(call, at))

INLINE void expect(const Call* call, Place at) {}

INLINE void apply(const Call* call, Place at, Values sums) {
    Values x = get_x(call, at), s = call->k + call->strength * call->cell_weight * sums;
#ifdef HAS_s
    put_s(call, at, s);
#endif
    blend_y(call, at, x * damping(call, s), call->alpha, call->beta);
}

#endif

INLINE float term(const Call* call, Offsets at) { return TERM(read); }
INLINE Values terms(const Call* call, Place at) { return TERM(get); }
