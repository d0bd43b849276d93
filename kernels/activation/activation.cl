// y from x, or dx from dy and whichever of x and y the function needs.

#include "activation/values.cl"
#include "elementwise/map.cl"

#ifdef HAS_dx

INLINE Values compute(const Call* call, Place at) {
    Values x = 0, y = 0;
#ifdef HAS_x
    x = get_x(call, at);
#endif
#ifdef HAS_y
    y = get_y(call, at);
#endif
    return activation_gradient(call, get_dy(call, at), x, y);
}

INLINE void store(const Call* call, Place at, Values dx) { blend_dx(call, at, dx, call->alpha, call->beta); }

#else

INLINE Values compute(const Call* call, Place at) { return activate(call, get_x(call, at)); }
INLINE void store(const Call* call, Place at, Values y) { blend_y(call, at, y, call->alpha, call->beta); }

#endif
