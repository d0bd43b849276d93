// Multiplies with `mma.sync`, which Ampere and later have, and which is Hopper's only way for f64.
// Only 16-bit types leave a multiplier the registers for more than one band.

#include "matmul/nvidia/ring.cl"

// Where an item's reads of the two tiles start.
typedef struct {
    uint a;
    uint b;
} Offsets;

#define IN_A(row, k) (shared->a[0] + staged_beyond(offsets.a, A_ALONG_ROWS, TILE_M, row, k))
#define IN_B(row, k) (shared->b[0] + staged_beyond(offsets.b, B_ALONG_ROWS, TILE_N, row, k))

#if TILE_K == 16  // f64

INLINE Offsets offsets_of(uint first_row, uint me) {
    return (Offsets){pinned(staged_offset(A_ALONG_ROWS, TILE_M, first_row + fragment_row(me), me % 4)),
                     pinned(staged_offset(B_ALONG_ROWS, TILE_N, me % 32 / 4, me % 4))};
}

INLINE void multiply_step(local const Shared* shared, Offsets offsets, double* sums) {
    UNROLL for (uint k = 0; k < TILE_K; k += 8) {
        double a[4];
        UNROLL for (uint i = 0; i < 4; i++) a[i] = *(local const double*)IN_A(i % 2 * 8, k + i / 2 * 4);
        UNROLL for (uint column = 0; column < TILE_N; column += 8) {
            const double near = *(local const double*)IN_B(column, k), far = *(local const double*)IN_B(column, k + 4);
            double* c = &sums[column / 2];
            __asm__("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                    "{%0, %1, %2, %3};"
                    : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                    : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(near), "d"(far));
        }
    }
}

#else

#define MMA_16(type)                                                                                              \
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." QUOTE(type) "." QUOTE(type) ".f32 {%0, %1, %2, %3}, " \
            "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                                       \
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                      \
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

#define LOAD_MATRICES(options)                                                       \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" options ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(address))

// Reads four 8 x 8 blocks. Each lane gives one line of one block.
INLINE void load_matrices(local const uchar* line, bool transposed, uint* words) {
    const uint address = local_address(line);
    if (transposed) LOAD_MATRICES(".trans");
    else LOAD_MATRICES("");
}

#if PIECES == 3

#include "matmul/nvidia/fragments.cl"

// A block's products each wait for the one before, so this many blocks of eight columns take turns.
#define BLOCKS (BLOCK_COLUMNS / 8)

INLINE void multiply_block(float* c, const uint* a, const uint* b) { MMA_16(bf16); }

// A loop that is never entered. The assembler orders no instruction across it, and would otherwise start so many
// blocks at once that it runs out of registers.
INLINE void end_of_schedule(uint offset) {
    __asm__ volatile("{ .reg .pred p; setp.eq.u32 p, %0, 1; never: @p nanosleep.u32 0; @p bra.uni never; }" ::"r"(offset) : "memory");
}

INLINE Offsets offsets_of(uint first_row, uint me) {
    return (Offsets){fragment_offset(first_row, me), pinned(in_slab(LINE_BYTES, me % 8, me % 32 / 8 * 16))};
}

INLINE void multiply_step(local const Shared* shared, Offsets offsets, float* sums) {
    const Pieces a = read_pieces(shared->a[0], offsets.a);
    UNROLL for (uint column = 0; column < TILE_N; column += 8 * BLOCKS) {
        end_of_schedule(offsets.b);
        uint b[BLOCKS][4];
        float products[BLOCKS][4] = {{0}};
        FOR_EACH_PAIRING(a_piece, b_piece) {
            UNROLL for (uint block = 0; block < BLOCKS * (a_piece + b_piece == 2); block++)
                load_matrices(shared->b[0] + offsets.b + (b_piece * TILE_N + column + 8 * block) * LINE_BYTES, false, b[block]);
            UNROLL for (uint slice = 0; slice < SLICES; slice++)
                UNROLL for (uint block = 0; block < BLOCKS; block++)
                    multiply_block(products[block], a.words[a_piece][slice], &b[block][2 * slice]);
        }
        UNROLL for (uint i = 0; i < 4 * BLOCKS; i++) sums[column / 2 + i] += products[i / 4][i % 4];
    }
}

#else

INLINE void multiply_block(float* c, const uint* a, const uint* b) { MMA_16(INPUT); }

// Eight lanes give the lines of the block with this corner.
INLINE uint block_line(bool along_rows, uint rows, uint row, uint k, uint me) {
    return pinned(staged_offset(along_rows, rows, row + (along_rows ? 0 : me % 8), k + (along_rows ? me % 8 : 0)));
}

INLINE Offsets offsets_of(uint first_row, uint me) {
    const uint odd = me / 8 % 2 * 8, upper = me / 16 % 2 * 8;
    return (Offsets){block_line(A_ALONG_ROWS, TILE_M, first_row + me / 32 * 16 + odd, upper, me),
                     block_line(B_ALONG_ROWS, TILE_N, upper, odd, me)};
}

INLINE void multiply_step(local const Shared* shared, Offsets offsets, float* sums) {
    UNROLL for (uint k = 0; k < TILE_K; k += 16) {
        uint a[BANDS][4], b[4];
        UNROLL for (uint band = 0; band < BANDS; band++) load_matrices(IN_A(band * BAND, k), A_ALONG_ROWS, a[band]);
        UNROLL for (uint column = 0; column < TILE_N; column += 16) {
            load_matrices(IN_B(column, k), B_ALONG_ROWS, b);
            UNROLL for (uint i = 0; i < 2 * BANDS; i++) multiply_block(&sums[i / 2 * SUMS + column / 2 + i % 2 * 4], a[i / 2], &b[i % 2 * 2]);
        }
    }
}

#endif
#endif

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint first_row, uint me, sum_t* sums) {
    const Offsets offsets = offsets_of(first_row, me);
    UNROLL for (uint i = 0; i < BANDS * SUMS; i++) sums[i] = 0;
    NO_UNROLL for (; steps > 0; steps--, *turn = next_turn(*turn)) {
        await_stage(shared, *turn);
        // With the stage added first, constant distances end up in the instructions and not in registers.
        const uint a = offsets.a + turn->stage * sizeof(shared->a[0]), b = offsets.b + turn->stage * sizeof(shared->b[0]);
        multiply_step(shared, (Offsets){pinned(a), pinned(b)}, sums);
        arrive_as_warp(&shared->emptied[turn->stage]);
    }
}

#include "matmul/nvidia/multiply.cl"
