// EXP(T, x), where T is float or Values.
//
// With half the bytes to move, the precise exponential would set the pace. NVIDIA's native one is within a few ulp
// of f32, far below the rounding of a 16-bit result. Flushing what is too small to be normal saves three instructions.

#include "elementwise/operands.cl"

#if NATIVE_EXP
INLINE float exp_float(float x) {
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * M_LOG2E_F));
    return x;
}

INLINE Values exp_Values(Values x) {
    Lanes lanes = {x};
    EACH_LANE(lane) lanes.lane[lane] = exp_float(lanes.lane[lane]);
    return lanes.vector;
}
#define EXP(T, x) exp_##T(x)
#else
#define EXP(T, x) exp(x)
#endif
