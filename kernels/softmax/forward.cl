// y = exp(x) / sum(exp(x)), or its logarithm. One pass finds both the maximum and the sum relative to it.

#include "common/quick_math.cl"
#include "elementwise/reduce/tally.cl"

enum { MAXIMUM, SUM };

// A finite start keeps -inf, which masks an element, from meeting itself in a subtraction.
#define START {-FLT_MAX, 0}
#define MERGES

// Only the smaller side needs rescaling, which takes one exponential. The quick one errs more far from 0, where that side
// weighs little.
#define JOIN(T, state, maximum, sum)                                                                  \
    T shrink = quick_exp(-fabs(state[MAXIMUM] - maximum));                                            \
    state[SUM] = maximum > state[MAXIMUM] ? state[SUM] * shrink + sum : sum * shrink + state[SUM];    \
    state[MAXIMUM] = fmax(state[MAXIMUM], maximum)

#if FETCHES_FREELY
// A lone element takes a register in either form, and the compiler would keep both.
typedef Values Inputs;
INLINE Inputs fetch(const Call* call, Place at) { return get_x(call, at); }
INLINE Values x_of(Inputs inputs) { return inputs; }
#else
typedef Stored_x Inputs;
INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }
INLINE Values x_of(Inputs inputs) { return widen_x(inputs); }
#endif

INLINE void prepare(const Call* call, Offsets set, float* constants) {}

#if DEPTH == 1 && (WIDTH == 1 || !POOLS_LANES)

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* state, float count) {
    const Values x = x_of(inputs);
    JOIN(Values, state, x, 1.0f);
}

#else

#define SEEKS_PEAK

INLINE Tally peak_of(Place at, Inputs inputs) { return pooled_max(at, x_of(inputs)); }

INLINE void expect_peak(Tally peak, Tally* state) {
#if DEVICE_IS_CPU && POOLS_LANES
    // There, one exponential takes as long as a vector of them.
    if (peak <= state[MAXIMUM]) return;
#endif
    peak = fmax(peak, state[MAXIMUM]);
    state[SUM] *= quick_exp(state[MAXIMUM] - peak);
    state[MAXIMUM] = peak;
}

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* state, float count) {
    state[SUM] += pooled_sum(at, quick_exp(x_of(inputs) - state[MAXIMUM]));
}

#endif

INLINE void merge(float* state, float count, const float* other, float other_count) {
    JOIN(float, state, other[MAXIMUM], other[SUM]);
}

INLINE void finish(const Call* call, Offsets set, const float* state, float count, float* constants, bool writes) {
    constants[MAXIMUM] = state[MAXIMUM];
    // Only some orders of the visits make NaN of +inf by themselves.
    const float sum = state[MAXIMUM] == INFINITY ? NAN : state[SUM];
    constants[SUM] = LOGARITHM ? log(sum) : call->alpha * FITTING(recip)(sum);
}

INLINE void apply(const Call* call, Place at, Inputs inputs, const Values* constants) {
    Values shifted = x_of(inputs) - constants[MAXIMUM];
    if (LOGARITHM) blend_y(call, at, shifted - constants[SUM], call->alpha, call->beta);
    else blend_y(call, at, FITTING(exp)(shifted) * constants[SUM], 1, call->beta);
}

#include "elementwise/reduce.cl"
