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

#include "common/words.cl"
#include "elementwise/space.cl"

#define FROM 0
#define TO 1

typedef STORED(TYPE) Element;

#define LANES_OF(width)                     \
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

// The position of one lane of an access: along its row or column, and which of them.
INLINE uint2 position_of(uint access, uint lane, Divisor line, uint width, bool is_flat) {
    uint index = is_flat ? access * width + lane : access, along = take_digit(&index, line);
    return (uint2)(is_flat ? along : along * width + lane, index);
}

#define READ_AT(turn, lane) position_of((turn) * GROUP + item, lane, tile.row, READ_WIDTH, READ_FLAT)
#define WRITE_AT(turn, lane) position_of((turn) * GROUP + item, lane, tile.column, WRITE_WIDTH, WRITE_FLAT).yx

kernel GROUP_SIZE(GROUP) void transpose(Space space, BUFFER(from), BUFFER(to), REAL alpha, REAL beta, Tile tile,
                                        ulong width, ulong height) {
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
    // An odd pitch keeps both directions off each other's banks.
    local CELL cells[CELLS] __attribute__((aligned(16)));
    uint pitch = tile.width | 1, item = get_local_id(0);

    // All loads are in flight before the first is used.
    PACKED(TYPE, READ_WIDTH) loaded[ELEMENTS / GROUP / READ_WIDTH];
    UNROLL for (uint turn = 0; turn < ELEMENTS / GROUP / READ_WIDTH; turn++) {
        uint2 at = READ_AT(turn, 0);
        if (at.x < columns && at.y < rows)
            loaded[turn] = LOAD_PACKED(TYPE, READ_WIDTH, from + (at.x * from_x + at.y * from_y));
    }
    UNROLL for (uint turn = 0; turn < ELEMENTS / GROUP / READ_WIDTH; turn++) {
        if (READ_AT(turn, 0).x >= columns || READ_AT(turn, 0).y >= rows) continue;
        if (READ_FLAT && sizeof(CELL) == sizeof(Element) && pitch == tile.width) {
            ((local PACKED(TYPE, READ_WIDTH)*)cells)[turn * GROUP + item] = loaded[turn];
            continue;
        }
        const LANES_OF(READ_WIDTH) read = {UNPACK(TYPE, READ_WIDTH, loaded[turn])};
        UNROLL for (uint lane = 0; lane < READ_WIDTH; lane++)
            cells[READ_AT(turn, lane).y * pitch + READ_AT(turn, lane).x] = read.lane[lane];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint turn = 0; turn < ELEMENTS / GROUP / WRITE_WIDTH; turn++) {
        uint2 at = WRITE_AT(turn, 0);
        if (at.x >= columns || at.y >= rows) continue;
        LANES_OF(WRITE_WIDTH) stored;
        UNROLL for (uint lane = 0; lane < WRITE_WIDTH; lane++)
            stored.lane[lane] = cells[WRITE_AT(turn, lane).y * pitch + WRITE_AT(turn, lane).x];
        emit(to + (at.x * to_x + at.y * to_y), stored.vector, alpha, beta);
    }
#endif
}
