// y = exp(x) / sum(exp(x)), or its logarithm. One pass finds both the maximum and the sum relative to it.

#include "elementwise/operands.cl"
#include "softmax/exp.cl"

enum { MAXIMUM, SUM };

// A finite start keeps -inf, which masks an element, from meeting itself in a subtraction.
#define START {-FLT_MAX, 0}
#define MERGES

// What is too small to be normal cannot change a sum of at least 1, and flushing it saves three instructions of four.
#if NATIVE_EXP
INLINE float decay_float(float gap) {
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(gap) : "f"(gap * -M_LOG2E_F));
    return gap;
}

INLINE Values decay_Values(Values gaps) {
    Lanes lanes = {gaps};
    EACH_LANE(lane) lanes.lane[lane] = decay_float(lanes.lane[lane]);
    return lanes.vector;
}
#define DECAY(T, gap) decay_##T(gap)
#else
#define DECAY(T, gap) exp(-(gap))
#endif

// Only the smaller side needs rescaling, which takes one exponential.
#define JOIN(T, state, maximum, sum)                                                                  \
    T shrink = DECAY(T, fabs(state[MAXIMUM] - maximum));                                              \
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
    blend_y(call, at, LOGARITHM ? shifted - constants[SUM] : EXP(shifted) * constants[SUM], call->alpha, call->beta);
}

#include "elementwise/reduce.cl"
