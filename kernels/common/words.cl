// Makes LOAD, STORE and BLEND of 8- and 16-bit vectors cheap on NVIDIA. Its compiler splits a vector of more than four
// elements into several accesses, and gives each element a register, so here they travel as 32-bit words.
//
//   PACKED(tag, n)           n elements as they are loaded
//   LOAD_PACKED(tag, n, p)   LOAD_STORED, short of its UNPACK
//   PACK(tag, n, v), UNPACK(tag, n, v)

#include "common/narrowing.cl"

#if NVIDIA_ARCH >= 80

#define PACKED(tag, n) PASTE(PACKED_, STORED(tag))(n)
#define PACKED_float(n) float##n
#define PACKED_double(n) double##n
#define PACKED_int(n) int##n
#define PACKED_uint(n) uint##n
#define PACKED_ulong(n) ulong##n
#define PACKED_ushort(n) PACKED_ushort##n
#define PACKED_ushort1 ushort
#define PACKED_ushort2 uint
#define PACKED_ushort4 uint2
#define PACKED_ushort8 uint4
#define PACKED_uchar(n) PACKED_uchar##n
#define PACKED_uchar1 uchar
#define PACKED_uchar2 uchar2
#define PACKED_uchar4 uint
#define PACKED_uchar8 uint2
#define PACKED_uchar16 uint4
#define PACKED_char(n) PACKED_uchar##n

// The empty assembly keeps the compiler from folding the cast into the access.
#define RECAST(tag, n, from, to, v)                                                   \
    ({                                                                                \
        union {                                                                       \
            PACKED(tag, n) packed;                                                    \
            VECTOR(STORED(tag), n) stored;                                            \
            uint words[4];                                                            \
        } bits = {.from = (v)};                                                       \
        const int count = sizeof(STORED(tag)) < 4 ? (n) * sizeof(STORED(tag)) / 4 : 0; \
        for (int word = 0; word < count; word++) __asm__("" : "+r"(bits.words[word])); \
        bits.to;                                                                      \
    })
#define PACK(tag, n, v) RECAST(tag, n, stored, packed, v)
#define UNPACK(tag, n, v) RECAST(tag, n, packed, stored, v)

// Keeps an address in registers. Otherwise each guarded access works it out again.
#define PIN_ADDRESS(pointer) __asm__ volatile("" : "+l"(pointer))

#define LOAD_PACKED(tag, n, p) (*(global const PACKED(tag, n)*)(p))
#undef LOAD_STORED
#undef STORE_STORED
#define LOAD_STORED(tag, n, p) UNPACK(tag, n, LOAD_PACKED(tag, n, p))
#define STORE_STORED(tag, n, p, v) (*(global PACKED(tag, n)*)(p) = PACK(tag, n, v))

#else

#define PACKED(tag, n) VECTOR(STORED(tag), n)
#define PACK(tag, n, v) (v)
#define UNPACK(tag, n, v) (v)
#define LOAD_PACKED LOAD_STORED
#define PIN_ADDRESS(pointer)

#endif
