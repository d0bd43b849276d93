// y = fill + beta * y.

#include "elementwise/map.cl"

INLINE Values compute(const Call* call, Place at) {
    Values y = call->fill;
    if (call->beta != 0) y += call->beta * get_y(call, at);
    return y;
}

INLINE void store(const Call* call, Place at, Values y) { put_y(call, at, y); }
