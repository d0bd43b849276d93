// Multiplies with Hopper's asynchronous matrix instruction: 64 x TILE_N x 16, issued by four warps together.
//
// An instruction names all its results. As operands, they would take the compiler long, so they are registers that only
// the assembly knows. The host spells them out in PRODUCT_NAMES, and counts them in EACH_PRODUCT(X).

#include "matmul/nvidia/ring.cl"

// Describes 16 of k, for the rows from `first_row` on, of a swizzled tile.
INLINE ulong describe(uint tile, bool along_rows, uint rows, uint first_row, uint slice) {
    const uint width = along_rows ? slab_bytes(true, rows) : LINE_BYTES, mode = width == 128 ? 1 : width == 64 ? 2 : 3;
    const uint start = along_rows ? 2 * first_row * TILE_K + 16 * slice * width : first_row * width + 32 * slice;
    const uint between_slabs = along_rows ? TILE_K * width : 16, between_eight_lines = 8 * width;
    return as_ulong((uint2)((tile % 0x40000 >> 4) + (start >> 4) + (between_slabs << 12), between_eight_lines >> 4 | mode << 30));
}

#define WGMMA(type, operands) \
    SM_90A "{ .reg .pred p; setp.ne.u32 p, %[keep], 0; wgmma.mma_async.sync.aligned.m64n" QUOTE(TILE_N) "k16.f32." \
           QUOTE(type) "." QUOTE(type) " {" PRODUCT_NAMES "}, " operands "; }"

// Unless `keep` is set, the product replaces the earlier ones.
INLINE void multiply_pieces(const uint* a, ulong b, bool keep) {
    __asm__ volatile(WGMMA(bf16, "{%[a0], %[a1], %[a2], %[a3]}, %[b], p, 1, 1, 0")
                     ::[a0] "r"(a[0]), [a1] "r"(a[1]), [a2] "r"(a[2]), [a3] "r"(a[3]), [b] "l"(b), [keep] "r"((uint)keep));
}

INLINE void multiply_tiles(ulong a, ulong b, bool keep) {
    __asm__ volatile(WGMMA(INPUT, "%[a], %[b], p, 1, 1, " QUOTE(A_ALONG_ROWS) ", " QUOTE(B_ALONG_ROWS))
                     ::[a] "l"(a), [b] "l"(b), [keep] "r"((uint)keep));
}

#define DECLARE_REGISTERS __asm__ volatile(".reg .f32 product<" QUOTE(TILE_N) ">;")
#define CLEAR_PRODUCT(i) "mov.f32 product" #i ", 0.0; "
#define READ_PRODUCT(i) __asm__ volatile("mov.f32 %0, product" #i ";" : "=f"(products[i]));

INLINE void clear_products(void) { __asm__ volatile(EACH_PRODUCT(CLEAR_PRODUCT)::); }
INLINE void begin_products(void) { __asm__ volatile(SM_90A "wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void end_products(void) { __asm__ volatile(SM_90A "wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void await_products(float* products) {
    __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 0;" ::: "memory");
    EACH_PRODUCT(READ_PRODUCT)
}

INLINE void await_earlier_products(void) { __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

#if PIECES == 3

#include "matmul/nvidia/fragments.cl"

INLINE void take_pieces(local Shared* shared, Turn turn, uint offset, Pieces* a) {
    await_stage(shared, turn);
    *a = read_pieces(shared->a[turn.stage], offset);
    // Keeps the compiler from moving the splitting down to the first use.
    UNROLL for (uint i = 0; i < 12 * SLICES; i++) __asm__ volatile("" : "+r"(a->words[i / 4 / SLICES][i / 4 % SLICES][i % 4]));
}

// Adds one step to the sums. If `ahead` is set, it splits the next step into `next` while the tensor cores work.
INLINE void multiply_step(local Shared* shared, Turn* turn, uint offset, const Pieces* a, bool ahead, Pieces* next, float* sums) {
    const uint stage = turn->stage, b = local_address(shared->b[stage]);
    begin_products();
    bool keep = false;
    FOR_EACH_PAIRING(a_piece, b_piece) {
        UNROLL for (uint slice = 0; slice < SLICES; slice++, keep = true)
            multiply_pieces(a->words[a_piece][slice], describe(b, false, TILE_N, b_piece * TILE_N, slice), keep);
    }
    end_products();
    *turn = next_turn(*turn);
    if (ahead) take_pieces(shared, *turn, offset, next);
    float products[SUMS];
    await_products(products);
    arrive_as_warp(&shared->emptied[stage]);
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] += products[i];
}

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint first_row, uint me, float* sums) {
    const uint offset = fragment_offset(first_row, me);
    clear_products();
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = 0;
    Pieces even, odd;
#if SPLITS_AHEAD
    take_pieces(shared, *turn, offset, &even);
    NO_UNROLL for (;; steps -= 2) {
        multiply_step(shared, turn, offset, &even, steps > 1, &odd, sums);
        if (steps == 1) break;
        multiply_step(shared, turn, offset, &odd, steps > 2, &even, sums);
        if (steps == 2) break;
    }
#else
    NO_UNROLL for (; steps > 0; steps--) {
        take_pieces(shared, *turn, offset, &even);
        multiply_step(shared, turn, offset, &even, false, &odd, sums);
    }
#endif
}

#else

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint first_row, uint me, float* sums) {
    clear_products();
    uint previous = 0;
    NO_UNROLL for (uint step = 0; step < steps; step++, previous = turn->stage, *turn = next_turn(*turn)) {
        await_stage(shared, *turn);
        if (ANY_ASYNCHRONOUS) publish_writes();
        const uint a = local_address(shared->a[turn->stage]), b = local_address(shared->b[turn->stage]);
        begin_products();
        UNROLL for (uint slice = 0; slice < SLICES; slice++) {
            multiply_tiles(describe(a, A_ALONG_ROWS, TILE_M, first_row, slice), describe(b, B_ALONG_ROWS, TILE_N, 0, slice), true);
        }
        end_products();
        await_earlier_products();
        if (step > 0) arrive_as_warp(&shared->emptied[previous]);
    }
    await_products(sums);
    arrive_as_warp(&shared->emptied[previous]);
}

#endif

#include "matmul/nvidia/multiply.cl"
