// LOAD_IF(present, n, p): n elements of INPUT as floats, or zeros if they are not present. p is then never read.

#include "common/words.cl"

#if NVIDIA_ARCH >= 80

// A predicate, where the compiler would branch: branches cut an unrolled body into pieces that it schedules badly.
// Volatile keeps the loads ahead of the arithmetic, so that they are in flight together.
#define PREDICATED(load, present) "{ .reg .pred p; setp.ne.u32 p, " present ", 0; @p ld.global.nc." load "; }"

INLINE uint4 bytes_if(uint present, int bytes, global const void* at) {
    uint x = 0, y = 0, z = 0, w = 0;
    if (bytes == 2) __asm__ volatile(PREDICATED("u16 %0, [%1]", "%2") : "+r"(x) : "l"(at), "r"(present));
    if (bytes == 4) __asm__ volatile(PREDICATED("u32 %0, [%1]", "%2") : "+r"(x) : "l"(at), "r"(present));
    if (bytes == 8) __asm__ volatile(PREDICATED("v2.u32 {%0, %1}, [%2]", "%3") : "+r"(x), "+r"(y) : "l"(at), "r"(present));
    if (bytes == 16)
        __asm__ volatile(PREDICATED("v4.u32 {%0, %1, %2, %3}, [%4]", "%5")
                         : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
                         : "l"(at), "r"(present));
    return (uint4)(x, y, z, w);
}

#define LOAD_PACKED_IF(present, n, p)                           \
    ({                                                          \
        const union {                                           \
            uint4 words;                                        \
            PACKED(INPUT, n) packed;                            \
        } loaded = {bytes_if(present, (n) * sizeof(*(p)), p)};  \
        loaded.packed;                                          \
    })

#else

#define LOAD_PACKED_IF(present, n, p) ((present) ? LOAD_PACKED(INPUT, n, p) : (PACKED(INPUT, n))0)

#endif

#define LOAD_IF(present, n, p) WIDEN(INPUT, n, UNPACK(INPUT, n, LOAD_PACKED_IF(present, n, p)))
