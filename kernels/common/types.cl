// Element types, named by the tags f32, f16, bf16, f64, i8, i32, u8, u16, u32 and u64.
//
//   STORED(tag)            how an element lies in memory
//   COMPUTED(tag)          what it is computed in
//   VECTOR(type, n)        n of a type, for n = 1, 2, 4, 8 or 16
//   LOAD(tag, n, p)        n adjacent elements of global memory, widened to VECTOR(COMPUTED(tag), n)
//   STORE(tag, n, p, v)    the reverse, rounding to nearest even and saturating integers
//
// On a GPU, p must be aligned to all n elements. f16 needs no cl_khr_fp16.

#include "common/base.cl"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double double1;
#endif
typedef float float1;
typedef char char1;
typedef uchar uchar1;
typedef short short1;
typedef ushort ushort1;
typedef int int1;
typedef uint uint1;
typedef long long1;
typedef ulong ulong1;

#define VECTOR(type, n) PASTE(type, n)
#define STORED(tag) PASTE(STORED_, tag)
#define COMPUTED(tag) PASTE(COMPUTED_, tag)

#define STORED_f32 float
#define STORED_f16 ushort
#define STORED_bf16 ushort
#define STORED_f64 double
#define STORED_i8 char
#define STORED_i32 int
#define STORED_u8 uchar
#define STORED_u16 ushort
#define STORED_u32 uint
#define STORED_u64 ulong

#define COMPUTED_f32 float
#define COMPUTED_f16 float
#define COMPUTED_bf16 float
#define COMPUTED_f64 double
#define COMPUTED_i8 int
#define COMPUTED_i32 int
#define COMPUTED_u8 uint
#define COMPUTED_u16 uint
#define COMPUTED_u32 uint
#define COMPUTED_u64 ulong

// OpenCL leaves the width out of its scalar built-ins' names.
#define SUFFIX_1
#define SUFFIX_2 2
#define SUFFIX_4 4
#define SUFFIX_8 8
#define SUFFIX_16 16
#define SIZED(name, n) PASTE(name, PASTE(SUFFIX_, n))
#define CONVERT(type, n, v) SIZED(PASTE(convert_, type), n)(v)
#define REINTERPRET(type, n, v) SIZED(PASTE(as_, type), n)(v)

// A CPU's buffer may be the caller's own memory, at any alignment. GPU compilers make one wide access only of a cast.
#if DEVICE_IS_CPU
// The vector at p. PoCL's `vstore` writes narrow elements one at a time.
#define UNALIGNED(space, type, p) (((space struct __attribute__((packed)) { type vector; }*)(p))->vector)
#define LOAD_STORED(tag, n, p) UNALIGNED(global const, VECTOR(STORED(tag), n), p)
#define STORE_STORED(tag, n, p, v) (UNALIGNED(global, VECTOR(STORED(tag), n), p) = (v))
#else
#define LOAD_STORED(tag, n, p) (*(global const VECTOR(STORED(tag), n)*)(p))
#define STORE_STORED(tag, n, p, v) (*(global VECTOR(STORED(tag), n)*)(p) = (v))
#endif

#define WIDEN(tag, n, v) PASTE(WIDEN_, tag)(n, v)
#define NARROW(tag, n, v) PASTE(NARROW_, tag)(n, v)
#define LOAD(tag, n, p) WIDEN(tag, n, LOAD_STORED(tag, n, p))
#define STORE(tag, n, p, v) STORE_STORED(tag, n, p, NARROW(tag, n, v))

#define DEFINE_16_BIT_CONVERSIONS(n)                                                       \
    INLINE VECTOR(float, n) widen_f16_##n(VECTOR(ushort, n) bits) {                        \
        return SIZED(vload_half, n)(0, (const half*)&bits);                                \
    }                                                                                      \
    INLINE VECTOR(ushort, n) narrow_f16_##n(VECTOR(float, n) value) {                      \
        VECTOR(ushort, n) bits;                                                            \
        PASTE(SIZED(vstore_half, n), _rte)(value, 0, (half*)&bits);                        \
        return bits;                                                                       \
    }                                                                                      \
    INLINE VECTOR(ushort, n) narrow_bf16_##n(VECTOR(float, n) value) {                     \
        VECTOR(uint, n) bits = REINTERPRET(uint, n, value);                                \
        VECTOR(uint, n) rounded = (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;              \
        /* Rounding could carry a NaN into the sign, and truncation could leave an Inf. */ \
        return CONVERT(ushort, n, value != value ? (VECTOR(uint, n))0x7fffu : rounded);    \
    }
DEFINE_16_BIT_CONVERSIONS(1)
DEFINE_16_BIT_CONVERSIONS(2)
DEFINE_16_BIT_CONVERSIONS(4)
DEFINE_16_BIT_CONVERSIONS(8)
DEFINE_16_BIT_CONVERSIONS(16)

#define WIDEN_f32(n, v) (v)
#define WIDEN_f16(n, v) PASTE(widen_f16_, n)(v)
#define WIDEN_bf16(n, v) REINTERPRET(float, n, CONVERT(uint, n, v) << 16)
#define WIDEN_f64(n, v) (v)
#define WIDEN_i8(n, v) CONVERT(int, n, v)
#define WIDEN_i32(n, v) (v)
#define WIDEN_u8(n, v) CONVERT(uint, n, v)
#define WIDEN_u16(n, v) CONVERT(uint, n, v)
#define WIDEN_u32(n, v) (v)
#define WIDEN_u64(n, v) (v)

#define NARROW_f32(n, v) CONVERT(float, n, v)
#define NARROW_f16(n, v) PASTE(narrow_f16_, n)(v)
#define NARROW_bf16(n, v) PASTE(narrow_bf16_, n)(v)
#define NARROW_f64(n, v) (v)
#define NARROW_i8(n, v) PASTE(SIZED(convert_char, n), _sat_rte)(v)
#define NARROW_i32(n, v) PASTE(SIZED(convert_int, n), _sat_rte)(v)
#define NARROW_u8(n, v) CONVERT(uchar, n, v)
#define NARROW_u16(n, v) CONVERT(ushort, n, v)
#define NARROW_u32(n, v) CONVERT(uint, n, v)
#define NARROW_u64(n, v) CONVERT(ulong, n, v)

// *p = alpha * v + beta * *p for n elements. Beta 0 does not read, so a stale NaN cannot spread.
#define BLEND(tag, n, p, v, alpha, beta) \
    STORE(tag, n, p, (beta) == 0 ? (alpha) * (v) : (alpha) * (v) + (beta) * LOAD(tag, n, p))

// The first n values of a private array, as the arguments of a vector literal.
#define FIRST(n, values) PASTE(FIRST_, n)(values)
#define FIRST_1(v) (v)[0]
#define FIRST_2(v) (v)[0], (v)[1]
#define FIRST_4(v) FIRST_2(v), FIRST_2((v) + 2)
#define FIRST_8(v) FIRST_4(v), FIRST_4((v) + 4)
#define FIRST_16(v) FIRST_8(v), FIRST_8((v) + 8)
