// The main loop for Hopper's tensor cores. One group stays on each multiprocessor and works through the items.
//
//                 global memory
//                      |   the loader: asynchronous copies, or bulk copies of a packed image
//                      v
//     STAGES x [ A | B as staged | B in pieces ]     the splitter: from B as staged to B in pieces,
//                      |                                            if B is f32 and not packed
//                      v   one multiplier for each 64 rows; f32 A is split in its registers
//                      C
//
// Each role is four warps. The loader runs ahead into the next item while the multipliers store this one.

#define USES_PTX
#define LOADERS 128
#define RING_HALF 128

#include "matmul/nvidia/gather.cl"
#include "matmul/nvidia/wgmma.cl"
#if PIECES == 3
#include "matmul/nvidia/fragments.cl"
#include "matmul/nvidia/recompute.cl"
#endif

#define MULTIPLIERS (TILE_M / BAND)
#define HAS_SPLITTER (PIECES == 3 && !B_PACKED)
#define ROLES (MULTIPLIERS + 1 + HAS_SPLITTER)

#define LOADER_BARRIER 1
#define BAND_BARRIER(multiplier) (2 + (multiplier))

#define B_PIECE_BYTES (TILE_N * LINE_BYTES)
#define A_BYTES STAGED_BYTES(TILE_M)

typedef struct {
    // Swizzled tiles must start on a multiple of 1024 bytes, so they come first.
    uchar b[STAGES][PIECES * B_PIECE_BYTES];
    uchar a[STAGES][A_BYTES];
    uchar b_staged[STAGES][HAS_SPLITTER ? STAGED_BYTES(TILE_N) : 16];
    BandStorage bands[MULTIPLIERS];
    ulong loaded[STAGES];
    ulong split[STAGES];
    ulong emptied[STAGES];
} Shared;

#define FOR_EACH_ITEM(item) for (uint item = get_group_id(0); item < tiling.items; item += get_num_groups(0))

// Each run of a packed tile has a warp to ask for it: first the pieces of B, then A.
#define BULK_COPIES (B_PACKED * PIECES + A_PACKED)
#define ANY_SYNCHRONOUS (!A_PACKED && is_synchronous(FORM(A)) || !B_PACKED && is_synchronous(FORM(B)))
#define ANY_ASYNCHRONOUS (!A_PACKED && !is_synchronous(FORM(A)) || !B_PACKED && !is_synchronous(FORM(B)))

typedef struct {
    global const uchar* a;
    global const uchar* b;
} Images;

typedef struct {
    global const uchar* from;
    ulong step_bytes;
    local uchar* to;
    uint stage_bytes;
    uint bytes;
} BulkCopy;

INLINE BulkCopy bulk_copy(local Shared* shared, Images images, Tiling tiling, Work work, uint warp) {
    const bool is_a = A_PACKED && warp == B_PACKED;
    const ImageSize size = {is_a ? tiling.row_tiles * TILE_M : tiling.column_tiles * TILE_N, tiling.steps};
    const uint piece = PIECES == 1 ? 0 : warp;
    return (BulkCopy){
        .from = (is_a ? images.a : images.b) + offset_in_image(size, work.batch, work.first_step, piece, is_a ? work.row : work.column),
        .step_bytes = offset_in_image(size, 0, 1, 0, 0),
        .to = is_a ? shared->a[0] : shared->b[0] + piece * B_PIECE_BYTES,
        .stage_bytes = is_a ? A_BYTES : PIECES * B_PIECE_BYTES,
        .bytes = is_a ? A_BYTES : B_PIECE_BYTES,
    };
}

INLINE void run_loader(local Shared* shared, Loader a, Loader b, Images images, Tiling tiling, uint me) {
    const uint warp = uniform(me / 32);
    if (A_PACKED && B_PACKED && warp >= BULK_COPIES) return;
    const uint a_landing = landing_offset(a, me), b_landing = landing_offset(b, me);
    Turn turn = {0, 1};
    FOR_EACH_ITEM(item) {
        const Work work = work_item(tiling, item);
        BulkCopy bulk = bulk_copy(shared, images, tiling, work, warp);
        Place a_rows[MOST_PLACES], b_rows[MOST_PLACES], a_depths[MOST_PLACES], b_depths[MOST_PLACES];
        if (!A_PACKED || !B_PACKED) {
            meet(LOADER_BARRIER, LOADERS);
            if (!A_PACKED) begin_loading(a, work, work.row, me);
            if (!B_PACKED) begin_loading(b, work, work.column, me);
            meet(LOADER_BARRIER, LOADERS);
            if (!A_PACKED) read_rows(a, me, a_rows);
            if (!B_PACKED) read_rows(b, me, b_rows);
        }
        NO_UNROLL for (uint step = 0; step < work.steps; step++, turn = next_turn(turn)) {
            if ((!A_PACKED || !B_PACKED) && step % STEPS_PER_HALF == 0) {
                meet(LOADER_BARRIER, LOADERS);
                if (!A_PACKED) decode_ahead(a, work, step, me);
                if (!B_PACKED) decode_ahead(b, work, step, me);
            }
            if (!A_PACKED) read_depths(a, step, me, a_depths);
            if (!B_PACKED) read_depths(b, step, me, b_depths);
            await(&shared->emptied[turn.stage], turn.parity);
            if (warp < BULK_COPIES) copy_bulk(bulk.to + turn.stage * bulk.stage_bytes, bulk.from, bulk.bytes, &shared->loaded[turn.stage]);
            bulk.from += bulk.step_bytes;
            if (!B_PACKED) stage_tile(b, b_rows, b_depths, me, (HAS_SPLITTER ? shared->b_staged[turn.stage] : shared->b[turn.stage]) + b_landing);
            if (!A_PACKED) stage_tile(a, a_rows, a_depths, me, shared->a[turn.stage] + a_landing);
            if (ANY_ASYNCHRONOUS) arrive_after_copies(&shared->loaded[turn.stage]);
            if (ANY_SYNCHRONOUS) publish_writes(), arrive_as_warp(&shared->loaded[turn.stage]);
        }
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
}

#if PIECES == 3

// Each warp takes eight of k, and each lane a row in every 32.
INLINE void run_splitter(local Shared* shared, Tiling tiling, uint me) {
    const uint from = pinned(staged_offset(B_ALONG_ROWS, TILE_N, me % 32, me / 32 * 8));
    const uint to = pinned(in_slab(LINE_BYTES, me % 32, me / 32 * 16));
    Turn turn = {0, 0};
    FOR_EACH_ITEM(item) {
        NO_UNROLL for (uint steps = work_item(tiling, item).steps; steps > 0; steps--, turn = next_turn(turn)) {
            await(&shared->loaded[turn.stage], turn.parity);
            UNROLL for (uint row = 0; row < TILE_N; row += 32) {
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

INLINE void take_pieces(local Shared* shared, Turn turn, uint offset, Pieces* a) {
    await(HAS_SPLITTER ? &shared->split[turn.stage] : &shared->loaded[turn.stage], turn.parity);
    *a = read_pieces(shared->a[turn.stage], offset);
    // Keeps the compiler from moving the splitting down to the first use.
    UNROLL for (uint i = 0; i < 12 * SLICES; i++) __asm__ volatile("" : "+r"(a->words[i / 4 / SLICES][i / 4 % SLICES][i % 4]));
}

// Adds one step to the sums. If `ahead` is set, it splits the next step into `next` while the tensor cores work.
INLINE void multiply_step(local Shared* shared, Turn* turn, uint offset, const Pieces* a, bool ahead, Pieces* next,
                          float* products, float* sums) {
    const uint stage = turn->stage, b = local_address(shared->b[stage]);
    begin_products(products);
    bool keep = false;
    FOR_EACH_PRODUCT(a_piece, b_piece) {
        UNROLL for (uint slice = 0; slice < SLICES; slice++, keep = true)
            multiply_pieces(products, a->words[a_piece][slice], describe(b, false, TILE_N, b_piece * TILE_N, slice), keep);
    }
    end_products();
    *turn = next_turn(*turn);
    if (ahead) take_pieces(shared, *turn, offset, next);
    await_products(products);
    arrive_as_warp(&shared->emptied[stage]);
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] += products[i];
}

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint multiplier, uint me, float* sums) {
    const uint offset = fragment_offset(multiplier * BAND, me);
    float products[SUMS];
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = products[i] = 0;
    Pieces even, odd;
#if SPLITS_AHEAD
    take_pieces(shared, *turn, offset, &even);
    NO_UNROLL for (;; steps -= 2) {
        multiply_step(shared, turn, offset, &even, steps > 1, &odd, products, sums);
        if (steps == 1) break;
        multiply_step(shared, turn, offset, &odd, steps > 2, &even, products, sums);
        if (steps == 2) break;
    }
#else
    NO_UNROLL for (; steps > 0; steps--) {
        take_pieces(shared, *turn, offset, &even);
        multiply_step(shared, turn, offset, &even, false, &odd, products, sums);
    }
#endif
}

#else

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint multiplier, uint me, float* sums) {
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = 0;
    uint previous = 0;
    NO_UNROLL for (uint step = 0; step < steps; step++, previous = turn->stage, *turn = next_turn(*turn)) {
        await(&shared->loaded[turn->stage], turn->parity);
        if (ANY_ASYNCHRONOUS) publish_writes();
        const uint a = local_address(shared->a[turn->stage]), b = local_address(shared->b[turn->stage]);
        begin_products(sums);
        UNROLL for (uint slice = 0; slice < SLICES; slice++) {
            multiply_tiles(sums, describe(a, A_ALONG_ROWS, TILE_M, multiplier * BAND, slice),
                           describe(b, B_ALONG_ROWS, TILE_N, 0, slice), true);
        }
        end_products();
        await_earlier_products();
        if (step > 0) arrive_as_warp(&shared->emptied[previous]);
    }
    await_products(sums);
    arrive_as_warp(&shared->emptied[previous]);
}

#endif

#define SET_REGISTERS(change, count) \
    if (MULTIPLIER_REGISTERS > 0) __asm__ volatile(SM_90A "setmaxnreg." #change ".sync.aligned.u32 " QUOTE(count) ";")

kernel GROUP_SIZE(ROLES * BAND_ITEMS) void multiply(PRODUCT_PARAMETERS, GATHER_PARAMETERS, BUFFER(a_image), BUFFER(b_image)) {
    local Shared shared __attribute__((aligned(1024)));
    SKIP_UNTIL_RETARGETED;
    DECLARE_PLACES(a, TILE_M);
    DECLARE_PLACES(b, TILE_N);
    const uint me = get_local_id(0) % BAND_ITEMS;
    const uint role = uniform(get_local_id(0) / BAND_ITEMS);

    if (get_local_id(0) < STAGES) {
        set_arrivals(&shared.loaded[me], BULK_COPIES + ANY_ASYNCHRONOUS * LOADERS + ANY_SYNCHRONOUS * 4);
        set_arrivals(&shared.split[me], 4);
        set_arrivals(&shared.emptied[me], 4 * MULTIPLIERS);
        publish_writes();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (role >= MULTIPLIERS) {
        SET_REGISTERS(dec, LOADER_REGISTERS);
#if HAS_SPLITTER
        if (role > MULTIPLIERS) {
            run_splitter(&shared, tiling, me);
            return;
        }
#endif
        const Images images = {OPEN(const uchar, a_image), OPEN(const uchar, b_image)};
        run_loader(&shared, OPEN_LOADER(a, FORM(A), TILE_M), OPEN_LOADER(b, FORM(B), TILE_N), images, tiling, me);
    } else {
        SET_REGISTERS(inc, MULTIPLIER_REGISTERS);
        Turn turn = {0, 0};
        FOR_EACH_ITEM(item) {
            float sums[SUMS];
            turn = (Turn){uniform(turn.stage), uniform(turn.parity)};
            accumulate(&shared, &turn, uniform(work_item(tiling, item).steps), role, me, sums);
            // Decoding the item again costs less than the registers that would hold it through the loop.
            const Work work = work_item(tiling, pinned(item));
            const uint first_row = work.row + role * BAND;
#if PIECES == 3
            finish_sums((Original){OPEN(const float, a), &a}, (Original){OPEN(const float, b), &b}, work, first_row, me, sums);
#endif
            if (gather_splits(OPEN_GATHER, work, role, sums, me, BAND_BARRIER(role)))
                store_band(output_for(OPEN_OUTPUT, tiling, work), work, first_row, sums, &shared.bands[role], me, BAND_BARRIER(role));
        }
    }
}
