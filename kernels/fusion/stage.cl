// What follows a convolution element by element: a residual, a bias, batch norm and an activation, each optional.
// The including file defines the type stage_t, STAGE_CONTEXT, and TENSOR(name) and SCALAR(name) in that context.

#include "activation/functions.cl"
#include "batch_norm/normalize.cl"

INLINE stage_t run_stage(STAGE_CONTEXT, stage_t values) {
    values *= SCALAR(input_alpha);
#ifdef HAS_z
    values += SCALAR(z_alpha) * TENSOR(z);
#endif
#ifdef HAS_bias
    values += TENSOR(bias);
#endif
#ifdef HAS_scale
    stage_t gain = TENSOR(scale) * rsqrt(TENSOR(variance) + SCALAR(epsilon));
    values = NORMALIZE(values, TENSOR(mean), gain, TENSOR(shift));
#endif
    return ACTIVATE(stage_t, values, SCALAR(a), SCALAR(b), SCALAR(g));
}
