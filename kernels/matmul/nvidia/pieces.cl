// FP32 as the exact sum of three bf16 pieces, so that tensor cores can multiply it with no loss.
//
// Of the nine products of pieces, the three smallest lie below FP32's precision and are left out.
//
// Both factors are scaled by 2^16 first. That lifts the last bit of every float, subnormals included, into bf16's
// range. What overflows instead, like any Inf or NaN, makes its results non-finite, and those are computed again
// with plain multiply-adds (see recompute.cl). So the main loop tests nothing.

#include "common/base.cl"

#define PIECE_SCALE 0x1p16f
#define RESULT_SCALE 0x1p-32f

INLINE float low_piece(uint pair) { return as_float(pair << 16); }
INLINE float high_piece(uint pair) { return as_float(pair & 0xffff0000u); }

// Each word of `pieces` holds the same piece of two neighbours, largest piece first.
//
// Truncation is the cheaper way to split. If the other factor's pieces are rounded, the products left out still
// average zero.
INLINE void split_pair(float2 pair, bool rounded, uint pieces[3]) {
    float first = pair.x * PIECE_SCALE, second = pair.y * PIECE_SCALE;
    UNROLL for (int piece = 0; piece < 3; piece++) {
        if (rounded && piece < 2) {
            __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pieces[piece]) : "f"(second), "f"(first));
            first -= low_piece(pieces[piece]);
            second -= high_piece(pieces[piece]);
        } else {
            __asm__("prmt.b32 %0, %1, %2, 0x7632;" : "=r"(pieces[piece]) : "r"(as_uint(first)), "r"(as_uint(second)));
            first -= high_piece(as_uint(first));
            second -= high_piece(as_uint(second));
        }
    }
}

// Eight neighbours along k make one 16-byte chunk of each piece.
INLINE void split_chunk(const float values[8], uint4 chunks[3]) {
    uint pairs[4][3];
    UNROLL for (int i = 0; i < 4; i++) split_pair((float2)(values[2 * i], values[2 * i + 1]), true, pairs[i]);
    UNROLL for (int piece = 0; piece < 3; piece++)
        chunks[piece] = (uint4)(pairs[0][piece], pairs[1][piece], pairs[2][piece], pairs[3][piece]);
}
