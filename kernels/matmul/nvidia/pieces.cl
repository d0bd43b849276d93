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

INLINE uint leading_pieces(float2 pair, bool rounded) {
    uint word;
    if (rounded) __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(pair.y), "f"(pair.x));
    else __asm__("prmt.b32 %0, %1, %2, 0x7632;" : "=r"(word) : "r"(as_uint(pair.x)), "r"(as_uint(pair.y)));
    return word;
}

// Each word of `pieces` holds the same piece of two neighbours, largest piece first.
//
// Truncation is the cheaper way to split. If the other factor's pieces are rounded, the products left out still
// average zero.
INLINE void split_pair(float2 pair, bool rounded, uint* pieces) {
    // Scaling the first pieces as a pair takes one instruction, and the rest is scaled as they are subtracted.
    __asm__("{ .reg .b32 scale, zero; mov.b32 scale, 0x47804780; mov.b32 zero, 0x80008000; fma.rn.bf16x2 %0, %1, scale, zero; }"
            : "=r"(pieces[0]) : "r"(leading_pieces(pair, rounded)));
    pair = (float2)(fma(pair.x, PIECE_SCALE, -low_piece(pieces[0])), fma(pair.y, PIECE_SCALE, -high_piece(pieces[0])));
    pieces[1] = leading_pieces(pair, rounded);
    pieces[2] = leading_pieces(pair - (float2)(low_piece(pieces[1]), high_piece(pieces[1])), false);
}

// Eight neighbours along k make one 16-byte chunk of each piece.
INLINE void split_chunk(const float* values, uint4* chunks) {
    uint pairs[4][3];
    UNROLL for (int i = 0; i < 4; i++) split_pair((float2)(values[2 * i], values[2 * i + 1]), true, pairs[i]);
    UNROLL for (int piece = 0; piece < 3; piece++)
        chunks[piece] = (uint4)(pairs[0][piece], pairs[1][piece], pairs[2][piece], pairs[3][piece]);
}
