// A band is 64 rows of a tile, held by four warps in the order that tensor cores produce:
//
//   sums[4 * j + 0], [4 * j + 1]   row 16 * warp + lane / 4,       columns 8 * j + 2 * (lane % 4) and the next
//   sums[4 * j + 2], [4 * j + 3]   eight rows further down,        the same columns
//
// It reaches C through local memory, a few columns at a time, so that stores are wide and coalesced in C's direction.

#include "matmul/tiling.cl"

#define BAND 64
#define BAND_ITEMS 128
#define SUMS (TILE_N / 2)

#define BLOCK_COLUMNS (TILE_N % 32 == 0 ? 32 : 16)
#define BLOCK_ALONG (C_ALONG_ROWS ? BAND : BLOCK_COLUMNS)
#define BLOCK_ACROSS (C_ALONG_ROWS ? BLOCK_COLUMNS : BAND)
#define BLOCK_PITCH (BLOCK_ALONG + (C_ALONG_ROWS ? 4 : 8))

typedef struct __attribute__((aligned(16))) {
    sum_t block[BLOCK_ACROSS * BLOCK_PITCH];
    Line rows[BAND];
    Line columns[TILE_N];
} BandStorage;

INLINE uint fragment_row(uint item) { return item / 32 * 16 + item % 32 / 4; }
INLINE uint fragment_column(uint item) { return item % 4 * 2; }

INLINE float from_lane(float value, uint lane) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(lane));
    return value;
}

// Tells the compiler that a warp agrees on a value, which can then live in uniform registers.
INLINE uint uniform(uint value) { return as_uint(from_lane(as_float(value), 0)); }

// A barrier for some of a group's warps. Number 0 is the whole group's.
INLINE void meet(uint number, uint items) { __asm__ volatile("bar.sync %0, %1;" ::"r"(number), "r"(items) : "memory"); }

// Lines are aligned to 16 bytes, which is less than eight floats would claim.
INLINE results_t read_results(local const sum_t* first) {
#if C_VECTOR == 8
    return (results_t)(((local const float4*)first)[0], ((local const float4*)first)[1]);
#else
    return *(local const results_t*)first;
#endif
}

INLINE void store_band(Output output, Work work, uint first_row, const sum_t* sums, local BandStorage* storage,
                       uint item, uint barrier_number) {
    const uint lanes = BLOCK_ALONG / C_VECTOR, along = item % lanes * C_VECTOR;
    UNROLL for (uint first = 0; first < TILE_N; first += BLOCK_COLUMNS) {
        meet(barrier_number, BAND_ITEMS);
        if (first == 0) {
            if (item < BAND) storage->rows[item] = output_row(output, work.batch, first_row + item);
            for (uint column = item; column < TILE_N; column += BAND_ITEMS)
                storage->columns[column] = output_column(output, work.column + column);
        }
        UNROLL for (uint i = 0; i < BLOCK_COLUMNS / 2; i += 2) {
            uint row = fragment_row(item) + i % 4 * 4, column = fragment_column(item) + i / 4 * 8;
            sum_t left = sums[first / 2 + i], right = sums[first / 2 + i + 1];
#if C_ALONG_ROWS
            storage->block[column * BLOCK_PITCH + row] = left;
            storage->block[(column + 1) * BLOCK_PITCH + row] = right;
#else
            *(local VECTOR(COMPUTED(INPUT), 2)*)&storage->block[row * BLOCK_PITCH + column] =
                (VECTOR(COMPUTED(INPUT), 2))(left, right);
#endif
        }
        meet(barrier_number, BAND_ITEMS);

        // All reads of local memory come first, or each would wait for the store before it.
        const uint runs = MIN(BLOCK_ACROSS * lanes / BAND_ITEMS, 4);
        const Line fixed = C_ALONG_ROWS ? storage->rows[along] : storage->columns[first + along];
        NO_UNROLL for (uint pass = 0; pass < BLOCK_ACROSS; pass += runs * BAND_ITEMS / lanes) {
            results_t results[4];
            Line lines[4];
            UNROLL for (uint i = 0; i < runs; i++) {
                uint line = item / lanes + pass + i * BAND_ITEMS / lanes;
                lines[i] = C_ALONG_ROWS ? storage->columns[first + line] : storage->rows[line];
                results[i] = read_results(storage->block + line * BLOCK_PITCH + along);
            }
            UNROLL for (uint i = 0; i < runs; i++)
                store_results(output, C_ALONG_ROWS ? fixed : lines[i], C_ALONG_ROWS ? lines[i] : fixed, results[i]);
        }
    }
}
