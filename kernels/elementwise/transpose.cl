// to = alpha * from + beta * to, where axis 0 is innermost in `from` and axis 1 is innermost in `to`.
//
//        read along rows              written along columns
//      +--- tile.width ---+            +--+--+--+--+--+--+
//      | ---------------> |            |  |  |  |  |  |  |
//      | ---------------> | height     v  v  v  v  v  v  v
//      +------------------+
//
// A work-group moves one tile. Its shape is an argument, so that three channels fill a tile as well as 64 do.
// The lengths of axes 0 and 1 in the space count tiles.
//
// Rows or columns too short for a vector may lie end to end. Vectors then run on from one into the next (READ_FLAT,
// WRITE_FLAT), and `tile.row` or `tile.column` counts elements.
//
// Long rows or columns of lone elements are cut to FIXED_LINE (FIXED_WIDTH, FIXED_HEIGHT). Their positions are then
// known at compile time.

#include "common/words.cl"
#include "elementwise/space.cl"

#define FROM 0
#define TO 1

typedef STORED(TYPE) Element;

#define ELEMENTS_OF(width)                  \
    union {                                 \
        VECTOR(STORED(TYPE), width) vector; \
        Element lane[width];                \
    }

typedef struct {
    uint width, height;
    // How many accesses make a row, and a column.
    Divisor row, column;
} Tile;

INLINE void emit(global Element* to, VECTOR(STORED(TYPE), WRITE_WIDTH) stored, REAL alpha, REAL beta) {
    if (alpha == 1 && beta == 0) {
        STORE_STORED(TYPE, WRITE_WIDTH, to, stored);
        return;
    }
    VECTOR(REAL, WRITE_WIDTH) values = alpha * CONVERT(REAL, WRITE_WIDTH, WIDEN(TYPE, WRITE_WIDTH, stored));
    if (beta != 0) values += beta * CONVERT(REAL, WRITE_WIDTH, LOAD(TYPE, WRITE_WIDTH, to));
    STORE(TYPE, WRITE_WIDTH, to, values);
}

#if GROUP > 1

#define READS (ELEMENTS / GROUP / READ_WIDTH)
#define WRITES (ELEMENTS / GROUP / WRITE_WIDTH)

// The position of one lane of an access: along its row or column, and which of them.
INLINE uint2 position_of(uint turn, uint lane, Divisor line, uint width, bool is_flat, bool is_fixed) {
    const uint item = get_local_id(0) % GROUP, access = turn * GROUP + item;
    if (is_fixed) return (uint2)(item % FIXED_LINE, item / FIXED_LINE + turn * (GROUP / FIXED_LINE));
    uint index = is_flat ? access * width + lane : access, along = take_digit(&index, line);
    return (uint2)(is_flat ? along : along * width + lane, index);
}

#define READ_AT(turn, lane) position_of(turn, lane, tile.row, READ_WIDTH, READ_FLAT, FIXED_WIDTH)
#define WRITE_AT(turn, lane) position_of(turn, lane, tile.column, WRITE_WIDTH, WRITE_FLAT, FIXED_HEIGHT).yx

INLINE bool is_inside(uint2 at, uint2 extent) { return at.x < extent.x && at.y < extent.y; }

// An odd pitch keeps both directions off each other's banks.
INLINE uint cell_at(Tile tile, uint2 at) { return at.y * (tile.width | 1) + at.x; }

// All loads are in flight before the first is used.
INLINE void read_tile(Tile tile, uint2 extent, global const Element* from, Index step_x, Index step_y, local CELL* cells) {
    PIN_ADDRESS(from);
    PACKED(TYPE, READ_WIDTH) loaded[READS];
    UNROLL for (uint turn = 0; turn < READS; turn++) {
        const uint2 at = READ_AT(turn, 0);
        if (FIXED_WIDTH) loaded[turn] = 0;
        if (is_inside(at, extent)) loaded[turn] = LOAD_PACKED(TYPE, READ_WIDTH, from + (at.x * step_x + at.y * step_y));
    }
    UNROLL for (uint turn = 0; turn < READS; turn++) {
        // Fixed positions all have a cell. Testing them again would make the compiler wait for a few loads at a time.
        if (!FIXED_WIDTH && !is_inside(READ_AT(turn, 0), extent)) continue;
        if (READ_FLAT && sizeof(CELL) == sizeof(Element) && tile.width % 2 == 1) {
            // The cells lie as the elements do.
            ((local PACKED(TYPE, READ_WIDTH)*)cells)[turn * GROUP + (uint)get_local_id(0)] = loaded[turn];
            continue;
        }
        const ELEMENTS_OF(READ_WIDTH) read = {UNPACK(TYPE, READ_WIDTH, loaded[turn])};
        UNROLL for (uint lane = 0; lane < READ_WIDTH; lane++) cells[cell_at(tile, READ_AT(turn, lane))] = read.lane[lane];
    }
}

INLINE void write_turn(Tile tile, uint2 extent, uint turn, local const CELL* cells, global Element* to, Index step_x,
                       Index step_y, REAL alpha, REAL beta) {
    const uint2 at = WRITE_AT(turn, 0);
    if (!is_inside(at, extent)) return;
    ELEMENTS_OF(WRITE_WIDTH) stored;
    UNROLL for (uint lane = 0; lane < WRITE_WIDTH; lane++) stored.lane[lane] = cells[cell_at(tile, WRITE_AT(turn, lane))];
    emit(to + (at.x * step_x + at.y * step_y), stored.vector, alpha, beta);
}

#endif

kernel GROUP_SIZE(GROUP) void transpose(Space space, BUFFER(from), BUFFER(to), REAL alpha, REAL beta, Tile tile,
                                        ulong width, ulong height) {
    if (FIXED_WIDTH) tile.width = FIXED_LINE;
    Index index = get_group_id(0);
    Index left = take_coordinate(&index, &space.axis[0]) * tile.width;
    Index top = take_coordinate(&index, &space.axis[1]) * tile.height;
    Offsets corner = advance(advance(locate(&space, 2, RANK, index), &space, 0, 1, left), &space, 1, 2, top);
    global const Element* from = OPEN(Element, from) + corner.offset[FROM];
    global Element* to = OPEN(Element, to) + corner.offset[TO];
    uint columns = min((Index)tile.width, (Index)width - left), rows = min((Index)tile.height, (Index)height - top);
    Index from_x = space.axis[0].stride[FROM], from_y = space.axis[1].stride[FROM];
    Index to_x = space.axis[0].stride[TO], to_y = space.axis[1].stride[TO];

#if GROUP == 1
    // A CPU's cache holds the tile.
    for (uint x = 0; x < columns; x++)
        for (uint y = 0; y < rows; y++) emit(to + x * to_x + y * to_y, from[x * from_x + y * from_y], alpha, beta);
#else
    local CELL cells[CELLS] __attribute__((aligned(16)));
    const uint2 extent = (uint2)(columns, rows);
    PIN_ADDRESS(to);
    read_tile(tile, extent, from, from_x, from_y, cells);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (alpha == 1 && beta == 0) {
        UNROLL for (uint turn = 0; turn < WRITES; turn++) write_turn(tile, extent, turn, cells, to, to_x, to_y, 1, 0);
    } else {
        NO_UNROLL for (uint turn = 0; turn < WRITES; turn++) write_turn(tile, extent, turn, cells, to, to_x, to_y, alpha, beta);
    }
#endif
}
