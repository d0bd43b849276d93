// y = exp(x) / sum(exp(x)), or its logarithm. One pass finds both the maximum and the sum relative to it.

#include "softmax/exp.cl"

enum { MAXIMUM, SUM };

// A finite start keeps -inf, which masks an element, from meeting itself in a subtraction.
#define START {-FLT_MAX, 0}
#define MERGES

// Only the smaller side needs rescaling, which takes one exponential.
#define JOIN(T, state, maximum, sum)                                                                  \
    T shrink = EXP(T, -fabs(state[MAXIMUM] - maximum));                                               \
    state[SUM] = maximum > state[MAXIMUM] ? state[SUM] * shrink + sum : sum * shrink + state[SUM];    \
    state[MAXIMUM] = fmax(state[MAXIMUM], maximum)

typedef Stored_x Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }

INLINE void prepare(const Call* call, Offsets set, float* constants) {}

INLINE void accumulate(const Call* call, Values* state, Inputs inputs, const Values* constants, Values count) {
    Values x = widen_x(inputs);
    JOIN(Values, state, x, 1.0f);
}

INLINE void merge(float* state, float count, const float* other, float other_count) {
    JOIN(float, state, other[MAXIMUM], other[SUM]);
}

INLINE void finish(const Call* call, Offsets set, const float* state, float count, float* constants, bool writes) {
    constants[MAXIMUM] = state[MAXIMUM];
    constants[SUM] = LOGARITHM ? log(state[SUM]) : 1.0f / state[SUM];
}

INLINE void apply(const Call* call, Place at, Inputs inputs, const Values* constants) {
    Values shifted = widen_x(inputs) - constants[MAXIMUM];
    blend_y(call, at, LOGARITHM ? shifted - constants[SUM] : EXP(Values, shifted) * constants[SUM], call->alpha, call->beta);
}

#include "elementwise/reduce.cl"
