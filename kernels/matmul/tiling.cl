// Which part of a product a work item is, and the parameters that every main loop takes.

#include "matmul/epilogue.cl"

// Tiles run down stripes of STRIPE_ROWS, so that those in flight together form a square and share both factors.
typedef struct {
    ulong split_stride;
    uint row_tiles;
    uint column_tiles;
    Divisor tiles;
    Divisor stripe_tiles;
    Divisor last_stripe_rows;
    Divisor batch;
    uint split_steps;
    uint steps;
    uint items;
    uint padding;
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
    uint split = item, stripe = take_digit(&split, tiling.tiles);
    const uint batch = take_digit(&split, tiling.batch), in_stripe = take_digit(&stripe, tiling.stripe_tiles);
    const bool is_last = (stripe + 1) * STRIPE_ROWS >= tiling.row_tiles;
    const uint column = is_last ? quotient(in_stripe, tiling.last_stripe_rows) : in_stripe / STRIPE_ROWS;
    const uint row = stripe * STRIPE_ROWS + in_stripe - column * (is_last ? tiling.last_stripe_rows.value : STRIPE_ROWS);
    const uint first_step = split * tiling.split_steps;
    return (Work){
        .row = row * TILE_M,
        .column = column * TILE_N,
        .batch = batch,
        .tile = item - split * tiling.batch.value * tiling.tiles.value,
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
