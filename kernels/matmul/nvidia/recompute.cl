// Finishes a warp's sums of pieces. Where pieces could not hold the data, or k is 1, plain multiply-adds start over.
//
// That is rare, but every program compiles it. So it is short rather than fast.

#include "matmul/nvidia/band.cl"
#include "matmul/nvidia/pieces.cl"

typedef struct {
    global const float* data;
    const Factor* factor;
    Form form;
} Original;

// A packed factor's own form is not compiled in, so it takes the most general one.
#define OPEN_ORIGINAL(name, NAME) \
    ((Original){OPEN(const float, name), &name, {.flat = NAME##_FLAT, .guarded = NAME##_GUARDED || NAME##_PACKED}})

INLINE float original_at(Original factor, Place row, uint k) {
    return element_at(factor.data, factor.factor, factor.form, row, depth_place(factor.factor, factor.form, k));
}

// Each lane loads one row of A and one of B for the whole warp.
INLINE void recompute(Original a, Original b, Work work, uint first_row, uint item, float* sums) {
    const uint lane = item % 32, end = min((work.first_step + work.steps) * TILE_K, a.factor->layout.axes[COLUMNS].length);
    const Place row = row_place(a.factor, a.form, work.batch, first_row + fragment_row(item) + lane % 2 * 8);
    NO_UNROLL for (uint first = 0; first < TILE_N; first += BLOCK_COLUMNS) {
        const Place column = row_place(b.factor, b.form, work.batch, work.column + first + lane);
        float block[BLOCK_SUMS] = {0};
        NO_UNROLL for (uint k = work.first_step * TILE_K; k < end; k++) {
            const float of_a = original_at(a, row, k), of_b = original_at(b, column, k);
            const float upper = from_lane(of_a, lane & ~1u), lower = from_lane(of_a, lane | 1);
            UNROLL for (uint i = 0; i < BLOCK_SUMS / 2; i++) {
                const float value = from_lane(of_b, i / 2 * 8 + i % 2 + fragment_column(item));
                const uint at = i / 2 * 4 + i % 2;
                block[at] = fma(upper, value, block[at]);
                block[at + 2] = fma(lower, value, block[at + 2]);
            }
        }
        // Registers cannot be indexed, so the blocks are shifted in from the end.
        UNROLL for (uint i = 0; i < SUMS - BLOCK_SUMS; i++) sums[i] = sums[i + BLOCK_SUMS];
        UNROLL for (uint i = 0; i < BLOCK_SUMS; i++) sums[SUMS - BLOCK_SUMS + i] = block[i];
    }
}

INLINE void finish_sums(Original a, Original b, Work work, uint first_row, uint item, float* sums) {
    // Zero times a sum is NaN exactly when the sum is not finite.
    float probes[4] = {0};
    UNROLL for (uint i = 0; i < SUMS; i++) {
        probes[i % 4] = fma(sums[i], 0.0f, probes[i % 4]);
        sums[i] *= RESULT_SCALE;
    }
    // Tensor cores would truncate a lone product, which errs over twice as much as rounding it.
    const bool is_lone = a.factor->layout.axes[COLUMNS].length == 1;
    if (any_lane(probes[0] + probes[1] + probes[2] + probes[3] != 0.0f) || is_lone) recompute(a, b, work, first_row, item, sums);
}
