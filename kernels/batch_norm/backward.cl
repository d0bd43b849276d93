// The gradients of x, scale and bias. An activation's input and output are computed again, which is cheaper than
// reading them.

#include "activation/values.cl"
#include "batch_norm/normalize.cl"
#include "elementwise/reduce/tally.cl"

// The sums of dy and of dy * (x - mean).
enum { SUM, MOMENT };
enum { MEAN, GAIN, BIAS, OFFSET, SLOPE };

typedef struct {
    Stored_x x;
    Stored_dy dy;
} Inputs;

INLINE Inputs fetch(const Call* call, Place at) { return (Inputs){fetch_x(call, at), fetch_dy(call, at)}; }

INLINE void prepare(const Call* call, Offsets set, float* constants) {
    constants[MEAN] = read_saved_mean(call, set);
    constants[GAIN] = read_scale(call, set) * read_saved_inverse(call, set);
#ifdef HAS_bias
    constants[BIAS] = read_bias(call, set);
#endif
}

INLINE Values before_activation(const Call* call, Inputs inputs, const Values* constants) {
    Values normal = NORMALIZE(widen_x(inputs.x), constants[MEAN], constants[GAIN], constants[BIAS]);
    return activation_gradient(call, widen_dy(inputs.dy), normal, activate(call, normal));
}

INLINE void accumulate(const Call* call, Place at, Inputs inputs, const Values* constants, Tally* state, float count) {
    Values dy = before_activation(call, inputs, constants);
    state[SUM] += pooled_sum(at, dy);
    state[MOMENT] += pooled_sum(at, dy * (widen_x(inputs.x) - constants[MEAN]));
}

INLINE void finish(const Call* call, Offsets set, const float* state, float count, float* constants, bool writes) {
    float inverse_deviation = read_saved_inverse(call, set), dscale = state[MOMENT] * inverse_deviation;
    constants[OFFSET] = state[SUM] / count;
    constants[SLOPE] = dscale / count * inverse_deviation;
    if (!writes) return;
    write_dscale(call, set, dscale, call->parameter_alpha, call->parameter_beta);
    write_dbias(call, set, state[SUM], call->parameter_alpha, call->parameter_beta);
}

INLINE void apply(const Call* call, Place at, Inputs inputs, const Values* constants) {
    Values trend = constants[OFFSET] + constants[SLOPE] * (widen_x(inputs.x) - constants[MEAN]);
    blend_dx(call, at, constants[GAIN] * (before_activation(call, inputs, constants) - trend), call->alpha, call->beta);
}

#include "elementwise/reduce.cl"
