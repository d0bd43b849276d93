// The activation functions for operations whose scalars include a, b and g. Without ACTIVATION, they do nothing.

#include "activation/functions.cl"
#include "elementwise/operands.cl"

INLINE Values activate(const Call* call, Values x) { return ACTIVATE(Values, x, call->a, call->b, call->g); }

INLINE Values activation_gradient(const Call* call, Values dy, Values x, Values y) {
    return GRADIENT(Values, dy, x, y, call->a, call->b, call->g);
}
