// The role that turns f32 B, as it was staged, into pieces.

#include "matmul/nvidia/pieces.cl"
#include "matmul/nvidia/ring.cl"

// Each warp takes eight of k, and each lane a row in every 32.
INLINE void run_splitter(local Shared* shared, Tiling tiling, uint me) {
    const uint from = pinned(staged_offset(B_ALONG_ROWS, TILE_N, me % 32, me / 32 * 8));
    const uint to = pinned(in_slab(LINE_BYTES, me % 32, me / 32 * 16));
    Turn turn = {0, 0};
    FOR_EACH_ITEM(item) {
        NO_UNROLL for (uint steps = work_item(tiling, item).steps; steps > 0; steps--, turn = next_turn(turn)) {
            await(&shared->loaded[turn.stage], turn.parity);
            _Pragma("unroll 2") for (uint row = 0; row < TILE_N; row += 32) {
                if (row + 32 > TILE_N && me % 32 >= TILE_N % 32) break;
#define STAGED(type, k) (*(local const type*)(shared->b_staged[turn.stage] + staged_beyond(from, B_ALONG_ROWS, TILE_N, row, k)))
                float values[8];
                UNROLL for (uint k = 0; k < 8; k += 4) {
                    float4 quad = B_ALONG_ROWS ? (float4)(STAGED(float, k), STAGED(float, k + 1), STAGED(float, k + 2), STAGED(float, k + 3))
                                               : STAGED(float4, k);
                    values[k] = quad.x, values[k + 1] = quad.y, values[k + 2] = quad.z, values[k + 3] = quad.w;
                }
                uint4 chunks[3];
                split_chunk(values, chunks);
                UNROLL for (uint piece = 0; piece < 3; piece++)
                    *(local uint4*)(shared->b[turn.stage] + to + (piece * TILE_N + row) * LINE_BYTES) = chunks[piece];
            }
            publish_writes();
            arrive_as_warp(&shared->split[turn.stage]);
        }
    }
}
