// Makes NARROW cheap on NVIDIA, where one instruction rounds two floats. The compiler's own choice for f16 would queue
// with exponentials and logarithms.

#include "common/types.cl"

#if NVIDIA_ARCH >= 80

#define DEFINE_NARROWING(tag)                                                                                     \
    INLINE uint pair_##tag(float2 v) {                                                                            \
        uint word;                                                                                                \
        __asm__("cvt.rn." #tag "x2.f32 %0, %1, %2;" : "=r"(word) : "f"(v.y), "f"(v.x));                           \
        return word;                                                                                              \
    }                                                                                                             \
    INLINE ushort paired_##tag##_1(float v) { return pair_##tag((float2)(v, 0)); }                                \
    INLINE ushort2 paired_##tag##_2(float2 v) { return as_ushort2(pair_##tag(v)); }                               \
    INLINE ushort4 paired_##tag##_4(float4 v) { return as_ushort4((uint2)(pair_##tag(v.lo), pair_##tag(v.hi))); } \
    INLINE ushort8 paired_##tag##_8(float8 v) {                                                                   \
        return as_ushort8((uint4)(pair_##tag(v.s01), pair_##tag(v.s23), pair_##tag(v.s45), pair_##tag(v.s67)));   \
    }                                                                                                             \
    INLINE ushort16 paired_##tag##_16(float16 v) { return (ushort16)(paired_##tag##_8(v.lo), paired_##tag##_8(v.hi)); }
DEFINE_NARROWING(f16)
DEFINE_NARROWING(bf16)
#undef NARROW_f16
#undef NARROW_bf16
#define NARROW_f16(n, v) PASTE(paired_f16_, n)(v)
#define NARROW_bf16(n, v) PASTE(paired_bf16_, n)(v)

#endif
