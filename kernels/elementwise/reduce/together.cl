// Reduces long sets in one launch. Several work-groups each keep a part of a set on the chip, hand in its summary, wait
// for the others', and go on to the second pass. OpenCL promises no traffic between work-groups, so only Hopper gets this.
//
// Nor is it promised that they run at the same time. So after PATIENCE looks, one leaves its second pass to the last
// to arrive, which reads that part again. The results are the same either way.
//
// With no second pass, nobody waits: the last to arrive merges the summaries, and the counter only counts arrivals.

// The sets of a work-group share a counter, which holds a bit for each part that was left, and then two counts.
// It is zero before and after a launch.
#define ARRIVAL (1u << MOST_PARTS)
#define DEPARTURE (ARRIVAL << (32 - MOST_PARTS) / 2)

#if NVIDIA_ARCH
#define FENCE __asm__ volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

typedef struct {
    // Those whose second pass falls to this work-group, as bits.
    uint parts;
    bool is_last;
} Duty;

#if APPLIES

INLINE bool have_all_arrived(uint counter, uint parts) { return counter % DEPARTURE / ARRIVAL == parts; }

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

#else

INLINE Duty meet_others(global volatile uint* counter, uint part, uint parts) {
    FENCE;
    if (atomic_inc(counter) + 1 < parts) return (Duty){0, false};
    *counter = 0;
    FENCE;
    return (Duty){0, true};
}

#endif

// Between the passes, each work-item follows one of its group's sets. In columns, neighbours take the same lane of
// neighbouring teams.
typedef struct {
    uint sets, slot, member;
} Seat;

// The work-item's share of the merging of its set, which the board brings together from the lanes of a team.
INLINE Summary by_seats(const Summary* own, Share share, Seat seat, local float* board) {
#if IN_COLUMNS
    post(own, SETS_PER_ITEM, board, GROUP);
    const uint lane = seat.slot / share.team_step, first = seat.member * seat.sets + (seat.slot & (share.team_step - 1));
    Summary total = {{START}, 0};
    EACH_SET(turn) absorb_posted(&total, board, first + turn * share.team_step, lane);
    barrier(CLK_LOCAL_MEM_FENCE);
    return total;
#else
    return *own;
#endif
}

// `partials` is [block][part][slot].
kernel GROUP_SIZE(GROUP) void reduce_together(CALL_PARAMETERS, Division division, BUFFER(partials), BUFFER(counters), uint is_reversed) {
    local float board[BOARD_SIZE];
    local Inputs shelves[SHELF_SIZE];
    local Duty duty;
    const Call call = CALL_VALUES;
    // The parts of a set are neighbours, so that they start at about the same time.
    const uint item = get_local_id(0), group = group_number(is_reversed), block = group / division.parts, own = group - block * division.parts;
    Share share = share_of(&call, division, own * division.blocks.value + block);
    const uint sets = share.team_step * SETS_PER_ITEM, members = GROUP / sets;
    const Seat seat = {sets, item & (sets - 1), item / sets};
    const Index set = share.group_set + (seat.slot & (share.team_step - 1)) * SETS_PER_ITEM + seat.slot / share.team_step;
    const bool has_set = set < (Index)division.sets;
    const Offsets origin = locate(&space, SET_AXES, has_set ? set : 0);
    global Partial* partials = OPEN(Partial, partials) + block * division.parts * sets + seat.slot;
    global volatile uint* counter = OPEN(uint, counters) + block;

    Progress progress = {{{0}}};
    condense(&call, share, &progress, shelves);
    // In place, others may overwrite what this reads once they have met.
    float constants[CONSTANTS] = {0};
    prepare(&call, origin, constants);
    Summary part = by_seats(&progress.own, share, seat, board);
    merge_team(&part, 1, members, sets, board, GROUP);
    if (seat.member == 0) hand_in(&partials[own * sets], &part);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item == 0) duty = meet_others(counter, own, division.parts);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!APPLIES && !duty.is_last) return;

    // Where all must wait for it, a warp's worth of members is enough.
    const uint mergers = APPLIES ? min(members, 32u) : members;
    const bool merges = seat.member < mergers && (!APPLIES || duty.parts);
    Summary total = collect(partials, sets, merges ? division.parts : 0, seat.member, mergers);
    merge_team(&total, 1, mergers, sets, board, GROUP);
    if (seat.member == 0) {
        finish(&call, origin, total.states[0], total.count, constants, duty.is_last && has_set);
        EACH_CONSTANT(i) board[i * sets + seat.slot] = constants[i];
    }
#if APPLIES
    barrier(CLK_LOCAL_MEM_FENCE);

    // All parts go through one copy of `apply`, because a compiler may round two copies differently.
    NO_UNROLL for (uint left = duty.parts, part = own; left;) {
        local const float* found = board + (item & (share.team_step - 1));
        EACH_SET(lane) EACH_CONSTANT(i) progress.constants[lane][i] = found[i * sets + lane * share.team_step];
        apply_all(&call, share, &progress, shelves);
        left ^= 1u << part;
        if (!left) break;
        part = 31 - clz(left);
        share = share_of(&call, division, part * division.blocks.value + block);
        // Only to have its inputs at hand. In place, the constants that this finds may be stale.
        condense(&call, share, &progress, shelves);
    }
    if (item == 0 && atomic_add(counter, DEPARTURE) / DEPARTURE == division.parts - 1) *counter = 0;
#endif
}
