// dx = y * (dy - sum(y * dy)), or for the logarithm, dy - exp(y) * sum(dy).

#include "common/quick_math.cl"
#include "elementwise/reduce/tally.cl"

typedef struct {
    Stored_y y;
    Stored_dy dy;
} Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return (Inputs){fetch_y(call, at), fetch_dy(call, at)}; }

INLINE void prepare(const Call* call, Offsets set, float* constants) {}

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* sum, float count) {
    *sum += pooled_sum(at, LOGARITHM ? widen_dy(inputs.dy) : widen_y(inputs.y) * widen_dy(inputs.dy));
}

INLINE void finish(const Call* call, Offsets set, const float* sum, float count, float* constants, bool writes) {
    *constants = *sum;
}

INLINE void apply(const Call* call, Place at, Inputs inputs, const Values* sum) {
    Values y = widen_y(inputs.y), dy = widen_dy(inputs.dy);
    blend_dx(call, at, LOGARITHM ? dy - FITTING(exp)(y) * *sum : y * (dy - *sum), call->alpha, call->beta);
}

#include "elementwise/reduce.cl"
