// Finishes a warp's sums of pieces. Where pieces could not hold the data, plain multiply-adds start over.

#include "matmul/nvidia/band.cl"
#include "matmul/nvidia/pieces.cl"

// Decodes any factor. Speed matters little here, and a packed factor's own form is not compiled in.
#define ANY_FORM ((Form){.guarded = true, .vector = 1})

typedef struct {
    global const float* data;
    const Factor* factor;
} Original;

INLINE bool any_lane(bool condition) {
    uint any;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
                     : "=r"(any) : "r"((uint)condition));
    return any;
}

INLINE void recompute(Original a, Original b, Work work, uint row, uint item, float* sums) {
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = 0;
    const uint end = min((work.first_step + work.steps) * TILE_K, a.factor->layout.axes[COLUMNS].length);
    Place rows[2], columns[DIVIDE_UP(TILE_N, 32)];
    UNROLL for (uint i = 0; i < 2; i++) rows[i] = row_place(a.factor, ANY_FORM, work.batch, row + 8 * i);
    UNROLL for (uint i = 0; i < DIVIDE_UP(TILE_N, 32); i++)
        columns[i] = row_place(b.factor, ANY_FORM, work.batch, work.column + 32 * i + item % 32);

    NO_UNROLL for (uint k = work.first_step * TILE_K; k < end; k++) {
        const Place a_depth = depth_place(a.factor, ANY_FORM, k), b_depth = depth_place(b.factor, ANY_FORM, k);
        float upper = element_at(a.data, a.factor, ANY_FORM, rows[0], a_depth);
        float lower = element_at(a.data, a.factor, ANY_FORM, rows[1], a_depth), mine[DIVIDE_UP(TILE_N, 32)];
        UNROLL for (uint i = 0; i < DIVIDE_UP(TILE_N, 32); i++) mine[i] = element_at(b.data, b.factor, ANY_FORM, columns[i], b_depth);
        UNROLL for (uint i = 0; i < SUMS / 2; i++) {
            float value = from_lane(mine[i / 8], i / 2 % 4 * 8 + i % 2 + fragment_column(item));
            uint at = i / 2 * 4 + i % 2;
            sums[at] = fma(upper, value, sums[at]);
            sums[at + 2] = fma(lower, value, sums[at + 2]);
        }
    }
}

INLINE void finish_sums(Original a, Original b, Work work, uint first_row, uint item, float* sums) {
    // Zero times a sum is NaN exactly when the sum is not finite.
    float probes[4] = {0};
    UNROLL for (uint i = 0; i < SUMS; i++) {
        probes[i % 4] = fma(sums[i], 0.0f, probes[i % 4]);
        sums[i] *= RESULT_SCALE;
    }
    if (any_lane(probes[0] + probes[1] + probes[2] + probes[3] != 0.0f))
        recompute(a, b, work, first_row + fragment_row(item), item, sums);
}
