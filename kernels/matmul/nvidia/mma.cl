// The main loop for the tensor cores of Ampere and later, and for f64 on Hopper.
//
// All eight warps both stage tiles, STAGES - 1 steps ahead, and multiply. Each four of them hold BANDS bands of the
// tile. f32 A is split in registers, and f32 B arrives in pieces from a packed image.

#define USES_PTX
#define LOADERS 256
#define RING_HALF 256

#include "matmul/nvidia/gather.cl"
#include "matmul/nvidia/staging.cl"
#if PIECES == 3
#include "matmul/nvidia/fragments.cl"
#include "matmul/nvidia/recompute.cl"
#endif

#define BANDS (TILE_M / BAND / 2)
#define IS_DOUBLE (TILE_K == 16)

typedef struct {
    uchar b[B_PACKED ? PIECES * TILE_N * LINE_BYTES : STAGED_BYTES(TILE_N)];
    uchar a[STAGED_BYTES(TILE_M)];
} Stage;

typedef union {
    Stage stages[STAGES];
    BandStorage bands[2];
} Shared;

// Where an item's reads of the two tiles start.
typedef struct {
    uint a;
    uint b;
} Offsets;

#define IN_A(row, k) (stage->a + staged_beyond(offsets.a, A_ALONG_ROWS, TILE_M, row, k))
#define IN_B(row, k) (stage->b + staged_beyond(offsets.b, B_ALONG_ROWS, TILE_N, row, k))

#if IS_DOUBLE

INLINE Offsets offsets_of(uint first_row, uint me) {
    return (Offsets){pinned(staged_offset(A_ALONG_ROWS, TILE_M, first_row + fragment_row(me), me % 4)),
                     pinned(staged_offset(B_ALONG_ROWS, TILE_N, me % 32 / 4, me % 4))};
}

INLINE void accumulate(local const Stage* stage, Offsets offsets, double sums[BANDS][SUMS]) {
    UNROLL for (uint k = 0; k < TILE_K; k += 8) {
        double a[BANDS][4];
        UNROLL for (uint i = 0; i < 4 * BANDS; i++)
            a[i / 4][i % 4] = *(local const double*)IN_A(i / 4 * BAND + i % 2 * 8, k + i % 4 / 2 * 4);
        UNROLL for (uint column = 0; column < TILE_N; column += 8) {
            const double near = *(local const double*)IN_B(column, k), far = *(local const double*)IN_B(column, k + 4);
            UNROLL for (uint band = 0; band < BANDS; band++) {
                double* c = &sums[band][column / 2];
                __asm__("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                        "{%0, %1, %2, %3};"
                        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                        : "d"(a[band][0]), "d"(a[band][1]), "d"(a[band][2]), "d"(a[band][3]), "d"(near), "d"(far));
            }
        }
    }
}

#else

#define MMA_16(type)                                                                                              \
    __asm__("mma.sync.aligned.m16n8k16.row.col.f32." QUOTE(type) "." QUOTE(type) ".f32 {%0, %1, %2, %3}, "        \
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

INLINE void multiply_block(float* c, const uint* a, const uint* b) { MMA_16(bf16); }

INLINE Offsets offsets_of(uint first_row, uint me) {
    return (Offsets){fragment_offset(first_row, me), pinned(in_slab(LINE_BYTES, me % 8, me % 32 / 8 * 16))};
}

INLINE void accumulate(local const Stage* stage, Offsets offsets, float sums[BANDS][SUMS]) {
    Pieces a[BANDS];
    UNROLL for (uint band = 0; band < BANDS; band++) a[band] = read_pieces(stage->a + staged_offset(A_ALONG_ROWS, TILE_M, band * BAND, 0), offsets.a);
    UNROLL for (uint column = 0; column < TILE_N; column += 8) {
        uint b[3][4];
        UNROLL for (uint piece = 0; piece < 3; piece++)
            load_matrices(stage->b + offsets.b + (piece * TILE_N + column) * LINE_BYTES, false, b[piece]);
        float products[BANDS][4] = {{0}};
        FOR_EACH_PRODUCT(a_piece, b_piece) {
            UNROLL for (uint i = 0; i < SLICES * BANDS; i++)
                multiply_block(products[i % BANDS], a[i % BANDS].words[a_piece][i / BANDS], &b[b_piece][i / BANDS * 2]);
        }
        UNROLL for (uint i = 0; i < 4 * BANDS; i++) sums[i / 4][column / 2 + i % 4] += products[i / 4][i % 4];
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

INLINE void accumulate(local const Stage* stage, Offsets offsets, float sums[BANDS][SUMS]) {
    UNROLL for (uint k = 0; k < TILE_K; k += 16) {
        uint a[BANDS][4], b[4];
        UNROLL for (uint band = 0; band < BANDS; band++) load_matrices(IN_A(band * BAND, k), A_ALONG_ROWS, a[band]);
        UNROLL for (uint column = 0; column < TILE_N; column += 16) {
            load_matrices(IN_B(column, k), B_ALONG_ROWS, b);
            UNROLL for (uint i = 0; i < 2 * BANDS; i++) multiply_block(&sums[i / 2][column / 2 + i % 2 * 4], a[i / 2], &b[i % 2 * 2]);
        }
    }
}

#endif
#endif

INLINE void copy_pieces(local uchar* tile, global const uchar* image, Tiling tiling, Work work, uint step, uint item) {
    const ImageSize size = {tiling.column_tiles * TILE_N, tiling.steps};
    UNROLL for (uint piece = 0; piece < PIECES; piece++) {
        global const uchar* from = image + offset_in_image(size, work.batch, work.first_step + step, piece, work.column);
        UNROLL for (uint first = 0; first < TILE_N * LINE_BYTES; first += 16 * LOADERS) {
            uint byte = first + 16 * item;
            if (byte < TILE_N * LINE_BYTES) copy_async(local_address(tile + piece * TILE_N * LINE_BYTES + byte), from + byte, 16, false);
        }
    }
}

// A step staged late must have another to wait behind.
#define STAGGER (STAGES > 2)

// The sums leave no registers to keep places in, so each step reads them anew.
INLINE void stage_factor(Loader loader, Work work, uint step, uint item, local uchar* tile) {
    Place rows[MOST_PLACES], depths[MOST_PLACES];
    read_rows(loader, item, rows);
    read_depths(loader, step, item, depths);
    stage_tile(loader, rows, depths, item, tile + landing_offset(loader, item));
    decode_ahead(loader, work, step, item);
}

INLINE void stage_step(Loader a, Loader b, global const uchar* b_image, Tiling tiling, Work work, uint step, uint item,
                       local Stage* stage) {
    if (step >= work.steps) return;
    stage_factor(a, work, step, item, stage->a);
    if (B_PACKED) copy_pieces(stage->b, b_image, tiling, work, step, item);
    else stage_factor(b, work, step, item, stage->b);
}

kernel GROUP_SIZE(LOADERS) void multiply(PRODUCT_PARAMETERS, GATHER_PARAMETERS, BUFFER(b_image)) {
    local Shared shared __attribute__((aligned(128)));
    DECLARE_PLACES(a, TILE_M);
    DECLARE_PLACES(b, TILE_N);
    const Loader a_loader = OPEN_LOADER(a, FORM(A), TILE_M), b_loader = OPEN_LOADER(b, FORM(B), TILE_N);
    const uint item = get_local_id(0) % LOADERS, me = item % BAND_ITEMS, team = item / BAND_ITEMS;
    const Work work = work_item(tiling, get_group_id(0));

    begin_loading(a_loader, work, work.row, item);
    if (!B_PACKED) begin_loading(b_loader, work, work.column, item);
    const Offsets offsets = offsets_of(team * BANDS * BAND, me);
    sum_t sums[BANDS][SUMS] = {{0}};
    // Each round stages one step and multiplies the one that was staged STAGES - 1 rounds before.
    NO_UNROLL for (uint step = 0, filled = 0; step < work.steps + STAGES - 1; step++) {
        __asm__ volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        local Stage* stage = &shared.stages[filled];
        filled = filled == STAGES - 1 ? 0 : filled + 1;
        // One team stages while the other multiplies, so the tensor cores always have work.
        if (team == 0 || !STAGGER) stage_step(a_loader, b_loader, OPEN(const uchar, b_image), tiling, work, step, item, stage);
        if (step >= STAGES - 1) accumulate(&shared.stages[filled], offsets, sums);
        if (team == 1 && STAGGER) stage_step(a_loader, b_loader, OPEN(const uchar, b_image), tiling, work, step, item, stage);
        __asm__ volatile("cp.async.commit_group;" ::: "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (uint band = 0; band < BANDS; band++) {
        const uint first_row = work.row + (team * BANDS + band) * BAND;
#if PIECES == 3
        finish_sums((Original){OPEN(const float, a), &a}, (Original){OPEN(const float, b), &b}, work, first_row, me, sums[band]);
#endif
        if (gather_splits(OPEN_GATHER, work, team * BANDS + band, sums[band], me, 1 + team))
            store_band(output_for(OPEN_OUTPUT, tiling, work), work, first_row, sums[band], &shared.bands[team], me, 1 + team);
    }
}
