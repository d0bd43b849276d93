// Adds up a band's splits inside the main kernel, which saves a launch.
//
// Every split leaves its sums in the workspace and takes a ticket. The one that comes last adds them all, in the order
// of the splits, so the result does not depend on who that is. Nobody waits for anybody.

#include "matmul/nvidia/band.cl"

typedef VECTOR(COMPUTED(INPUT), 4) quad_t;

typedef struct {
    global quad_t* partials;
    global uint* tickets;  // Zero before and after every launch.
    uint splits;           // 1 where there is nothing to gather.
} Gather;

#define GATHER_PARAMETERS BUFFER(partials), BUFFER(tickets), uint gathered_splits
#define OPEN_GATHER ((Gather){OPEN(quad_t, partials), OPEN(uint, tickets), gathered_splits})

// Enough splits to keep about 16 loads in flight.
#define SPLITS_AT_ONCE MAX(64 / SUMS, 1)

INLINE bool is_last_to_arrive(global uint* ticket, uint splits, Team team) {
    meet(team.barrier, BAND_ITEMS);
    uint number = 0, is_last;
    // The fences order all that the barriers on both sides have collected. The increment wraps to zero.
    if (team.item == 0) {
        __asm__ volatile("fence.acq_rel.gpu; atom.relaxed.gpu.global.inc.u32 %0, [%1], %2; fence.acq_rel.gpu;"
                         : "=r"(number) : "l"(ticket), "r"(splits - 1) : "memory");
    }
    __asm__ volatile("{ .reg .pred p; setp.eq.u32 p, %1, %2; bar.red.or.pred p, %3, %4, p; selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_last) : "r"(number), "r"(splits - 1), "r"(team.barrier), "n"(BAND_ITEMS) : "memory");
    return uniform(is_last);
}

// Whether `sums` are now the band's results, to be stored by the caller.
INLINE bool gather_splits(Gather gather, Work work, uint band, sum_t* sums, Team team) {
    if (WRITES_PARTIALS || gather.splits == 1) return true;
    const uint slot = work.tile * (TILE_M / BAND) + band, quads = SUMS / 4 * BAND_ITEMS;
    global quad_t* partials = gather.partials + (ulong)slot * gather.splits * quads + team.item;
    UNROLL for (uint i = 0; i < SUMS; i += 4) partials[work.split * quads + i / 4 * BAND_ITEMS] = (quad_t)(FIRST(4, sums + i));
    if (!is_last_to_arrive(gather.tickets + slot, gather.splits, team)) return false;

    UNROLL for (uint i = 0; i < SUMS; i++) sums[i] = 0;
    _Pragma(QUOTE(unroll SPLITS_AT_ONCE)) for (uint split = 0; split < gather.splits; split++, partials += quads) {
        UNROLL for (uint i = 0; i < SUMS; i += 4) {
            const quad_t quad = partials[i / 4 * BAND_ITEMS];
            sums[i] += quad.x, sums[i + 1] += quad.y, sums[i + 2] += quad.z, sums[i + 3] += quad.w;
        }
    }
    return true;
}
