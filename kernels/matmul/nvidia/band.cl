// A band is 64 rows of a tile, held by four warps in the order that tensor cores produce:
//
//   sums[4 * j + 0], [4 * j + 1]   row 16 * warp + lane / 4,       columns 8 * j + 2 * (lane % 4) and the next
//   sums[4 * j + 2], [4 * j + 3]   eight rows further down,        the same columns
//
// It reaches C through local memory, a few columns at a time, so that stores are wide and coalesced in C's direction.

#include "matmul/nvidia/warp.cl"
#include "matmul/tiling.cl"

#define BAND 64
#define BAND_ITEMS 128
#define SUMS (TILE_N / 2)

#define BLOCK_COLUMNS (TILE_N % 32 == 0 ? 32 : 16)
#define BLOCK_SUMS (BLOCK_COLUMNS / 2)
#define BLOCK_ALONG (C_ALONG_ROWS ? BAND : BLOCK_COLUMNS)
#define BLOCK_ACROSS (C_ALONG_ROWS ? BLOCK_COLUMNS : BAND)
#define BLOCK_PITCH (BLOCK_ALONG + (C_ALONG_ROWS ? 4 : 8))

typedef struct __attribute__((aligned(16))) {
    sum_t block[BLOCK_ACROSS * BLOCK_PITCH];
    Line rows[BANDS * BAND];
    Line columns[TILE_N];
} BandStorage;

// One of the four warps' items, and what they share.
typedef struct {
    local BandStorage* storage;
    uint item;
    uint barrier;
} Team;

INLINE uint fragment_row(uint item) { return item / 32 * 16 + item % 32 / 4; }
INLINE uint fragment_column(uint item) { return item % 4 * 2; }

// Lines are aligned to 16 bytes, which is less than eight floats would claim.
INLINE results_t read_results(local const sum_t* first) {
#if C_VECTOR == 8
    return (results_t)(((local const float4*)first)[0], ((local const float4*)first)[1]);
#else
    return *(local const results_t*)first;
#endif
}

// Call it before the main loop, where the first tiles are still on their way.
INLINE void decode_lines(Output output, Work work, uint first_row, Team team) {
    meet(team.barrier, BAND_ITEMS);
    if (team.item < BANDS * BAND) team.storage->rows[team.item] = output_row(output, work.batch, work.row + first_row + team.item);
    UNROLL for (uint first = 0; first < TILE_N; first += BAND_ITEMS) {
        const uint column = first + team.item;
        if (column < TILE_N) team.storage->columns[column] = output_column(output, work.column + column);
    }
}

#define LINE_ITEMS (BLOCK_ALONG / C_VECTOR)
#define TEAM_LINES (BAND_ITEMS / LINE_ITEMS)

// Reads several lines at once, or each read would wait for the store before it.
INLINE void store_block(Output output, Line fixed, local const Line* lines, local const sum_t* block, uint item, uint at_once) {
    lines += item / LINE_ITEMS;
    block += item / LINE_ITEMS * BLOCK_PITCH + item % LINE_ITEMS * C_VECTOR;
    NO_UNROLL for (uint pass = 0; pass < BLOCK_ACROSS; pass += at_once * TEAM_LINES) {
        results_t results[4];
        Line own[4];
        UNROLL for (uint i = 0; i < at_once; i++) {
            own[i] = lines[pass + i * TEAM_LINES];
            results[i] = read_results(block + (pass + i * TEAM_LINES) * BLOCK_PITCH);
        }
        UNROLL for (uint i = 0; i < at_once; i++) store_results(output, fixed, own[i], results[i]);
    }
}

INLINE void write_block(local sum_t* block, const sum_t* sums, uint item) {
    UNROLL for (uint i = 0; i < BLOCK_SUMS; i += 2) {
        const uint row = fragment_row(item) + i % 4 * 4, column = fragment_column(item) + i / 4 * 8;
#if C_ALONG_ROWS
        block[column * BLOCK_PITCH + row] = sums[i];
        block[(column + 1) * BLOCK_PITCH + row] = sums[i + 1];
#else
        *(local VECTOR(COMPUTED(INPUT), 2)*)&block[row * BLOCK_PITCH + column] = (VECTOR(COMPUTED(INPUT), 2))(FIRST(2, sums + i));
#endif
    }
}

// A loop is quicker to compile, but keeps all sums in registers to its end. Only f32 has enough to spare by then.
#if PIECES == 3
#define UNROLL_BLOCKS NO_UNROLL
// Given an equality instead, the compiler would index the sums by the loop's counter, and move them to memory.
#define SELECTOR(block) pinned(1 << (block))
#else
#define UNROLL_BLOCKS UNROLL
#define SELECTOR(block) (1 << (block))
#endif

INLINE void store_band(Output output, uint band, const sum_t* sums, Team team) {
    local BandStorage* storage = team.storage;
    local const Line* rows = storage->rows + band * BAND;
    const uint item = team.item, along = item % LINE_ITEMS * C_VECTOR;
    Output overwriting = output;
    overwriting.beta = 0;
    UNROLL_BLOCKS for (uint first = 0; first < TILE_N; first += BLOCK_COLUMNS) {
        if (band > 0 || first > 0) meet(team.barrier, BAND_ITEMS);
        const uint selector = SELECTOR(first / BLOCK_COLUMNS);
        UNROLL for (uint block = 0; block < SUMS / BLOCK_SUMS; block++)
            if (selector & 1 << block) write_block(storage->block, sums + block * BLOCK_SUMS, item);
        meet(team.barrier, BAND_ITEMS);
        const Line fixed = C_ALONG_ROWS ? rows[along] : storage->columns[first + along];
        local const Line* lines = C_ALONG_ROWS ? storage->columns + first : rows;
        // Blending is rare, and would double the instructions even where it is switched off.
        if (WRITES_PARTIALS || output.beta == 0) store_block(overwriting, fixed, lines, storage->block, item, MIN(BLOCK_ACROSS / TEAM_LINES, 4));
        else store_block(output, fixed, lines, storage->block, item, 1);
    }
}
