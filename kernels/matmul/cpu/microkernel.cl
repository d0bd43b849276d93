// Multiplies packed blocks, a patch of up to PANEL_VECTORS x PATCH_COLUMNS registers at a time.

#include "matmul/cpu/lanes.cl"

typedef struct {
    local sum_t* sums;
    local const sum_t* a;
    local const sum_t* b;
    size_t sums_pitch, panel_pitch, b_column_stride, b_depth_stride;
} Blocks;

// PoCL unrolls a function's loops before it inlines the function, so their bounds cannot be arguments.
#define FOR_EACH_REGISTER                              \
    UNROLL for (int j = 0; j < PATCH_COLUMNS; j++)     \
        UNROLL for (int i = 0; i < PANEL_VECTORS; i++) \
            if (j < columns && i < vectors)

// Each step's sum starts from zero, which keeps the rounding errors of a long k small.
INLINE void multiply_patch(Blocks at, int vectors, int columns, size_t depth, bool accumulates) {
    lanes_t sums[PATCH_COLUMNS][PANEL_VECTORS] = {{0}};
    NO_UNROLL for (size_t k = 0; k < depth; k++) {
        FOR_EACH_REGISTER
            sums[j][i] += LANES_AT(at.a + k * PANEL + i * LANES) * (at.b + j * at.b_column_stride)[k * at.b_depth_stride];
    }
    if (accumulates) {
        FOR_EACH_REGISTER sums[j][i] += LANES_AT(at.sums + j * at.sums_pitch + i * LANES);
    }
    FOR_EACH_REGISTER LANES_AT(at.sums + j * at.sums_pitch + i * LANES) = sums[j][i];
}

// Edges take smaller patches: whole vectors and pairs of columns. What they compute past the tile is never stored.
OUT_OF_LINE void multiply_blocks(const Blocks* blocks, uint rows, uint columns, uint depth, bool accumulates) {
    for (uint column = 0, width; column < columns; column += width) {
        width = columns - column >= PATCH_COLUMNS - 1 ? PATCH_COLUMNS : 2;
        for (uint row = 0; row < rows; row += PANEL) {
            Blocks at = *blocks;
            at.sums += column * at.sums_pitch + row;
            at.a += row / PANEL * at.panel_pitch;
            at.b += column * at.b_column_stride;
            const uint wanted = min(DIVIDE_UP(rows - row, LANES), (uint)PANEL_VECTORS);
#define TRY(vectors)                                                                            \
    if (vectors <= PANEL_VECTORS && wanted == vectors) {                                        \
        if (width == PATCH_COLUMNS) multiply_patch(at, vectors, PATCH_COLUMNS, depth, accumulates); \
        else multiply_patch(at, vectors, 2, depth, accumulates);                                \
    }
            TRY(1) TRY(2) TRY(3) TRY(4)
        }
    }
}
