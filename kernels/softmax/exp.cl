// EXP(T, x) and QUICK_EXP(T, x), where T is float or Values.
//
// NVIDIA's native exponential errs by a few ulp of f32, and by more far from 0. That is lost in a 16-bit result, which has
// half the bytes to hide the precise one behind. Flushing what is too small to be normal saves three instructions.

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
#define QUICK_EXP(T, x) exp_##T(x)
#else
#define QUICK_EXP(T, x) exp(x)
#endif

#define EXP(T, x) (HAS_16_BITS ? QUICK_EXP(T, x) : exp(x))
