// Writes a factor as a packed image (see swizzle.cl): in pieces if it is f32.
//
// A work-item makes one 16-byte chunk of k for each of several rows.

#define USES_PTX

#include "matmul/view.cl"
#include "matmul/nvidia/pieces.cl"
#include "matmul/nvidia/swizzle.cl"

#define CHUNK 8
#define ROWS_PER_PASS (ITEMS / CHUNKS_PER_GROUP)

typedef union {
    input_t values[CHUNK];
    PACKED(INPUT, FACTOR_VECTOR) vectors[CHUNK / FACTOR_VECTOR];
    uint4 whole;
} Chunk;

kernel GROUP_SIZE(ITEMS) void pack(BUFFER(source), Factor factor, BUFFER(image), ImageSize size, Divisor depth_blocks,
                                   Divisor row_blocks) {
    uint batch = get_group_id(0);
    const uint item = get_local_id(0) % ITEMS;
    const uint k = (take_digit(&batch, depth_blocks) * CHUNKS_PER_GROUP + item % CHUNKS_PER_GROUP) * CHUNK;
    const uint first_row = take_digit(&batch, row_blocks) * (ROWS_PER_PASS * PASSES) + item / CHUNKS_PER_GROUP;
    if (k / TILE_K >= size.steps) return;

    Place depths[CHUNK / FACTOR_VECTOR];
    UNROLL for (uint i = 0; i < CHUNK / FACTOR_VECTOR; i++) depths[i] = depth_place(&factor, FORM(FACTOR), k + i * FACTOR_VECTOR);
    Chunk chunks[PASSES];
    UNROLL for (uint pass = 0; pass < PASSES; pass++) {
        Place row = row_place(&factor, FORM(FACTOR), batch, first_row + pass * ROWS_PER_PASS);
        UNROLL for (uint i = 0; i < CHUNK / FACTOR_VECTOR; i++) {
            global const input_t* address = OPEN(const input_t, source) + (row.offset + depths[i].offset);
            chunks[pass].vectors[i] = 0;
            if (!is_absent(&factor, FORM(FACTOR), row, depths[i])) chunks[pass].vectors[i] = LOAD_PACKED(INPUT, FACTOR_VECTOR, address);
        }
    }
    UNROLL for (uint pass = 0; pass < PASSES; pass++) {
        const uint row = first_row + pass * ROWS_PER_PASS;
        if (row >= size.rows) return;
#if PIECES == 3
        uint4 pieces[3];
        split_chunk(chunks[pass].values, pieces);
#else
        // Reading lone elements back as a whole would send them through memory.
        uint4 pieces[1] = {FACTOR_VECTOR == 1 ? as_uint4((ushort8)(FIRST(8, chunks[pass].values))) : chunks[pass].whole};
#endif
        UNROLL for (uint piece = 0; piece < PIECES; piece++) {
            ulong block = offset_in_image(size, batch, k / TILE_K, piece, row & ~7u);
            *(global uint4*)(OPEN(uchar, image) + block + in_slab(LINE_BYTES, row % 8, 2 * (k % TILE_K))) = pieces[piece];
        }
    }
}
