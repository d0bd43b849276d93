// Which part of a product a work item is, and the parameters that every main loop takes.

#include "matmul/epilogue.cl"

// Tiles that run together should form a square, to share both factors in the cache.
#define BAND_ROWS 12

typedef struct {
    ulong split_stride;
    uint row_tiles;
    uint column_tiles;
    uint batch;
    uint split_steps;
    uint steps;
    uint items;
} Tiling;

#define PRODUCT_PARAMETERS BUFFER(a), Factor a, BUFFER(b), Factor b, Tiling tiling, OUTPUT_PARAMETERS

typedef struct {
    uint row;
    uint column;
    uint batch;
    uint tile;  // Counted over the whole batch.
    uint split;
    uint first_step;
    uint steps;
} Work;

INLINE Work work_item(Tiling tiling, uint item) {
    uint tiles = tiling.row_tiles * tiling.column_tiles, layer = item / tiles, tile = item - layer * tiles;
    uint band = tile / tiling.column_tiles / BAND_ROWS * BAND_ROWS, in_band = tile - band * tiling.column_tiles;
    uint height = min((uint)BAND_ROWS, tiling.row_tiles - band), column = in_band / height;
    uint split = layer / tiling.batch, first_step = split * tiling.split_steps;
    return (Work){
        .row = (band + in_band - column * height) * TILE_M,
        .column = column * TILE_N,
        .batch = layer - split * tiling.batch,
        .tile = item - split * tiling.batch * tiles,
        .split = split,
        .first_step = first_step,
        .steps = min(tiling.split_steps, tiling.steps - first_step),
    };
}

// Splits that a second kernel adds up each have a C of their own.
INLINE Output output_for(Output output, Tiling tiling, Work work) {
    output.data += work.split * tiling.split_stride;
    return output;
}
