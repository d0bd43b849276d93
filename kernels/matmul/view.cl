// From a product's indices to addresses.
//
// An index is a mixed-radix number of up to four digits, each with its own stride. A convolution's pixel index,
// for one, is (width, height, depth, image). So an element's offset is the sum of its row's and its column's, and a
// tile needs only rows + columns decodings.
//
// Padding is tested by a sum as well. Each end of each padded axis has a bit field. A pixel and a filter tap both put
// their overhang there, biased so that the field's top bit sets exactly when together they fall outside the image.

#include "common/divisor.cl"
#include "common/types.cl"
#ifdef USES_PTX
#include "common/words.cl"
#endif

#if WIDE
typedef long offset_t;
typedef ulong guard_t;
#else
typedef int offset_t;
typedef uint guard_t;
#endif

typedef STORED(INPUT) input_t;
typedef COMPUTED(INPUT) sum_t;

// pointer + offset. Left to itself, NVIDIA's compiler merges chains of these and spends four instructions on each.
#if defined(USES_PTX) && !WIDE
INLINE ulong advance(ulong address, int offset, int size) {
    __asm__("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(offset), "r"(size), "l"(address));
    return address;
}
#define ADVANCED(type, pointer, offset) ((global type*)advance((ulong)(pointer), offset, sizeof(type)))
#else
#define ADVANCED(type, pointer, offset) ((pointer) + (offset))
#endif

#define DIGITS 4
#define ROWS 0
#define COLUMNS 1
#define PAST_THE_END ((guard_t)1 << (8 * sizeof(guard_t) - 1))

typedef struct {
    long strides[DIGITS];
    Divisor radices[DIGITS - 1];
    uint length;
} Axis;

typedef struct {
    Axis axes[2];
    long origin;
    long batch_stride;
} Layout;

typedef struct {
    int step;
    int before;
    int after;
    ushort shift;
    ushort width;
} Edge;

// A or B. Its columns are k.
typedef struct {
    Layout layout;
    Edge edges[2][DIGITS];
    ulong guard_bias;
    ulong guard_mask;
} Factor;

// What is known of a matrix at compile time.
typedef struct {
    bool along_rows;  // Neighbouring rows, not columns, are near in memory.
    bool flat;        // Each index is one digit.
    bool guarded;
    uint vector;  // Aligned runs of this many elements in that direction are contiguous, and all present or all absent.
} Form;

#define FORM(name) ((Form){name##_ALONG_ROWS, name##_FLAT, name##_GUARDED, name##_VECTOR})

// What a row or a column contributes to its elements.
typedef struct __attribute__((aligned(2 * sizeof(offset_t)))) {
    offset_t offset;
    guard_t guard;
} Place;

INLINE uint next_digit(uint* index, const Axis* axis, Form form, int position) {
    return form.flat || position == DIGITS - 1 ? *index : take_digit(index, axis->radices[position]);
}

INLINE offset_t offset_along(const Axis* axis, Form form, uint index) {
    offset_t offset = 0;
    UNROLL for (int position = 0; position < (form.flat ? 1 : DIGITS); position++)
        offset += (offset_t)next_digit(&index, axis, form, position) * (offset_t)axis->strides[position];
    return offset;
}

INLINE offset_t batch_offset(const Layout* layout, uint batch) {
    return (offset_t)layout->origin + (offset_t)batch * (offset_t)layout->batch_stride;
}

INLINE guard_t guard_along(const Axis* axis, const Edge* edges, Form form, uint index) {
    guard_t guard = 0;
    UNROLL for (int position = 0; position < (form.guarded ? DIGITS : 0); position++) {
        Edge edge = edges[position];
        int moved = (int)next_digit(&index, axis, form, position) * edge.step, top = (1u << edge.width) >> 1;
        guard_t before = min(max(edge.before - moved, 0), top), after = min(max(edge.after + moved, 0), top);
        guard += (before + (after << edge.width)) << edge.shift;
    }
    return guard;
}

INLINE Place place_along(const Factor* factor, Form form, int side, uint index) {
    const Axis* axis = &factor->layout.axes[side];
    return (Place){offset_along(axis, form, index), guard_along(axis, factor->edges[side], form, index)};
}

// Rows past the end start over. Their results are never stored, and no load needs a test for them. If they all repeated
// one row instead, every multiprocessor would queue for its cache lines.
INLINE Place row_place(const Factor* factor, Form form, uint batch, uint row) {
    const uint length = factor->layout.axes[ROWS].length;
    Place place = place_along(factor, form, ROWS, row < length ? row : row % length);
    return (Place){place.offset + batch_offset(&factor->layout, batch), place.guard + (guard_t)factor->guard_bias};
}

INLINE Place depth_place(const Factor* factor, Form form, uint k) {
    uint length = factor->layout.axes[COLUMNS].length;
    Place place = place_along(factor, form, COLUMNS, min(k, length - 1));
    return (Place){place.offset, k < length ? place.guard : PAST_THE_END};
}

// An absent element counts as zero and must not be read.
INLINE bool is_absent(const Factor* factor, Form form, Place row, Place depth) {
    return form.guarded ? (row.guard + depth.guard & ((guard_t)factor->guard_mask | PAST_THE_END)) != 0 : depth.guard != 0;
}

INLINE sum_t element_at(global const input_t* data, const Factor* factor, Form form, Place row, Place depth) {
    return is_absent(factor, form, row, depth) ? 0 : LOAD(INPUT, 1, data + (row.offset + depth.offset));
}
