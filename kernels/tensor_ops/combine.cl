// c = alpha * OPERATOR(alpha_a * a, alpha_b * b) + beta * c. With SUMS, the results are summed where c broadcasts.

#include "elementwise/operands.cl"

INLINE Values combine(const Call* call, Values a, Values b) {
    a *= call->alpha_a;
    b *= call->alpha_b;
    return OPERATOR == 0 ? a + b : OPERATOR == 1 ? a * b : OPERATOR == 2 ? fmin(a, b) : fmax(a, b);
}

#if SUMS

typedef struct {
    Stored_a a;
    Stored_b b;
} Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return (Inputs){fetch_a(call, at), fetch_b(call, at)}; }

INLINE Values term(const Call* call, Inputs inputs) { return combine(call, widen_a(inputs.a), widen_b(inputs.b)); }

#define write_sum write_c
#include "tensor_ops/total.cl"

#else

#include "elementwise/map.cl"

INLINE Values compute(const Call* call, Place at) { return combine(call, get_a(call, at), get_b(call, at)); }
INLINE void store(const Call* call, Place at, Values c) { blend_c(call, at, c, call->alpha, call->beta); }

#endif
