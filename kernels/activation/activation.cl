// y from x, or dx from dy and whichever of x and y the function needs.

#include "activation/values.cl"
#include "elementwise/map.cl"

INLINE void apply(const Call* call, Place at) {
    Values x = 0, y = 0;
#ifdef HAS_x
    x = get_x(call, at);
#endif
#ifdef HAS_dx
#ifdef HAS_y
    y = get_y(call, at);
#endif
    blend_dx(call, at, activation_gradient(call, get_dy(call, at), x, y), call->alpha, call->beta);
#else
    blend_y(call, at, activate(call, x), call->alpha, call->beta);
#endif
}
