// Completes a reduction that only adds up `term` and blends the total into the tensor `sum`.

#include "elementwise/reduce/tally.cl"

INLINE void prepare(const Call* call, Offsets set, float* constants) {}

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* sum, float count) {
    *sum += pooled_sum(at, term(call, inputs));
}

INLINE void finish(const Call* call, Offsets set, const float* sum, float count, float* constants, bool writes) {
    if (writes) write_sum(call, set, *sum, call->alpha, call->beta);
}

#include "elementwise/reduce.cl"
