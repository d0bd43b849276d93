// Reduces long sets in one launch. Several work-groups each keep a part of a set on the chip, hand in its summary, wait
// for the others', and go on to the second pass. OpenCL promises no traffic between work-groups, so only Hopper gets this.
//
// Nor is it promised that they run at the same time. So after PATIENCE looks, one leaves its second pass to the last
// to arrive, which reads that part again. The results are the same either way.

// A set's counter holds a bit for each part that was left, and then two counts. It is zero before and after a launch.
#define ARRIVAL (1u << MOST_PARTS)
#define DEPARTURE (ARRIVAL << (32 - MOST_PARTS) / 2)

#if NVIDIA_ARCH
#define FENCE __asm__ volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

INLINE bool have_all_arrived(uint counter, uint parts) { return counter % DEPARTURE / ARRIVAL == parts; }

typedef struct {
    // As bits.
    uint parts;
    bool is_last;
} Duty;

INLINE Duty meet_others(global volatile uint* counter, uint part, uint parts) {
    FENCE;
    uint seen = atomic_add(counter, ARRIVAL) + ARRIVAL;
    Duty duty = {1u << part, have_all_arrived(seen, parts)};
    if (duty.is_last) duty.parts |= seen % ARRIVAL;
    NO_UNROLL for (int look = 0; look < PATIENCE && !have_all_arrived(seen, parts); look++) seen = *counter;
    // If the last one has come in the meantime, it has not seen this bit.
    if (!have_all_arrived(seen, parts) && !have_all_arrived(atomic_or(counter, 1u << part), parts)) duty.parts = 0;
    FENCE;
    return duty;
}

// `partials` is [set][part].
kernel GROUP_SIZE(GROUP) void reduce_together(CALL_PARAMETERS, Division division, BUFFER(partials), BUFFER(counters)) {
    local float board[BOARD_SIZE];
    local Inputs shelves[MAX(SHELVES * DEPTH * GROUP, 1)];
    local Duty duty;
    const Call call = CALL_VALUES;
    // The parts of a set are neighbours, so that they start at about the same time.
    const uint item = get_local_id(0), set = (uint)get_group_id(0) / division.parts, own = get_group_id(0) - set * division.parts;
    Share share = share_of(&call, division, own * (uint)division.sets + set);
    global Summary* partials = OPEN(Summary, partials) + set * division.parts;
    global volatile uint* counter = OPEN(uint, counters) + set;

    Progress progress = {{{0}}};
    condense(&call, share, &progress, shelves);
    merge_team(&progress.own, 1, GROUP, 1, board, GROUP);
    if (item == 0) {
        partials[own] = progress.own;
        duty = meet_others(counter, own, division.parts);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    // Each warp merges them all.
    Summary total = {{START}, 0};
    if (duty.parts && item % 32 < division.parts) total = partials[item % 32];
    merge_team(&total, 1, 32, 1, board, GROUP);
    float constants[CONSTANTS];
    EACH_CONSTANT(i) constants[i] = progress.constants[0][i];
    finish(&call, share.origin, total.states[0], total.count, constants, duty.is_last && item == 0);

    // All parts go through one copy of `apply`, because a compiler may round two copies differently.
    NO_UNROLL for (uint left = duty.parts, part = own; left;) {
        EACH_CONSTANT(i) progress.constants[0][i] = constants[i];
        apply_all(&call, share, &progress, shelves);
        left ^= 1u << part;
        if (!left) break;
        part = 31 - clz(left);
        share = share_of(&call, division, part * (uint)division.sets + set);
        // Only to have its inputs at hand. In place, the constants that this finds may be stale.
        condense(&call, share, &progress, shelves);
    }
    if (item == 0 && atomic_add(counter, DEPARTURE) / DEPARTURE == division.parts - 1) *counter = 0;
}
