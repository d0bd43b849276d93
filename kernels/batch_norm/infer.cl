// y = scale * (x - mean) / sqrt(variance + epsilon) + bias, with given statistics.

#include "batch_norm/normalize.cl"
#include "elementwise/map.cl"

INLINE void apply(const Call* call, Place at) {
    Values x = get_x(call, at), gain = get_scale(call, at) * rsqrt(get_variance(call, at) + call->epsilon);
    blend_y(call, at, NORMALIZE(x, get_mean(call, at), gain, get_bias(call, at)), call->alpha, call->beta);
}
