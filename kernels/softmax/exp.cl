// With half the bytes to move, the precise exponential would set the pace. NVIDIA's native one is within a few ulp
// of f32, far below the rounding of a 16-bit result.
#if NATIVE_EXP
#define EXP native_exp
#else
#define EXP exp
#endif
