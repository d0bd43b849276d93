// The main loop for CPUs. A group is one work-item, which keeps a tile of C and one step of each factor in its cache:
//
//   sums      [column][row]
//   A         [panel][k][PANEL rows], so that the microkernel reads it as one stream of vectors
//   B         [k][column] or [column][k], whichever is a plain copy, since its elements are read one by one. The second
//             holds only a patch's columns, so that the next ones are on their way while these are multiplied
//
// Tiles and layouts are arguments, so one program serves every product of a type.

// Work items come out in tiles, and results go through the epilogue at any alignment.
#define TILE_M 1
#define TILE_N 1
#define C_ALONG_ROWS 1
#define C_FLAT 0
#define C_GUARDED 0
#define C_VECTOR 1

#include "matmul/cpu/microkernel.cl"
#include "matmul/cpu/transfer.cl"

// Distances are in elements of local memory.
typedef struct {
    uint rows, columns, depth;
    uint row_pitch, column_pitch, depth_pitch, panel_pitch;
    uint a_at, b_at, strip_at;
    uint a_along_rows, b_along_rows, c_along_rows;
} Blocking;

INLINE void pack_a(const Blocking* blocking, Source source, const Span* rows, const Span* depths, local sum_t* panels,
                   local sum_t* strip) {
    if (blocking->a_along_rows) {
        copy_lines(source, depths, 0, depths->count, rows, panels, PANEL);
        return;
    }
    for (uint row = 0; row < rows->count; row += LANES) {
        copy_lines(source, rows, row, min(row + LANES, rows->count), depths, strip, blocking->depth_pitch);
        local sum_t* target = panels + row / PANEL * blocking->panel_pitch + row % PANEL;
        transpose_strip(strip, blocking->depth_pitch, LANES, target, PANEL, LANES * PANEL, depths->count);
    }
}

INLINE void store_tile(const Blocking* blocking, Output output, const Span* rows, const Span* columns,
                       local const sum_t* sums, local sum_t* strip) {
    const uint pitch = blocking->row_pitch, strip_pitch = blocking->column_pitch;
    if (blocking->c_along_rows) {
        store_lines(output, columns, 0, columns->count, rows, sums, pitch);
        return;
    }
    for (uint row = 0; row < rows->count; row += LANES) {
        transpose_strip(sums + row, pitch, LANES * pitch, strip, strip_pitch, LANES, columns->count);
        store_lines(output, rows, row, min(row + LANES, rows->count), columns, strip, strip_pitch);
    }
}

kernel GROUP_SIZE(1) void multiply(PRODUCT_PARAMETERS, Blocking blocking, long a_span, long b_span, local char* cache) {
    local sum_t* const sums = (local sum_t*)(cache + (-(size_t)cache & (CACHE_LINE - 1)));
    local sum_t *const a_block = sums + blocking.a_at, *const b_block = sums + blocking.b_at;
    local sum_t* const strip = sums + blocking.strip_at;
    const Work work = work_item(tiling, get_group_id(0));
    const uint first_row = work.row * blocking.rows, first_column = work.column * blocking.columns;
    const Source a_source = source_of(OPEN(const input_t, a), &a, work.batch, a_span);
    const Source b_source = source_of(OPEN(const input_t, b), &b, work.batch, b_span);

    Span rows, columns, depths;
    decode(&rows, &a.layout.axes[ROWS], edges_of(&a, ROWS), first_row, blocking.rows);
    decode(&columns, &b.layout.axes[ROWS], edges_of(&b, ROWS), first_column, blocking.columns);
    if (blocking.a_along_rows) find_runs(&rows, PANEL, blocking.panel_pitch);
    if (blocking.b_along_rows) find_runs(&columns, LONGEST_SPAN, 0);

    for (uint step = 0; step < work.steps; step++) {
        const uint first_k = (work.first_step + step) * blocking.depth;
        decode(&depths, &a.layout.axes[COLUMNS], edges_of(&a, COLUMNS), first_k, blocking.depth);
        if (!blocking.a_along_rows) find_runs(&depths, LONGEST_SPAN, 0);
        pack_a(&blocking, a_source, &rows, &depths, a_block, strip);

        decode(&depths, &b.layout.axes[COLUMNS], edges_of(&b, COLUMNS), first_k, blocking.depth);
        Blocks blocks = {sums, a_block, b_block, blocking.row_pitch, blocking.panel_pitch, 1, 1};
        if (blocking.b_along_rows) {
            blocks.b_depth_stride = blocking.column_pitch;
            copy_lines(b_source, &depths, 0, depths.count, &columns, b_block, blocking.column_pitch);
            multiply_blocks(&blocks, rows.count, columns.count, depths.count, step > 0);
            continue;
        }
        blocks.b_column_stride = blocking.depth_pitch;
        find_runs(&depths, LONGEST_SPAN, 0);
        for (uint first = 0; first < columns.count; first += PATCH_COLUMNS, blocks.sums += PATCH_COLUMNS * blocking.row_pitch) {
            const uint end = min(first + PATCH_COLUMNS, columns.count);
            copy_lines(b_source, &columns, first, end, &depths, b_block, blocking.depth_pitch);
            multiply_blocks(&blocks, rows.count, end - first, depths.count, step > 0);
        }
    }

    Output output = output_for(OPEN_OUTPUT, tiling, work);
    decode(&rows, &c_layout.axes[ROWS], 0, first_row, blocking.rows);
    decode(&columns, &c_layout.axes[COLUMNS], 0, first_column, blocking.columns);
    for (uint row = 0; row < rows.count; row++) rows.offsets[row] += batch_offset(&c_layout, work.batch);
    find_runs(blocking.c_along_rows ? &rows : &columns, LONGEST_SPAN, 0);
    store_tile(&blocking, output, &rows, &columns, sums, strip);
}
