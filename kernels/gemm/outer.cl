// c = alpha * a * b + beta * c, where a is one column and b one row.

#include "elementwise/map.cl"

INLINE Values compute(const Call* call, Place at) { return get_a(call, at) * get_b(call, at); }
INLINE void store(const Call* call, Place at, Values c) { blend_c(call, at, c, call->alpha, call->beta); }
