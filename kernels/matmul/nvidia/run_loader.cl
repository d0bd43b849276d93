// The role that brings both factors' tiles from global memory into the ring.

#include "matmul/nvidia/ring.cl"

// A packed tile is a few contiguous runs: first the pieces of B, then A. On Hopper, each has a warp to ask for it, and
// so has a mapped tile.
#define B_RUNS (IS_LOADED(B) ? 0 : PIECES)
#define RUNS (B_RUNS + !IS_LOADED(A))
#define ANY_LOADED (IS_LOADED(A) || IS_LOADED(B))

#define LOADER_ARRIVALS (IS_HOPPER * RUNS + ANY_ASYNCHRONOUS * LOADERS + ANY_SYNCHRONOUS * LOADERS / 32)

// What the workspace holds for each factor: its image, or a map for every group.
typedef struct {
    global uchar* a;
    global uchar* b;
} Aside;

typedef struct {
    global const uchar* from;
    ulong step_bytes;
    local uchar* to;
    uint stage_bytes;
    uint bytes;
} Run;

INLINE Run run_of(local Shared* shared, Aside aside, Tiling tiling, Work work, uint number) {
    const bool is_a = A_PACKED && number == B_RUNS;
    const ImageSize size = {is_a ? tiling.row_tiles * TILE_M : tiling.column_tiles * TILE_N, tiling.steps};
    const uint piece = PIECES == 1 ? 0 : number;
    return (Run){
        .from = (is_a ? aside.a : aside.b) + offset_in_image(size, work.batch, work.first_step, piece, is_a ? work.row : work.column),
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

INLINE void run_loader(local Shared* shared, Loader a, Loader b, Aside aside, Tiling tiling, uint me) {
    const uint warp = uniform(me / 32);
    if (IS_HOPPER && !ANY_LOADED && warp >= RUNS) return;
    global TensorMap *a_map = (global TensorMap*)aside.a + get_group_id(0), *b_map = (global TensorMap*)aside.b + get_group_id(0);
    const bool maps_a = A_MAPPED && warp == B_RUNS, maps_b = B_MAPPED && warp == 0;
    if (maps_a) make_map(a_map, &shared->drafts[0], a, tiling.batch.value, me % 32);
    if (maps_b) make_map(b_map, &shared->drafts[1], b, tiling.batch.value, me % 32);
    const uint a_landing = landing_offset(a, me), b_landing = landing_offset(b, me);
    Turn turn = {0, 1};
    FOR_EACH_ITEM(item) {
        const Work work = work_item(tiling, item);
        Run own = run_of(shared, aside, tiling, work, warp);
        Place a_rows[MOST_PLACES], b_rows[MOST_PLACES], a_depths[MOST_PLACES], b_depths[MOST_PLACES];
        if (ANY_LOADED) {
            if (IS_LOADED(A)) decode_rows(a, work, work.row, me);
            if (IS_LOADED(B)) decode_rows(b, work, work.column, me);
            meet(LOADER_BARRIER, LOADERS);
            if (IS_LOADED(A)) read_rows(a, me, a_rows);
            if (IS_LOADED(B)) read_rows(b, me, b_rows);
        }
        NO_UNROLL for (uint step = 0; step < work.steps; step++, turn = next_turn(turn)) {
            if (ANY_LOADED && step % STEPS_PER_HALF == 0) {
                if (IS_LOADED(A)) decode_depths(a, work, step, me);
                if (IS_LOADED(B)) decode_depths(b, work, step, me);
                meet(LOADER_BARRIER, LOADERS);
            }
            if (IS_LOADED(A)) read_depths(a, step, me, a_depths);
            if (IS_LOADED(B)) read_depths(b, step, me, b_depths);
            await(&shared->emptied[turn.stage], turn.parity);
#if IS_HOPPER
            local ulong* loaded = &shared->loaded[turn.stage];
            const uint k = (work.first_step + step) * TILE_K;
            if (maps_a) copy_mapped(shared->a[turn.stage], a_map, a, work.row, k, work.batch, loaded);
            else if (maps_b) copy_mapped(shared->b[turn.stage], b_map, b, work.column, k, work.batch, loaded);
            else if (warp < RUNS) copy_bulk(own.to + turn.stage * own.stage_bytes, own.from, own.bytes, loaded);
            own.from += own.step_bytes;
#else
            UNROLL for (uint number = 0; number < RUNS; number++) {
                Run run = run_of(shared, aside, tiling, work, number);
                run.from += step * run.step_bytes;
                copy_run(run, turn.stage, me);
            }
#endif
            if (IS_LOADED(B)) stage_tile(b, b_rows, b_depths, me, (HAS_SPLITTER ? shared->b_staged[turn.stage] : shared->b[turn.stage]) + b_landing);
            if (IS_LOADED(A)) stage_tile(a, a_rows, a_depths, me, shared->a[turn.stage] + a_landing);
            if (ANY_ASYNCHRONOUS) arrive_after_copies(&shared->loaded[turn.stage]);
            if (ANY_SYNCHRONOUS) publish_writes(), arrive_as_warp(&shared->loaded[turn.stage]);
        }
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
}
