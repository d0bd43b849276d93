// The main loop for tensor cores. One group stays on each multiprocessor and works through the items.
//
//                 global memory
//                      |   the loaders: asynchronous copies, or whole tiles of a packed image or a mapped factor
//                      v
//     STAGES x [ A | B as staged | B in pieces ]     the splitter: from B as staged to B in pieces,
//                      |                                            if B is f32 and not packed
//                      v   a multiplier for every BANDS bands; f32 A is split in its registers
//                      C
//
// Each role is four warps. The loaders run ahead into the next item while the multipliers store this one.
// The file that includes this one defines `accumulate`, with the matrix instruction of its choice.

#include "matmul/nvidia/gather.cl"
#include "matmul/nvidia/run_loader.cl"
#if PIECES == 3
#include "matmul/nvidia/recompute.cl"
#include "matmul/nvidia/run_splitter.cl"
#endif

#define FIRST_LOADER (MULTIPLIERS + HAS_SPLITTER)

#define SET_REGISTERS(change, count) \
    if (MULTIPLIER_REGISTERS > 0) __asm__ volatile(SM_90A "setmaxnreg." #change ".sync.aligned.u32 " QUOTE(count) ";")

kernel GROUP_SIZE(FIRST_LOADER * BAND_ITEMS + LOADERS)
void multiply(PRODUCT_PARAMETERS, GATHER_PARAMETERS, BUFFER(a_aside), BUFFER(b_aside)) {
    local Shared shared __attribute__((aligned(1024)));
#ifdef DECLARE_REGISTERS
    DECLARE_REGISTERS;
#endif
    // The driver also assembles the PTX before it is retargeted. This makes the rest dead code for that pass.
    if (IS_HOPPER) __asm__ volatile("exit; //not_sm_90a");
    DECLARE_PLACES(a, TILE_M);
    DECLARE_PLACES(b, TILE_N);
    const uint me = get_local_id(0) % BAND_ITEMS;
    const uint role = uniform(get_local_id(0) / BAND_ITEMS);

    if (get_local_id(0) < STAGES) {
        set_arrivals(&shared.loaded[me], LOADER_ARRIVALS);
        set_arrivals(&shared.split[me], 4);
        set_arrivals(&shared.emptied[me], 4 * MULTIPLIERS);
        publish_writes();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (role >= MULTIPLIERS) {
        SET_REGISTERS(dec, LOADER_REGISTERS);
#if HAS_SPLITTER
        if (role < FIRST_LOADER) {
            run_splitter(&shared, tiling, me);
            return;
        }
#endif
        const Aside aside = {OPEN(uchar, a_aside), OPEN(uchar, b_aside)};
        const uint loader = (get_local_id(0) - FIRST_LOADER * BAND_ITEMS) % LOADERS;
        run_loader(&shared, OPEN_LOADER(a, FORM(A), TILE_M), OPEN_LOADER(b, FORM(B), TILE_N), aside, tiling, loader);
    } else {
        SET_REGISTERS(inc, MULTIPLIER_REGISTERS);
        const uint first_band = role * BANDS;
        Turn turn = {0, 0};
        FOR_EACH_ITEM(item) {
            Work work = work_item(tiling, item);
            Team team = {&shared.bands[role], pinned(me), BAND_BARRIER(role)};
            decode_lines(OPEN_OUTPUT, work, first_band * BAND, team);
            sum_t sums[BANDS * SUMS];
            turn = (Turn){uniform(turn.stage), uniform(turn.parity)};
            accumulate(&shared, &turn, uniform(work.steps), first_band * BAND, me, sums);
            // Working these out again costs less than the registers that would hold what follows from them.
            work = work_item(tiling, pinned(item));
            team.item = pinned(me);
            UNROLL for (uint band = 0; band < BANDS; band++) {
#if PIECES == 3
                finish_sums(OPEN_ORIGINAL(a, A), OPEN_ORIGINAL(b, B), work, work.row + (first_band + band) * BAND,
                            team.item, sums + band * SUMS);
#endif
                if (gather_splits(OPEN_GATHER, work, first_band + band, sums + band * SUMS, team))
                    store_band(output_for(OPEN_OUTPUT, tiling, work), band, sums + band * SUMS, team);
            }
        }
    }
}
