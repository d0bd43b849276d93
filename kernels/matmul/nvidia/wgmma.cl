// Hopper's asynchronous matrix instruction: 64 x TILE_N x 16, issued by four warps together.
//
// An instruction names all its sums, so the host spells them out in SUM_NAMES and SUM_OPERANDS.

#include "matmul/nvidia/pipeline.cl"

// Describes 16 of k, for the rows from `first_row` on, of a swizzled tile.
INLINE ulong describe(uint tile, bool along_rows, uint rows, uint first_row, uint slice) {
    const uint width = along_rows ? slab_bytes(true, rows) : LINE_BYTES, mode = width == 128 ? 1 : width == 64 ? 2 : 3;
    const uint start = along_rows ? 2 * first_row * TILE_K + 16 * slice * width : first_row * width + 32 * slice;
    const uint between_slabs = along_rows ? TILE_K * width : 16, between_eight_lines = 8 * width;
    return as_ulong((uint2)((tile % 0x40000 >> 4) + (start >> 4) + (between_slabs << 12), between_eight_lines >> 4 | mode << 30));
}

#define WGMMA(type, operands) \
    SM_90A "{ .reg .pred p; setp.ne.u32 p, %[keep], 0; wgmma.mma_async.sync.aligned.m64n" QUOTE(TILE_N) "k16.f32." \
           QUOTE(type) "." QUOTE(type) " {" SUM_NAMES "}, " operands "; }"

// Unless `keep` is set, the product replaces the sums.
INLINE void multiply_pieces(float* sums, const uint* a, ulong b, bool keep) {
    __asm__ volatile(WGMMA(bf16, "{%[a0], %[a1], %[a2], %[a3]}, %[b], p, 1, 1, 0")
                     : SUM_OPERANDS
                     : [a0] "r"(a[0]), [a1] "r"(a[1]), [a2] "r"(a[2]), [a3] "r"(a[3]), [b] "l"(b), [keep] "r"((uint)keep));
}

INLINE void multiply_tiles(float* sums, ulong a, ulong b, bool keep) {
    __asm__ volatile(WGMMA(INPUT, "%[a], %[b], p, 1, 1, " QUOTE(A_ALONG_ROWS) ", " QUOTE(B_ALONG_ROWS))
                     : SUM_OPERANDS
                     : [a] "l"(a), [b] "l"(b), [keep] "r"((uint)keep));
}

INLINE void begin_products(float* sums) { __asm__ volatile(SM_90A "wgmma.fence.sync.aligned;" : SUM_OPERANDS::"memory"); }
INLINE void end_products(void) { __asm__ volatile(SM_90A "wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void await_products(float* sums) {
    __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 0;" : SUM_OPERANDS::"memory");
}

INLINE void await_earlier_products(void) { __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 1;" ::: "memory"); }
