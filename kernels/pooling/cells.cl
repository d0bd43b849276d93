// The arithmetic of pooling, on LANES elements at once.
//
//   TYPE, INDEX_TYPE   tags from common/types.cl
//   IS_MAX             a maximum, not an average
//   HAS_INDICES        indices are written or read
//   BACKWARD           y holds dy, and x receives dx
//   PACKED_MAX         NVIDIA compares 16-bit values as they are stored, two to an instruction

#include "common/words.cl"

typedef STORED(TYPE) stored_t;
typedef STORED(INDEX_TYPE) index_t;
typedef PACKED(TYPE, LANES) PackedValues;
typedef PACKED(INDEX_TYPE, LANES) PackedIndices;
typedef VECTOR(float, LANES) Values;
typedef VECTOR(uint, LANES) Codes;

#define LANE(type, vector, lane) (((type*)&(vector))[lane])

INLINE Values unpacked(PackedValues packed) { return WIDEN(TYPE, LANES, UNPACK(TYPE, LANES, packed)); }

#define FINDS_MAX (IS_MAX && !BACKWARD)

// What changes no result: `fmax` prefers any number to NaN.
#define NEUTRAL (FINDS_MAX ? NAN : 0.0f)
#define NEUTRAL_f32 NEUTRAL
#define NEUTRAL_f16 (FINDS_MAX ? 0x7fff : 0)
#define NEUTRAL_bf16 NEUTRAL_f16
#define PACKED_NEUTRAL PACK(TYPE, LANES, (VECTOR(STORED(TYPE), LANES))((stored_t)PASTE(NEUTRAL_, TYPE)))

// The maximum of a window that lies wholly in the padding.
#define LOWEST PASTE(LOWEST_, TYPE)
#define LOWEST_f32 (-FLT_MAX)
#define LOWEST_f16 (-65504.0f)
#define LOWEST_bf16 (-0x1.fep127f)

#if PACKED_MAX

// Codes have 16 bits too. They need two lanes or more, and indices that count the window.
typedef struct {
    PackedValues value, code;
} Cell;

#define EACH_WORD UNROLL for (int word = 0; word < LANES / 2; word++)
#define WORD(packed) LANE(uint, packed, word)
#define IN_EVERY_LANE(code) ((PackedValues)((code) * 0x10001))

#define NO_CELL ((Cell){PACKED_NEUTRAL, IN_EVERY_LANE(0)})

INLINE Cell cell_of(PackedValues packed, uint code) { return (Cell){packed, IN_EVERY_LANE(code)}; }
INLINE Values value_of(Cell cell) { return unpacked(cell.value); }
INLINE Cell recoded(Cell cell, uint origin) { return (Cell){cell.value, cell.code - IN_EVERY_LANE(origin)}; }

// `a == b ? equal : unequal`, for each lane.
INLINE PackedValues chosen(PackedValues a, PackedValues b, PackedValues equal, PackedValues unequal) {
#if HAS_INDICES
    EACH_WORD {
        uint mask;
        __asm__("set.eq.u32." QUOTE(TYPE) "x2 %0, %1, %2;" : "=r"(mask) : "r"(WORD(a)), "r"(WORD(b)));
        WORD(equal) = (WORD(equal) & mask) | (WORD(unequal) & ~mask);
    }
#endif
    return equal;
}

INLINE Cell combine(Cell earlier, Cell later) {
    PackedValues value = earlier.value;
#if LANES == 1
    __asm__("max." QUOTE(TYPE) " %0, %0, %1;" : "+h"(value) : "h"(later.value));
#else
    EACH_WORD __asm__("max." QUOTE(TYPE) "x2 %0, %0, %1;" : "+r"(WORD(value)) : "r"(WORD(later.value)));
#endif
    return (Cell){value, chosen(value, earlier.value, earlier.code, later.code)};
}

INLINE Codes winner(Cell window, uint first_code, uint origin) {
    PackedValues code = chosen(window.value, window.value, window.code, IN_EVERY_LANE(first_code));
    return CONVERT(uint, LANES, UNPACK(TYPE, LANES, code - IN_EVERY_LANE(origin)));
}

#else

// A cell of the image, or the sum or the maximum of several. The code says where a maximum was found.
typedef struct {
    Values value;
    Codes code;
} Cell;

#define NO_CELL ((Cell){(Values)(NEUTRAL), (Codes)(0)})

INLINE Cell cell_of(PackedValues packed, uint code) { return (Cell){unpacked(packed), (Codes)(code)}; }
INLINE Values value_of(Cell cell) { return cell.value; }

// Counts the code from the cell that had code `origin`.
INLINE Cell recoded(Cell cell, uint origin) { return (Cell){cell.value, cell.code - origin}; }

// Of equal maxima, the earlier wins. If there is no number, the code means nothing.
INLINE Cell combine(Cell earlier, Cell later) {
    if (!FINDS_MAX) return (Cell){earlier.value + later.value, (Codes)(0)};
    Values value = fmax(earlier.value, later.value);
    return (Cell){value, value == earlier.value ? earlier.code : later.code};
}

// The code of a window's maximum, counted from `origin`. A window with no number points at its first cell in the image.
INLINE Codes winner(Cell window, uint first_code, uint origin) {
    return (window.value == window.value ? window.code : (Codes)(first_code)) - origin;
}

#endif

// BLEND. A CPU's vectors of channels may overlap, and the `repeated` lanes must then not be blended a second time.
#define BLEND_ONCE(lanes, to, values, repeated, alpha, beta)                 \
    if (DEVICE_IS_CPU && (lanes) > 1 && (repeated) > 0 && (beta) != 0) {     \
        VECTOR(float, lanes) copy = (values);                                \
        NO_UNROLL for (int lane = (repeated); lane < (lanes); lane++) {      \
            BLEND(TYPE, 1, (to) + lane, LANE(float, copy, lane), alpha, beta); \
        }                                                                    \
    } else {                                                                 \
        BLEND(TYPE, lanes, to, values, alpha, beta);                         \
    }

#define OPERANDS BUFFER(x), BUFFER(y), BUFFER(indices), float alpha, float beta
