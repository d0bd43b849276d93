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

#define LOADERS 128
#define RING_HALF 128

#include "matmul/nvidia/band.cl"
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
#define ORDER_BARRIER(multiplier) (8 + (multiplier))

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

#define ANY_PACKED (A_PACKED || B_PACKED)
#define ANY_SYNCHRONOUS (!A_PACKED && is_synchronous(FORM(A)) || !B_PACKED && is_synchronous(FORM(B)))
#define ANY_ASYNCHRONOUS (!A_PACKED && !is_synchronous(FORM(A)) || !B_PACKED && !is_synchronous(FORM(B)))

typedef struct {
    global const uchar* a;
    global const uchar* b;
} Images;

INLINE void copy_packed(local Shared* shared, uint stage, Images images, Tiling tiling, Work work, uint step) {
    local ulong* loaded = &shared->loaded[stage];
    const ImageSize a_size = {tiling.row_tiles * TILE_M, tiling.steps}, b_size = {tiling.column_tiles * TILE_N, tiling.steps};
    step += work.first_step;
    arrive_expecting(loaded, A_PACKED * A_BYTES + B_PACKED * PIECES * B_PIECE_BYTES);
    if (A_PACKED) copy_bulk(shared->a[stage], images.a + offset_in_image(a_size, work.batch, step, 0, work.row), A_BYTES, loaded);
    UNROLL for (uint piece = 0; piece < B_PACKED * PIECES; piece++) {
        global const uchar* from = images.b + offset_in_image(b_size, work.batch, step, piece, work.column);
        copy_bulk(shared->b[stage] + piece * B_PIECE_BYTES, from, B_PIECE_BYTES, loaded);
    }
}

INLINE void run_loader(local Shared* shared, Loader a, Loader b, Images images, Tiling tiling, uint me) {
    if (A_PACKED && B_PACKED && me > 0) return;
    Turn turn = {0, 1};
    FOR_EACH_ITEM(item) {
        const Work work = work_item(tiling, item);
        if (!A_PACKED || !B_PACKED) meet(LOADER_BARRIER, LOADERS);
        if (!A_PACKED) begin_loading(a, work, work.row, me);
        if (!B_PACKED) begin_loading(b, work, work.column, me);
        NO_UNROLL for (uint step = 0; step < work.steps; step++, turn = next_turn(turn)) {
            if ((!A_PACKED || !B_PACKED) && step % STEPS_PER_HALF == 0) meet(LOADER_BARRIER, LOADERS);
            await(&shared->emptied[turn.stage], turn.parity);
            if (ANY_PACKED && me == 0) copy_packed(shared, turn.stage, images, tiling, work, step);
#ifndef NO_LOAD
            if (!B_PACKED) stage_tile(b, work, step, me, HAS_SPLITTER ? shared->b_staged[turn.stage] : shared->b[turn.stage]);
            if (!A_PACKED) stage_tile(a, work, step, me, shared->a[turn.stage]);
#endif
            if (ANY_ASYNCHRONOUS) arrive_after_copies(&shared->loaded[turn.stage]);
            if (ANY_SYNCHRONOUS) publish_writes(), arrive_as_warp(&shared->loaded[turn.stage], me);
        }
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
}

#if PIECES == 3

INLINE void run_splitter(local Shared* shared, Tiling tiling, uint me) {
    Turn turn = {0, 0};
    FOR_EACH_ITEM(item) {
        NO_UNROLL for (uint steps = work_item(tiling, item).steps; steps > 0; steps--, turn = next_turn(turn)) {
            await(&shared->loaded[turn.stage], turn.parity);
            // Each warp takes eight of k, and each lane a row.
            const uint k = me / 32 * 8;
            UNROLL for (uint first = 0; first < TILE_N; first += 32) {
                const uint row = first + me % 32;
                if (TILE_N % 32 != 0 && row >= TILE_N) break;
                float values[8];
                UNROLL for (uint i = 0; i < 8; i += 4) {
                    local const uchar* tile = shared->b_staged[turn.stage];
#if B_ALONG_ROWS
#define STAGED(j) READ_STAGED(float, tile, true, TILE_N, row, k + i + j)
                    float4 quad = (float4)(STAGED(0), STAGED(1), STAGED(2), STAGED(3));
#else
                    float4 quad = READ_STAGED(float4, tile, false, TILE_N, row, k + i);
#endif
                    values[i] = quad.x, values[i + 1] = quad.y, values[i + 2] = quad.z, values[i + 3] = quad.w;
                }
                uint4 chunks[3];
                split_chunk(values, chunks);
                UNROLL for (uint piece = 0; piece < 3; piece++)
                    *(local uint4*)(shared->b[turn.stage] + piece * B_PIECE_BYTES + in_slab(LINE_BYTES, row, 2 * k)) = chunks[piece];
            }
            publish_writes();
            arrive_as_warp(&shared->split[turn.stage], me);
        }
    }
}

// Multipliers take turns at the tensor cores, so that one splits and adds while another multiplies.
INLINE void pass_turn(uint multiplier) {
    __asm__ volatile("bar.arrive %0, %1;" ::"r"(ORDER_BARRIER((multiplier + 1) % MULTIPLIERS)), "n"(2 * BAND_ITEMS));
}

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint multiplier, uint me, float sums[SUMS]) {
    float products[SUMS];
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = products[i] = 0;
    NO_UNROLL for (; steps > 0; steps--, *turn = next_turn(*turn)) {
        await(HAS_SPLITTER ? &shared->split[turn->stage] : &shared->loaded[turn->stage], turn->parity);
        Pieces a = read_pieces(shared->a[turn->stage], multiplier * BAND, me);
#ifdef NO_SPLIT
        UNROLL for (uint i = 0; i < 12 * SLICES; i++) a.words[i / 4 / SLICES][i / 4 % SLICES][i % 4] = 0x3f803f80 + (me * 0x9e3779b9 * (i+1) & 0x807f807f);
#endif
        // Keeps the splitting out of the turn.
        UNROLL for (uint i = 0; i < 12 * SLICES; i++) __asm__ volatile("" : "+r"(a.words[i / 4 / SLICES][i / 4 % SLICES][i % 4]));
        const uint b = local_address(shared->b[turn->stage]);
        if (ORDERED) meet(ORDER_BARRIER(multiplier), 2 * BAND_ITEMS);
        begin_products(products);
        bool keep = false;
        FOR_EACH_PRODUCT(a_piece, b_piece) {
            UNROLL for (uint slice = 0; slice < SLICES; slice++, keep = true)
                multiply_pieces(products, a.words[a_piece][slice], describe(b, false, TILE_N, b_piece * TILE_N, slice), keep);
        }
        end_products();
        if (ORDERED) pass_turn(multiplier);
        await_products(products);
        if (me % 32 == 0) arrive(&shared->emptied[turn->stage]);
        UNROLL for (uint i = 0; i < SUMS; i++) sums[i] += products[i];
    }
}

#else

INLINE void accumulate(local Shared* shared, Turn* turn, uint steps, uint multiplier, uint me, float sums[SUMS]) {
    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = 0;
    uint previous = 0;
    NO_UNROLL for (uint step = 0; step < steps; step++, previous = turn->stage, *turn = next_turn(*turn)) {
        await(&shared->loaded[turn->stage], turn->parity);
        if (ANY_ASYNCHRONOUS && ORDERED) publish_writes();
        const uint a = local_address(shared->a[turn->stage]), b = local_address(shared->b[turn->stage]);
        begin_products(sums);
        UNROLL for (uint slice = 0; slice < SLICES; slice++) {
            multiply_tiles(sums, describe(a, A_ALONG_ROWS, TILE_M, multiplier * BAND, slice),
                           describe(b, B_ALONG_ROWS, TILE_N, 0, slice), true);
        }
        end_products();
        await_earlier_products();
        if (step > 0 && me % 32 == 0) arrive(&shared->emptied[previous]);
    }
    await_products(sums);
    if (me % 32 == 0) arrive(&shared->emptied[previous]);
}

#endif

#define SET_REGISTERS(change, count) \
    if (MULTIPLIER_REGISTERS > 0) __asm__ volatile(SM_90A "setmaxnreg." #change ".sync.aligned.u32 " QUOTE(count) ";")

kernel GROUP_SIZE(ROLES * BAND_ITEMS) void multiply(PRODUCT_PARAMETERS, BUFFER(a_image), BUFFER(b_image)) {
    local Shared shared __attribute__((aligned(1024)));
    SKIP_UNTIL_RETARGETED;
    DECLARE_PLACES(a, TILE_M);
    DECLARE_PLACES(b, TILE_N);
    const uint me = get_local_id(0) % BAND_ITEMS;
    // The shuffle tells the compiler that a warp agrees on its role, which puts descriptors in uniform registers.
    const uint role = as_uint(from_lane(as_float((uint)get_local_id(0) / BAND_ITEMS), 0));

    if (get_local_id(0) < STAGES) {
        set_arrivals(&shared.loaded[me], ANY_PACKED + ANY_ASYNCHRONOUS * LOADERS + ANY_SYNCHRONOUS * 4);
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
#if PIECES == 3
        if (ORDERED && role == MULTIPLIERS - 1) pass_turn(role);
#endif
        Turn turn = {0, 0};
        FOR_EACH_ITEM(item) {
            float sums[SUMS];
            accumulate(&shared, &turn, work_item(tiling, item).steps, role, me, sums);
            // Decoding the item again costs less than the registers that would hold it through the loop.
            uint same_item = item;
            __asm__ volatile("" : "+r"(same_item));
            const Work work = work_item(tiling, same_item);
            const uint first_row = work.row + role * BAND;
#if PIECES == 3
            finish_sums((Original){OPEN(const float, a), &a}, (Original){OPEN(const float, b), &b}, work, first_row, me, sums);
#endif
            store_band(output_for(OPEN_OUTPUT, tiling, work), work, first_row, sums, &shared.bands[role], me, BAND_BARRIER(role));
        }
    }
}
