// Exponentials, for a T of float or Values.
//
// NVIDIA's native one errs by a few ulp of f32, and a few more far from 0. That is lost in a 16-bit result, and in a
// sum whose largest term is 1. Flushing what is too small to be normal saves three instructions.

#include "elementwise/reduce/tally.cl"

#if NVIDIA_ARCH
INLINE float exp_float(float x) {
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * M_LOG2E_F));
    return x;
}

INLINE Values exp_Values(Values x) {
    Lanes lanes = {x};
    EACH_LANE(lane) lanes.lane[lane] = exp_float(lanes.lane[lane]);
    return lanes.vector;
}

#define EXP_IN_SUM(T, x) exp_##T(x)
#else
#define EXP_IN_SUM(T, x) exp(x)
#endif

INLINE Values exp_in_result(Values x) { return HAS_16_BITS ? EXP_IN_SUM(Values, x) : exp(x); }
