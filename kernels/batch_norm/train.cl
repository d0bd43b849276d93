// Finds the statistics of x and, if there is a y, normalises and activates x with them.
//
// Nothing is ever squared but deviations: Welford's update within a work-item and Chan's between them. Both work
// relative to the set's first element, which keeps the running mean exact enough for data far from zero.

#include "activation/values.cl"
#include "batch_norm/normalize.cl"

enum { SHIFTED_MEAN, SQUARES };
// CENTRE is the first element until the mean is known.
enum { CENTRE, GAIN, BIAS };

#define START {0, 0}
#define MERGES

typedef Stored_x Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return fetch_x(call, at); }

INLINE void prepare(const Call* call, Offsets set, float* constants) { constants[CENTRE] = read_x(call, set); }

INLINE void accumulate(const Call* call, Values* state, Inputs inputs, const Values* constants, Values count) {
    Values shifted = widen_x(inputs) - constants[CENTRE], deviation = shifted - state[SHIFTED_MEAN];
    state[SHIFTED_MEAN] += deviation * (1.0f / count);
    state[SQUARES] += deviation * (shifted - state[SHIFTED_MEAN]);
}

INLINE void merge(float* state, float count, const float* other, float other_count) {
    float gap = other[SHIFTED_MEAN] - state[SHIFTED_MEAN], step = gap * (other_count / fmax(count + other_count, 1.0f));
    state[SHIFTED_MEAN] += step;
    state[SQUARES] += other[SQUARES] + gap * count * step;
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
