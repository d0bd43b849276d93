// Reads f32 from a staged tile of A into the registers that tensor cores take, splitting it on the way.

#include "matmul/nvidia/band.cl"
#include "matmul/nvidia/pieces.cl"
#include "matmul/nvidia/staging.cl"

typedef struct {
    uint words[3][SLICES][4];
} Pieces;

// Where an item's reads of a band start.
INLINE uint fragment_offset(uint first_row, uint item) {
    return pinned(staged_offset(A_ALONG_ROWS, TILE_M, first_row + fragment_row(item), fragment_column(item)));
}

INLINE Pieces read_pieces(local const uchar* tile, uint offset) {
    Pieces pieces;
    UNROLL for (uint i = 0; i < 4 * SLICES; i++) {
        local const float* first = (local const float*)(tile + staged_beyond(offset, A_ALONG_ROWS, TILE_M, i % 2 * 8, i / 2 * 8));
        uint words[3];
        split_pair(A_ALONG_ROWS ? (float2)(first[0], first[TILE_M]) : *(local const float2*)first, false, words);
        UNROLL for (uint piece = 0; piece < 3; piece++) pieces.words[piece][i / 4][i % 4] = words[piece];
    }
    return pieces;
}

// Tensor cores truncate as they accumulate. So one step's six products go into a sum of their own, the small ones first,
// and FP32 units, which round, add that to the total.
#define FOR_EACH_PAIRING(a_piece, b_piece)                \
    UNROLL for (int b_piece = 2; b_piece >= 0; b_piece--) \
        UNROLL for (int a_piece = 2 - b_piece; a_piece >= 0; a_piece--)
