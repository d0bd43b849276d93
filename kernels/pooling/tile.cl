// One item pools a small box in registers, reading each of its sources once. Sources are x going forward and dy going
// backward; targets are the other. Along one axis, with a window of 3, a stride of 2 and 2 steps:
//
//   forward    sources  0 1 2 3 4        backward   sources  0   1   2
//                       \_|_/\_|_/                           |  /|\ /|
//              targets    0    1                    targets  0 1 2 3
//
// The box is a stack of layers along its outer axis, which is z, or y if there is no depth. Where the stride
// along that axis is 1, a box of one step may slide: each round keeps what it shares with the next, so a long run of
// targets needs few registers and repeats no work.
//
//   SIZE_x, STRIDE_x   the window, and likewise for y and z
//   STEPS_x            how many strides a round spans
//   SLIDING            there may be more rounds than one
//   RUN, PAD_x         if RUN is more than 1, a row of targets is one aligned vector, and sources are read READ_RUN at a time
//   STAGED             sources and targets are in local memory, and targets are floats

#include "pooling/cells.cl"
#include "pooling/geometry.cl"

#define BY_AXIS(name) ((int3)(name(x), name(y), name(z)))
#define SIZE(axis) PASTE(SIZE_, axis)
#define STRIDE(axis) PASTE(STRIDE_, axis)
#define STEPS(axis) PASTE(STEPS_, axis)

#if DEEP
#define OUTER z
#define MIDDLE y
#define CELL(outer, middle, x) ((int3)(x, middle, outer))
#else
#define OUTER y
#define MIDDLE z
#define CELL(outer, middle, x) ((int3)(x, outer, middle))
#endif

// Target t is made of the sources from FIRST_SOURCE up to END_SOURCE, which are at most REACH.
#if BACKWARD
#define REACH(axis) DIVIDE_UP(SIZE(axis), STRIDE(axis))
#define SOURCES(axis) (STEPS(axis) + REACH(axis) - 1)
#define TARGETS(axis) (STEPS(axis) * STRIDE(axis))
#define FIRST_SOURCE(axis, t) (((t) + REACH(axis) * STRIDE(axis) - SIZE(axis)) / STRIDE(axis))
#define END_SOURCE(axis, t) ((t) / STRIDE(axis) + REACH(axis))
#define SOURCE_SIDE y
#define TARGET_SIDE x
#define SOURCE_LENGTHS output
#define TARGET_LENGTHS input
#else
#define REACH(axis) SIZE(axis)
#define SOURCES(axis) ((STEPS(axis) - 1) * STRIDE(axis) + SIZE(axis))
#define TARGETS(axis) STEPS(axis)
#define FIRST_SOURCE(axis, t) ((t) * STRIDE(axis))
#define END_SOURCE(axis, t) ((t) * STRIDE(axis) + SIZE(axis))
#define SOURCE_SIDE x
#define TARGET_SIDE y
#define SOURCE_LENGTHS input
#define TARGET_LENGTHS output
#endif

// The layers that a round shares with the next.
#define KEPT (SLIDING ? SIZE(OUTER) - 1 : 0)

#define EACH(index, count) UNROLL for (int index = 0; index < (count); index++)

#if RUN > 1
#define WRITTEN RUN
#else
#define WRITTEN LANES
#endif

#if STAGED
#define SPACE local
typedef float target_t;
#define READ(tag, from) (*(from))
#define WRITE_VALUES(tile, to, values) (*(to) = (values))
#define WRITE_INDICES(to, codes) (*(to) = (codes))
#else
#define SPACE global
typedef stored_t target_t;
#define READ(tag, from) LOAD_PACKED(tag, LANES, from)
#define WRITE_VALUES(tile, to, values) BLEND_ONCE(WRITTEN, to, values, tile.repeated, tile.alpha, tile.beta)
#define WRITE_INDICES(to, codes) STORE(INDEX_TYPE, WRITTEN, to, codes)
#endif

// The pointers are to the tile's first source and first target, which may lie outside their tensors.
typedef struct {
    int3 first_source, first_target;
    SPACE const stored_t* sources;
    SPACE target_t* targets;
    SPACE index_t* indices;
    int3 source_strides, target_strides, index_strides;
    int rounds, repeated;
    float alpha, beta;
} Tile;

// Puts what is known at compile time in place of the arguments.
INLINE Geometry specialised(Geometry g) {
    g.size = BY_AXIS(SIZE);
    g.stride = BY_AXIS(STRIDE);
    if (!DEEP) g.input.z = g.output.z = 1, g.pad.z = 0;
    if (RUN > 1) g.pad.x = PAD_x;
    if (DENSE_ROWS) g.x.x = g.y.x = g.indices.x = 1;
    return g;
}

// `step` counts the strides that come before a tile.
INLINE int3 first_source(Geometry g, int3 step) {
    return BACKWARD ? step + g.pad / g.stride - (BY_AXIS(REACH) - 1) : window_start(g, step);
}

INLINE int3 first_target(Geometry g, int3 step) { return BACKWARD ? step * g.stride - g.pad % g.stride : step; }

INLINE int3 spatial(Strides strides) { return (int3)((int)strides.x, (int)strides.y, (int)strides.z); }

#define AT(pointer, at, strides) ((pointer) + ((at).z * (strides).z + (at).y * (strides).y) + (at).x * (strides).x)

// Small numbers are equal if they are equal as halves, and NVIDIA compares two of those with one instruction.
#define IS_BYTE_u8 1
#define PAIRED_CODES (NVIDIA_ARCH >= 80 && LANES > 1 && !IMAGE_INDICES && PASTE(IS_BYTE_, INDEX_TYPE))

// Indices that do not fill a register are widened by their load. Any other instruction would wait for that load.
#if LANES == 1 || (LANES == 2 && PAIRED_CODES)
typedef uint LoadedIndices;
#define NO_INDICES UINT_MAX
#else
typedef PackedIndices LoadedIndices;
#define NO_INDICES 0
#endif
#if LANES == 2 && PAIRED_CODES
#define READ_INDICES(from) (*(global const ushort*)(from))
#else
#define READ_INDICES(from) READ(INDEX_TYPE, from)
#endif

// A source as it was loaded. Only the gradient of a maximum has indices.
typedef struct {
    PackedValues values;
    LoadedIndices indices;
} Source;

typedef struct {
    Source at[SOURCES(MIDDLE)][SOURCES(x)];
} Layer;

#define EACH_SOURCE EACH(m, SOURCES(MIDDLE)) EACH(x, SOURCES(x))
#define EACH_TARGET(layers) EACH(o, layers) EACH(m, TARGETS(MIDDLE)) EACH(x, TARGETS(x))

INLINE void clear_layer(Layer* layer) { EACH_SOURCE layer->at[m][x] = (Source){PACKED_NEUTRAL, NO_INDICES}; }

#if RUN > 1

// Where the aligned run that holds a row's first source starts.
#define FIRST_RUN (-((BACKWARD ? PAD_x + 1 - SIZE_x : -PAD_x) & (READ_RUN - 1)))

// Reads the run that starts at source `x`, which may be negative, and keeps what the tile has of it.
INLINE void read_run(Tile tile, global const stored_t* values, global const index_t* indices, int x, Source* row) {
    VECTOR(STORED(TYPE), READ_RUN) run = LOAD_STORED(TYPE, READ_RUN, values + x);
    VECTOR(STORED(INDEX_TYPE), READ_RUN) codes = 0;
    if (IS_MAX && BACKWARD) codes = LOAD_STORED(INDEX_TYPE, READ_RUN, indices + x);
    EACH(i, READ_RUN) {
        if ((uint)(x + i) < SOURCES(x)) row[x + i] = (Source){LANE(stored_t, run, i), LANE(index_t, codes, i)};
    }
}

#else

#define FIRST_RUN 0

INLINE void read_run(Tile tile, SPACE const stored_t* values, SPACE const index_t* indices, int x, Source* row) {
    row[x].values = READ(TYPE, values + x * tile.source_strides.x);
    if (IS_MAX && BACKWARD) row[x].indices = READ_INDICES(indices + x * tile.index_strides.x);
}

#endif

// Asks NVIDIA's second cache for what a slide will read in the round after. Neighbouring tiles ask for the rest.
// Deep tiles of strided rows have no registers to spare for that.
INLINE void prefetch_beyond(Tile tile, SPACE const stored_t* values, SPACE const index_t* indices, int m, int x) {
#if NVIDIA_ARCH && SLIDING && (DENSE_ROWS || !DEEP)
    const bool is_own_row = (uint)(m - (SOURCES(MIDDLE) - STEPS(MIDDLE)) / 2) < STEPS(MIDDLE);
    const bool holds_centre = (uint)(SOURCES(x) / 2 - x) < READ_RUN;
    if (!is_own_row || !holds_centre) return;
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(AT(values, CELL(1, 0, x), tile.source_strides)));
    if (IS_MAX && BACKWARD) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(AT(indices, CELL(1, 0, x), tile.index_strides)));
#endif
}

// Leaves alone the sources that lie outside the image, so one clearing serves every round.
INLINE void read_layer(Geometry g, Tile tile, int o, bool has_next, Layer* layer) {
    // A slide reads no layer that is outside.
    int3 is_checked = CELL(!SLIDING, 1, 1), lengths = g.SOURCE_LENGTHS * is_checked + 1 - is_checked;
    EACH(m, SOURCES(MIDDLE)) {
        SPACE const stored_t* values = AT(tile.sources, CELL(o, m, 0), tile.source_strides);
        SPACE const index_t* indices = AT(tile.indices, CELL(o, m, 0), tile.index_strides);
#if !STAGED && DENSE_ROWS
        PIN_ADDRESS(values);
        if (IS_MAX && BACKWARD) PIN_ADDRESS(indices);
#endif
        UNROLL for (int x = FIRST_RUN; x < SOURCES(x); x += READ_RUN) {
            bool exists = is_within((tile.first_source + CELL(o, m, x)) * is_checked, lengths);
            if (exists) read_run(tile, values, indices, x, layer->at[m]);
            if (exists && has_next) prefetch_beyond(tile, values, indices, m, x);
        }
    }
}

// Writes RUN neighbours in a row, or one vector of channels.
INLINE void write_targets(Geometry g, Tile tile, int3 first, const Cell* cells) {
    if (!is_within(tile.first_target + first, g.TARGET_LENGTHS)) return;
    VECTOR(float, WRITTEN) values;
    VECTOR(uint, WRITTEN) codes;
    EACH(i, RUN) {
        int3 at = first + (int3)(i, 0, 0);
        LANE(Values, values, i) = value_of(cells[i]);
        if (!IS_MAX && !BACKWARD) LANE(Values, values, i) *= 1.0f / window_weight(g, tile.first_target + at);
        // The codes count from the tile's first source.
        int3 start = at * g.stride;
        uint origin = IMAGE_INDICES ? -code_of(g, tile.first_source) : code_of(g, start);
        if (HAS_INDICES && !BACKWARD) LANE(Codes, codes, i) = winner(cells[i], code_of(g, max(start, -tile.first_source)), origin);
    }
    WRITE_VALUES(tile, AT(tile.targets, first, tile.target_strides), values);
    if (HAS_INDICES && !BACKWARD) WRITE_INDICES(AT(tile.indices, first, tile.index_strides), codes);
}
