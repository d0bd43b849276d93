// Finds the statistics of x and, if there is a y, normalises and activates x with them.
//
// Nothing is ever squared but deviations: Chan's update joins each visit to a state, and states to each other. All is
// relative to the set's first element, which keeps the running mean exact enough for data far from zero.

#include "activation/values.cl"
#include "batch_norm/normalize.cl"
#include "common/quick_math.cl"
#include "elementwise/reduce/tally.cl"

enum { SHIFTED_MEAN, SQUARES };
// CENTRE is the first element until the mean is known.
enum { CENTRE, GAIN, BIAS };

#define START {0, 0}
#define MERGES
#define ORDER_MATTERS 1

typedef Stored_x Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }

INLINE void prepare(const Call* call, Offsets set, float* constants) { constants[CENTRE] = read_x(call, set); }

#define JOIN(T, state, count, mean, squares, added)                            \
    const float weight = (added) * quick_recip(fmax((count) + (added), 1.0f)); \
    const T gap = (mean) - state[SHIFTED_MEAN];                                \
    state[SHIFTED_MEAN] += gap * weight;                                       \
    state[SQUARES] = (state[SQUARES] + (squares)) + gap * (gap * ((count) * weight))

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* state, float count) {
    const Values shifted = widen_x(inputs) - constants[CENTRE];
    const Tally mean = pooled_sum(at, shifted) * (1.0f / pooled_count(at));
    const Tally squares = POOLS_LANES ? pooled_sum(at, (shifted - mean) * (shifted - mean)) : NOTHING;
    JOIN(Tally, state, count, mean, squares, pooled_count(at));
}

INLINE void merge(float* state, float count, const float* other, float other_count) {
    JOIN(float, state, count, other[SHIFTED_MEAN], other[SQUARES], other_count);
}

INLINE void finish(const Call* call, Offsets set, const float* state, float count, float* constants, bool writes) {
    float mean = constants[CENTRE] + state[SHIFTED_MEAN];
    float inverse_deviation = rsqrt(state[SQUARES] / count + call->epsilon);
#if APPLIES
    constants[CENTRE] = mean;
    constants[GAIN] = read_scale(call, set) * inverse_deviation;
    constants[BIAS] = read_bias(call, set);
#endif
    if (!writes) return;
#ifdef HAS_mean
    write_mean(call, set, mean, call->factor, 1 - call->factor);
    write_variance(call, set, state[SQUARES] / fmax(count - 1, 1.0f), call->factor, 1 - call->factor);
#endif
#ifdef HAS_saved_mean
    write_saved_mean(call, set, mean, 1, 0);
    write_saved_inverse(call, set, inverse_deviation, 1, 0);
#endif
}

#if APPLIES
INLINE void apply(const Call* call, Place at, Inputs inputs, const Values* constants) {
    Values normal = NORMALIZE(widen_x(inputs), constants[CENTRE], constants[GAIN], constants[BIAS]);
    blend_y(call, at, activate(call, normal), call->alpha, call->beta);
}
#endif

#include "elementwise/reduce.cl"
