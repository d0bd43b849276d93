// to = alpha * from + beta * to, where axis 0 is innermost in `from` and axis 1 is innermost in `to`.
//
//        read along rows              written along columns
//      +--- tile.width ---+            +--+--+--+--+--+--+
//      | ---------------> |            |  |  |  |  |  |  |
//      | ---------------> | height     v  v  v  v  v  v  v
//      +------------------+
//
// A work-group moves one tile. Its shape is an argument, so that three channels fill a tile as well as 64 do.
// The lengths of the first three axes in the space count tiles.
//
// Rows or columns that hold no whole vectors may lie end to end. Vectors then run on from one into the next (READ_FLAT,
// WRITE_FLAT). So may small planes, in both tensors. A tile is then a stack of them (STACKED).
//
// Where lines start anywhere within a vector (READ_RAGGED, WRITE_RAGGED), their ends move an element at a time:
//
//      |..##|####|####|#...|
//
// Many long rows that start anywhere are quicker to read wholly by elements. They are cut to FIXED_WIDTH, unless that is
// 0, so that their positions are known at compile time.
//
// Along a line, every eighth vector starts in the same bank of local memory. With READ_ROTATES and WRITE_ROTATES, each
// eight work-items start with another word of theirs.

#include "common/order.cl"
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
    // From one row's cells to the next. It keeps both directions off each other's banks.
    uint pitch;
    // How many accesses make a row, and a column. Flat ones count elements.
    Divisor row, column;
    // With STACKED, the elements of a plane, and the planes of a tile.
    Divisor plane;
    uint depth;
} Tile;

#define DEFINE_EMIT(name, width)                                                                         \
    INLINE void name(global Element* to, VECTOR(STORED(TYPE), width) stored, REAL alpha, REAL beta) {    \
        if (alpha == 1 && beta == 0) {                                                                   \
            STORE_STORED(TYPE, width, to, stored);                                                       \
            return;                                                                                      \
        }                                                                                                \
        VECTOR(REAL, width) values = alpha * CONVERT(REAL, width, WIDEN(TYPE, width, stored));           \
        if (beta != 0) values += beta * CONVERT(REAL, width, LOAD(TYPE, width, to));                     \
        STORE(TYPE, width, to, values);                                                                  \
    }
DEFINE_EMIT(emit_element, 1)
DEFINE_EMIT(emit_vector, WRITE_WIDTH)

#if GROUP == 1

#define BLOCK 8
DEFINE_EMIT(emit_column, BLOCK)

// Each round rotates the bits of an element's number by one, until those of its line and its lane have changed places.
INLINE void move_block(global const Element* from, Index from_y, global Element* to, Index to_x, REAL alpha, REAL beta) {
    typedef VECTOR(STORED(TYPE), BLOCK) Line;
    Line lines[BLOCK], before[BLOCK];
    UNROLL for (uint y = 0; y < BLOCK; y++) lines[y] = LOAD_STORED(TYPE, BLOCK, from + y * from_y);
    UNROLL for (uint bit = 1; bit < BLOCK; bit *= 2) {
        UNROLL for (uint line = 0; line < BLOCK; line++) before[line] = lines[line];
        UNROLL for (uint pair = 0; pair < BLOCK / 2; pair++) {
            lines[pair] = (Line)(before[2 * pair].even, before[2 * pair + 1].even);
            lines[pair + BLOCK / 2] = (Line)(before[2 * pair].odd, before[2 * pair + 1].odd);
        }
    }
    UNROLL for (uint x = 0; x < BLOCK; x++) emit_column(to + x * to_x, lines[x], alpha, beta);
}

typedef struct {
    uint count;
    Index from_step, to_step;
} Run;

// The longer side makes the inner loop.
INLINE void move_elements(global const Element* from, global Element* to, Run inner, Run outer, REAL alpha, REAL beta) {
    if (inner.count < outer.count) {
        const Run longer = outer;
        outer = inner, inner = longer;
    }
    for (uint line = 0; line < outer.count; line++, from += outer.from_step, to += outer.to_step) {
        if (alpha == 1 && beta == 0) {
            _Pragma("unroll 8") for (size_t i = 0; i < inner.count; i++) to[i * inner.to_step] = from[i * inner.from_step];
        } else {
            for (size_t i = 0; i < inner.count; i++) emit_element(to + i * inner.to_step, from[i * inner.from_step], alpha, beta);
        }
    }
}

#else

#define READS (ELEMENTS / GROUP / READ_WIDTH)
#define WRITES (ELEMENTS / GROUP / WRITE_WIDTH)

// A tile as one of the tensors has it: lines that run along its innermost axis. If they are flat, they count as one.
typedef struct {
    global Element* corner;
    uint length, lines;
    Index step, line_step;
    Divisor accesses;
    // From one cell to the next: along a line, and across.
    uint2 pitch;
    // With STACKED, the lines of a plane may not lead on to the next plane's.
    Divisor plane;
    uint to_next_plane;
    uint width;
    bool is_flat, is_ragged;
} Side;

// Adds what is known at compile time.
INLINE Side formed(Side side, uint width, bool is_flat, bool is_ragged) {
    side.width = width, side.is_flat = is_flat, side.is_ragged = is_ragged;
    if (side.is_flat) side.length *= side.lines, side.lines = 1;
    if (side.width > 1) side.step = 1;
    return side;
}

// Positions are along a line, and which of them.
INLINE global Element* element_at(Side side, uint2 at) { return side.corner + (at.x * side.step + at.y * side.line_step); }

INLINE local CELL* cell_at(Side side, uint2 at, uint lane, local CELL* cells) {
    if (!side.is_flat) return cells + (at.x * side.pitch.x + at.y * side.pitch.y) + lane * side.pitch.x;
    const uint index = at.x + lane, to_next_line = side.pitch.y - side.accesses.value * side.pitch.x;
    const uint in_plane = index * side.pitch.x + quotient(index, side.accesses) * to_next_line;
    return cells + (STACKED ? in_plane + quotient(index, side.plane) * side.to_next_plane : in_plane);
}

// The elements of a line before its first whole vector.
INLINE uint head_of(Side side, uint line) {
    return side.is_ragged ? -((uint)(ulong)side.corner / (uint)sizeof(Element) + line * (uint)side.line_step) % side.width : 0;
}

INLINE uint2 vector_at(Side side, uint turn) {
    const uint access = turn * GROUP + get_local_id(0) % GROUP, line = side.is_flat ? 0 : quotient(access, side.accesses);
    return (uint2)(head_of(side, line) + (access - line * side.accesses.value) * side.width, line);
}

#if FIXED_WIDTH
INLINE uint2 read_at(Side side, uint turn) {
    const uint item = get_local_id(0) % GROUP;
    return (uint2)(item % FIXED_WIDTH, item / FIXED_WIDTH + turn * (GROUP / FIXED_WIDTH));
}
#else
#define read_at vector_at
#endif

INLINE bool has_vector(Side side, uint2 at) { return at.x + side.width <= side.length && at.y < side.lines; }
INLINE bool has_element(Side side, uint2 at) { return at.x < side.length && at.y < side.lines; }

// Each line has a vector's worth of work-items at either end. Those that find no element are past its length.
INLINE uint2 end_at(Side side, uint number) {
    const uint line = number / (2 * side.width), lane = number % side.width, head = min(head_of(side, line), side.length);
    const uint tail = side.length - (side.length - head) % side.width;
    return (uint2)(number & side.width ? tail + lane : lane < head ? lane : side.length, line);
}

#define EACH_END(side, number, step) \
    NO_UNROLL for (uint number = get_local_id(0); number < side.is_ragged * side.lines * 2 * side.width; number += step)

// Each round waits for memory, so it takes several.
#define ENDS_AT_ONCE (READ_FLAT ? 1 : 4)

INLINE void read_ends(Side side, local CELL* cells) {
    EACH_END(side, number, ENDS_AT_ONCE * GROUP) {
        uint2 at[ENDS_AT_ONCE];
        Element loaded[ENDS_AT_ONCE];
        UNROLL for (uint turn = 0; turn < ENDS_AT_ONCE; turn++) {
            at[turn] = end_at(side, number + turn * GROUP);
            loaded[turn] = has_element(side, at[turn]) ? *element_at(side, at[turn]) : 0;
        }
        UNROLL for (uint turn = 0; turn < ENDS_AT_ONCE; turn++)
            if (has_element(side, at[turn])) *cell_at(side, at[turn], 0, cells) = loaded[turn];
    }
}

#define ROTATION ((uint)get_local_id(0) / 8 % 4)

// Moves the word with this number to the front.
INLINE uint4 rotated(uint4 words, uint first) {
    words = first & 1 ? words.yzwx : words;
    return first & 2 ? words.zwxy : words;
}
#define ROTATED(width, packed, first) PASTE(as_, PACKED(TYPE, width))(rotated(as_uint4(packed), first))

// The lane that comes at this turn.
INLINE uint rotated_lane(uint turn, uint width, bool rotates) {
    const uint per_word = MAX(width / 4, 1);
    return rotates ? (turn / per_word + ROTATION) % 4 * per_word + turn % per_word : turn;
}

INLINE void fill_cells(Side side, uint2 at, PACKED(TYPE, READ_WIDTH) loaded, local CELL* cells) {
#if READ_ROTATES
    loaded = ROTATED(READ_WIDTH, loaded, ROTATION);
#endif
    const ELEMENTS_OF(READ_WIDTH) read = {UNPACK(TYPE, READ_WIDTH, loaded)};
    if (!READ_FLAT || side.pitch.y != side.accesses.value) {
        UNROLL for (uint lane = 0; lane < READ_WIDTH; lane++)
            *cell_at(side, at, rotated_lane(lane, READ_WIDTH, READ_ROTATES), cells) = read.lane[lane];
    } else if (READ_RAGGED || READ_ROTATES || sizeof(CELL) != sizeof(Element)) {
        // The cells lie as the elements do.
        UNROLL for (uint lane = 0; lane < READ_WIDTH; lane++)
            (cells + at.x)[rotated_lane(lane, READ_WIDTH, READ_ROTATES)] = read.lane[lane];
    } else {
        *(local PACKED(TYPE, READ_WIDTH)*)(cells + at.x) = loaded;
    }
}

// All loads are in flight before the first is used.
INLINE void read_tile(Side side, local CELL* cells) {
    side = formed(side, READ_WIDTH, READ_FLAT, READ_RAGGED);
    PIN_ADDRESS(side.corner);
    PACKED(TYPE, READ_WIDTH) loaded[READS];
    uint2 starts[READS];
    UNROLL for (uint turn = 0; turn < READS; turn++) starts[turn] = read_at(side, turn), loaded[turn] = 0;
    UNROLL for (uint turn = 0; turn < READS; turn++)
        if (has_vector(side, starts[turn])) loaded[turn] = LOAD_PACKED(TYPE, READ_WIDTH, element_at(side, starts[turn]));
    read_ends(side, cells);
    // Fixed positions all have a cell. Testing them again would make the compiler wait for a few loads at a time.
    UNROLL for (uint turn = 0; turn < READS; turn++)
        if (FIXED_WIDTH || has_vector(side, starts[turn])) fill_cells(side, starts[turn], loaded[turn], cells);
}

INLINE void write_vector(Side side, uint turn, local CELL* cells, REAL alpha, REAL beta) {
    const uint2 at = vector_at(side, turn);
    if (!has_vector(side, at)) return;
    ELEMENTS_OF(WRITE_WIDTH) stored;
    UNROLL for (uint lane = 0; lane < WRITE_WIDTH; lane++)
        stored.lane[lane] = *cell_at(side, at, rotated_lane(lane, WRITE_WIDTH, WRITE_ROTATES), cells);
#if WRITE_ROTATES
    const PACKED(TYPE, WRITE_WIDTH) packed = PACK(TYPE, WRITE_WIDTH, stored.vector);
    stored.vector = UNPACK(TYPE, WRITE_WIDTH, ROTATED(WRITE_WIDTH, packed, -ROTATION));
#endif
    emit_vector(element_at(side, at), stored.vector, alpha, beta);
}

INLINE void write_tile(Side side, local CELL* cells, REAL alpha, REAL beta) {
    side = formed(side, WRITE_WIDTH, WRITE_FLAT, WRITE_RAGGED);
    PIN_ADDRESS(side.corner);
    if (alpha == 1 && beta == 0) {
        UNROLL for (uint turn = 0; turn < WRITES; turn++) write_vector(side, turn, cells, 1, 0);
    } else {
        NO_UNROLL for (uint turn = 0; turn < WRITES; turn++) write_vector(side, turn, cells, alpha, beta);
    }
    EACH_END(side, number, GROUP) {
        const uint2 at = end_at(side, number);
        if (at.x < side.length) emit_element(element_at(side, at), *cell_at(side, at, 0, cells), alpha, beta);
    }
}

#endif

kernel GROUP_SIZE(GROUP) void transpose(Space space, BUFFER(from), BUFFER(to), REAL alpha, REAL beta, Tile tile,
                                        ulong width, ulong height, ulong depth, uint is_reversed) {
    if (FIXED_WIDTH) tile.width = FIXED_WIDTH, tile.pitch = FIXED_WIDTH | 1;
    Index index = group_number(is_reversed);
    // Tiles that write parts of one sector follow each other, so that the cache has it whole before it goes to memory.
    Index top = take_coordinate(&index, &space.axis[1]) * tile.height;
    Index left = take_coordinate(&index, &space.axis[0]) * tile.width;
    if (STACKED) index *= tile.depth;
    Offsets corner = advance(advance(locate(&space, 2, RANK, index), &space, 0, 1, left), &space, 1, 2, top);
    global Element* from = OPEN(Element, from) + corner.offset[FROM];
    global Element* to = OPEN(Element, to) + corner.offset[TO];
    uint columns = min((Index)tile.width, (Index)width - left), rows = min((Index)tile.height, (Index)height - top);
    Index from_x = space.axis[0].stride[FROM], from_y = space.axis[1].stride[FROM];
    Index to_x = space.axis[0].stride[TO], to_y = space.axis[1].stride[TO];

#if GROUP == 1
    // A CPU's cache holds the tile. Whole blocks turn in registers, and the rest goes by elements.
    const bool has_blocks = DEVICE_IS_CPU && from_x == 1 && to_y == 1;
    const uint block_columns = has_blocks ? columns / BLOCK * BLOCK : 0, block_rows = rows / BLOCK * BLOCK;
    for (uint x = 0; x < block_columns; x += BLOCK)
        for (uint y = 0; y < block_rows; y += BLOCK) move_block(from + x + y * from_y, from_y, to + x * to_x + y, to_x, alpha, beta);
    const Run beside = {columns - block_columns, from_x, to_x}, below = {rows - block_rows, from_y, to_y};
    move_elements(from + block_columns * from_x, to + block_columns * to_x, (Run){block_rows, from_y, to_y}, beside, alpha, beta);
    move_elements(from + block_rows * from_y, to + block_rows * to_y, below, (Run){columns, from_x, to_x}, alpha, beta);
#else
    local CELL cells[CELLS] __attribute__((aligned(16)));
    const uint2 pitch = (uint2)(1, tile.pitch);
    const uint planes = STACKED ? min((Index)tile.depth, (Index)depth - index) : 1;
    read_tile((Side){from, columns, rows * planes, from_x, from_y, tile.row, pitch, tile.plane, 0}, cells);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint to_next_plane = rows * tile.pitch - columns;
    const Side written = {to, rows, columns * planes, to_y, to_x, tile.column, pitch.yx, tile.plane, to_next_plane};
    write_tile(written, cells, alpha, beta);
#endif
}
