// y = scale * (x - mean) / sqrt(variance + epsilon) + bias, with given statistics.

#include "batch_norm/normalize.cl"
#include "elementwise/map.cl"

INLINE Values compute(const Call* call, Place at) {
    Values x = get_x(call, at), gain = get_scale(call, at) * rsqrt(get_variance(call, at) + call->epsilon);
    return NORMALIZE(x, get_mean(call, at), gain, get_bias(call, at));
}

INLINE void store(const Call* call, Place at, Values y) { blend_y(call, at, y, call->alpha, call->beta); }
