// c = alpha * a * b + beta * c, where a is one column and b one row.

#include "elementwise/map.cl"

INLINE void apply(const Call* call, Place at) { blend_c(call, at, get_a(call, at) * get_b(call, at), call->alpha, call->beta); }
