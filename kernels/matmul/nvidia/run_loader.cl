// The role that brings both factors' tiles from global memory into the ring.

#include "matmul/nvidia/ring.cl"

// A packed tile is a few contiguous runs: first the pieces of B, then A. On Hopper, each has a warp to ask for it.
#define RUNS (B_PACKED * PIECES + A_PACKED)

#define LOADER_ARRIVALS (IS_HOPPER * RUNS + ANY_ASYNCHRONOUS * LOADERS + ANY_SYNCHRONOUS * LOADERS / 32)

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
} Run;

INLINE Run run_of(local Shared* shared, Images images, Tiling tiling, Work work, uint number) {
    const bool is_a = A_PACKED && number == B_PACKED;
    const ImageSize size = {is_a ? tiling.row_tiles * TILE_M : tiling.column_tiles * TILE_N, tiling.steps};
    const uint piece = PIECES == 1 ? 0 : number;
    return (Run){
        .from = (is_a ? images.a : images.b) + offset_in_image(size, work.batch, work.first_step, piece, is_a ? work.row : work.column),
        .step_bytes = offset_in_image(size, 0, 1, 0, 0),
        .to = is_a ? shared->a[0] : shared->b[0] + piece * B_PIECE_BYTES,
        .stage_bytes = is_a ? A_BYTES : PIECES * B_PIECE_BYTES,
        .bytes = is_a ? A_BYTES : B_PIECE_BYTES,
    };
}

INLINE void copy_run(Run run, uint stage, uint me) {
    UNROLL for (uint first = 0; first < run.bytes; first += 16 * LOADERS) {
        const uint byte = first + 16 * me;
        if (byte < run.bytes) copy_async(local_address(run.to + stage * run.stage_bytes + byte), run.from + byte, 16, false);
    }
}

INLINE void run_loader(local Shared* shared, Loader a, Loader b, Images images, Tiling tiling, uint me) {
    const uint warp = uniform(me / 32);
    if (IS_HOPPER && A_PACKED && B_PACKED && warp >= RUNS) return;
    const uint a_landing = landing_offset(a, me), b_landing = landing_offset(b, me);
    Turn turn = {0, 1};
    FOR_EACH_ITEM(item) {
        const Work work = work_item(tiling, item);
        Run own = run_of(shared, images, tiling, work, warp);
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
#if IS_HOPPER
            if (warp < RUNS) copy_bulk(own.to + turn.stage * own.stage_bytes, own.from, own.bytes, &shared->loaded[turn.stage]);
            own.from += own.step_bytes;
#else
            UNROLL for (uint number = 0; number < RUNS; number++) {
                Run run = run_of(shared, images, tiling, work, number);
                run.from += step * run.step_bytes;
                copy_run(run, turn.stage, me);
            }
#endif
            if (!B_PACKED) stage_tile(b, b_rows, b_depths, me, (HAS_SPLITTER ? shared->b_staged[turn.stage] : shared->b[turn.stage]) + b_landing);
            if (!A_PACKED) stage_tile(a, a_rows, a_depths, me, shared->a[turn.stage] + a_landing);
            if (ANY_ASYNCHRONOUS) arrive_after_copies(&shared->loaded[turn.stage]);
            if (ANY_SYNCHRONOUS) publish_writes(), arrive_as_warp(&shared->loaded[turn.stage]);
        }
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
}
