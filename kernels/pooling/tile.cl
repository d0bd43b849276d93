// One item pools a small box in registers, reading each of its sources once. Sources are x going forward and dy going
// backward; targets are the other. Along one axis, with a window of 3, a stride of 2 and 2 steps:
//
//   forward    sources  0 1 2 3 4        backward   sources  0   1   2
//                       \_|_/\_|_/                           |  /|\ /|
//              targets    0    1                    targets  0 1 2 3
//
//   SIZE_x, STRIDE_x   the window, and likewise for y and z
//   STEPS_x            how many strides a tile spans
//   STAGED             sources and targets are in local memory, and targets are floats

#include "pooling/cells.cl"
#include "pooling/geometry.cl"

#define BY_AXIS(name) ((int3)(name(x), name(y), name(z)))
#define SIZE(axis) SIZE_##axis
#define STRIDE(axis) STRIDE_##axis
#define STEPS(axis) STEPS_##axis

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

#define EACH(index, count) UNROLL for (int index = 0; index < (count); index++)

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
#define WRITE_VALUES(tile, to, values) BLEND_ONCE(LANES, to, values, tile.repeated, tile.alpha, tile.beta)
#define WRITE_INDICES(to, codes) STORE(INDEX_TYPE, LANES, to, codes)
#endif

// The pointers are to the tile's first source and first target, which may lie outside their tensors.
typedef struct {
    int3 first_source, first_target;
    SPACE const stored_t* sources;
    SPACE target_t* targets;
    SPACE index_t* indices;
    int3 source_strides, target_strides, index_strides;
    int repeated;
    float alpha, beta;
} Tile;

// Puts what is known at compile time in place of the arguments.
INLINE Geometry specialised(Geometry g) {
    g.size = BY_AXIS(SIZE);
    g.stride = BY_AXIS(STRIDE);
    if (!DEEP) g.input.z = g.output.z = 1, g.pad.z = 0;
    if (DENSE_ROWS) g.x.x = g.y.x = g.indices.x = 1;
    return g;
}

INLINE int3 first_source(Geometry g, int3 tile) {
    int3 step = tile * BY_AXIS(STEPS);
    return BACKWARD ? step + g.pad / g.stride - (BY_AXIS(REACH) - 1) : window_start(g, step);
}

INLINE int3 first_target(Geometry g, int3 tile) {
    return tile * BY_AXIS(TARGETS) - (BACKWARD ? g.pad % g.stride : (int3)(0));
}

INLINE int3 spatial(Strides strides) { return (int3)((int)strides.x, (int)strides.y, (int)strides.z); }

#define AT(pointer, at, strides) ((pointer) + ((at).z * (strides).z + (at).y * (strides).y) + (at).x * (strides).x)

INLINE Cell read_source(Geometry g, Tile tile, int3 at) {
    PackedValues packed = PACKED_NEUTRAL;
    if (is_within(tile.first_source + at, g.SOURCE_LENGTHS)) {
        packed = READ(TYPE, AT(tile.sources, at, tile.source_strides));
    }
    Cell cell = cell_of(packed, code_of(g, at));
#if BACKWARD && !IS_MAX
    cell.value *= 1.0f / window_weight(g, tile.first_source + at);
#endif
    return cell;
}

INLINE void write_target(Geometry g, Tile tile, int3 at, Cell cell) {
    int3 target = tile.first_target + at;
    if (!is_within(target, g.TARGET_LENGTHS)) return;
    Values values = value_of(cell);
    if (!IS_MAX && !BACKWARD) values *= 1.0f / window_weight(g, target);
    WRITE_VALUES(tile, AT(tile.targets, at, tile.target_strides), values);
#if HAS_INDICES && !BACKWARD
    // The codes count from the tile's first source.
    int3 start = at * g.stride;
    Codes code = winner(cell, code_of(g, max(start, -tile.first_source)));
    code += IMAGE_INDICES ? code_of(g, tile.first_source) : -code_of(g, start);
    WRITE_INDICES(AT(tile.indices, at, tile.index_strides), code);
#endif
}

#if IS_MAX && BACKWARD

// Each gradient is offered to every target in its window, and taken by the one that its index names.
INLINE void pool_tile(Geometry g, Tile tile) {
    Values sums[TARGETS(z)][TARGETS(y)][TARGETS(x)];
    EACH(z, TARGETS(z)) EACH(y, TARGETS(y)) EACH(x, TARGETS(x)) sums[z][y][x] = 0;
    EACH(z, SOURCES(z)) EACH(y, SOURCES(y)) EACH(x, SOURCES(x)) {
        int3 at = (int3)(x, y, z), start = (at - (BY_AXIS(REACH) - 1)) * g.stride;
        Values gradient = read_source(g, tile, at).value;
        PackedIndices index = 0;
        if (is_within(tile.first_source + at, g.output)) index = READ(INDEX_TYPE, AT(tile.indices, at, tile.index_strides));
        Codes code = CONVERT(uint, LANES, UNPACK(INDEX_TYPE, LANES, index));
        // Only the part of the window that meets the tile.
        EACH(k, MIN(SIZE(z), TARGETS(z))) EACH(j, MIN(SIZE(y), TARGETS(y))) EACH(i, MIN(SIZE(x), TARGETS(x))) {
            int3 target = (int3)(MAX(start.x, 0) + i, MAX(start.y, 0) + j, MAX(start.z, 0) + k);
            if (!is_within(target, BY_AXIS(TARGETS)) || !is_within(target - start, g.size)) continue;
            uint wanted = code_of(g, IMAGE_INDICES ? tile.first_target + target : target - start);
            Values sum = sums[target.z][target.y][target.x];
            sums[target.z][target.y][target.x] = code == wanted ? sum + gradient : sum;
        }
    }
    EACH(z, TARGETS(z)) EACH(y, TARGETS(y)) EACH(x, TARGETS(x)) {
        write_target(g, tile, (int3)(x, y, z), (Cell){sums[z][y][x], (Codes)(0)});
    }
}

#else

// Pools the cells from `first` up to `end` outward from a multiple of `reach`. Overlapping windows then repeat each
// other's partial results, which the compiler computes once: at most three operations a window, whatever its size.
INLINE Cell pool_line(const Cell* line, int first, int end, int reach) {
    int pivot = MIN(DIVIDE_UP(first, reach) * reach, end);
    Cell before = NO_CELL, after = NO_CELL;
    EACH(k, reach) {
        if (pivot - 1 - k >= first) before = k == 0 ? line[pivot - 1] : combine(line[pivot - 1 - k], before);
        if (pivot + k < end) after = k == 0 ? line[pivot] : combine(after, line[pivot + k]);
    }
    if (pivot == first) return after;
    if (pivot == end) return before;
    return combine(before, after);
}

#define POOL_LINE(axis, line) pool_line(line, FIRST_SOURCE(axis, axis), END_SOURCE(axis, axis), REACH(axis))

// Sums and maxima are separable: along x, then y, then z.
INLINE void pool_tile(Geometry g, Tile tile) {
    Cell pillars[TARGETS(y)][TARGETS(x)][SOURCES(z)];
    EACH(z, SOURCES(z)) {
        Cell columns[TARGETS(x)][SOURCES(y)];
        EACH(y, SOURCES(y)) {
            Cell row[SOURCES(x)];
            EACH(x, SOURCES(x)) row[x] = read_source(g, tile, (int3)(x, y, z));
            EACH(x, TARGETS(x)) columns[x][y] = POOL_LINE(x, row);
        }
        EACH(y, TARGETS(y)) EACH(x, TARGETS(x)) pillars[y][x][z] = POOL_LINE(y, columns[x]);
    }
    EACH(z, TARGETS(z)) EACH(y, TARGETS(y)) EACH(x, TARGETS(x)) {
        write_target(g, tile, (int3)(x, y, z), POOL_LINE(z, pillars[y][x]));
    }
}

#endif
