// sum = alpha * (x summed over the axes where `sum` broadcasts) + beta * sum.

#include "elementwise/operands.cl"

typedef Stored_x Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }

INLINE Values term(const Call* call, Inputs x) { return widen_x(x); }

#include "tensor_ops/total.cl"
