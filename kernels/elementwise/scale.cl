// y = fill + beta * y.

#include "elementwise/map.cl"

INLINE void apply(const Call* call, Place at) {
    Values values = call->fill;
    if (call->beta != 0) values += call->beta * get_y(call, at);
    put_y(call, at, values);
}
