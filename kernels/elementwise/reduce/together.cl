// Reduces long sets in one launch. Several work-groups each keep a part of a set on the chip, hand in its summary, wait
// for the others', and go on to the second pass. OpenCL promises no traffic between work-groups, so only Hopper gets this.
//
// Nor is it promised that they run at the same time. So after PATIENCE looks for each part, one leaves its second pass to
// the last to arrive, which reads that part again. The results are the same either way.
//
// With no second pass, nobody waits: the last to arrive merges the summaries, and the counter only counts arrivals.

// The sets of a work-group share a counter, which is zero before and after a launch. It holds a link to the part that was
// left last, and then two counts. A link is a part's number plus one, and each left part has one to that left before it.
#define ARRIVAL (1u << 10)
#define DEPARTURE (ARRIVAL * ARRIVAL)

#if NVIDIA_ARCH
#define FENCE __asm__ volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

typedef struct {
    bool stays, is_last;
    // To the parts whose second pass falls to this work-group too.
    uint link;
} Duty;

#if APPLIES

INLINE bool have_all_arrived(uint counter, uint parts) { return counter % DEPARTURE / ARRIVAL == parts; }

INLINE Duty meet_others(global volatile uint* counter, global volatile uint* links, uint part, uint parts) {
    FENCE;
    uint seen = atomic_add(counter, ARRIVAL) + ARRIVAL;
    const bool is_last = have_all_arrived(seen, parts);
    NO_UNROLL for (uint look = 0; look < PATIENCE * parts && !have_all_arrived(seen, parts); look++) seen = *counter;
    NO_UNROLL while (!have_all_arrived(seen, parts)) {
        const uint expected = seen;
        links[part] = seen % ARRIVAL;
        FENCE;
        seen = atomic_cmpxchg(counter, expected, expected / ARRIVAL * ARRIVAL + part + 1);
        if (seen == expected) return (Duty){false};
    }
    FENCE;
    return (Duty){true, is_last, is_last ? seen % ARRIVAL : 0};
}

#else

INLINE Duty meet_others(global volatile uint* counter, global volatile uint* links, uint part, uint parts) {
    FENCE;
    if (atomic_inc(counter) + 1 < parts) return (Duty){false};
    *counter = 0;
    FENCE;
    return (Duty){true, true};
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
    const uint lane = seat.slot / share.team_step, first = seat.member * seat.sets + (seat.slot & (share.team_step - 1));
    Summary total = {{START}, 0};
    UNROLL for (uint posted = 0; posted < SETS_PER_ITEM; posted += POSTED_SETS) {
        post(own, posted, POSTED_SETS, board, GROUP);
        if (lane - posted < POSTED_SETS) EACH_SET(turn) absorb_posted(&total, board, first + turn * share.team_step, lane - posted);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return total;
#else
    return *own;
#endif
}

// `partials` is [block][part][slot], and `links` is [block][part].
kernel GROUP_SIZE(GROUP) void reduce_together(CALL_PARAMETERS, Division division, BUFFER(partials), BUFFER(links),
                                              BUFFER(counters), uint is_reversed) {
    local float board[BOARD_SIZE];
    local Inputs shelves[SHELF_SIZE];
    local Duty duty;
    const Call call = CALL_VALUES;
    // The parts of a set are neighbours, so that they start at about the same time.
    const uint group = group_number(is_reversed), block = group / division.parts, own = group - block * division.parts;
    Share share = share_of(&call, division, own * division.blocks.value + block);
    Progress progress = {{{0}}};
    condense(&call, share, &progress, shelves);

    // Pinned, or what follows from it would hold registers throughout the first pass.
    const uint item = pinned(get_local_id(0));
    const uint sets = share.team_step * SETS_PER_ITEM, members = GROUP / sets;
    const Seat seat = {sets, item & (sets - 1), item / sets};
    const Index set = share.group_set + (seat.slot & (share.team_step - 1)) * SETS_PER_ITEM + seat.slot / share.team_step;
    const bool has_set = set < (Index)division.sets;
    const Offsets origin = locate(&space, SET_AXES, has_set ? set : 0);
    global Partial* partials = OPEN(Partial, partials) + block * division.parts * sets + seat.slot;
    global volatile uint* counter = OPEN(uint, counters) + block;
    global volatile uint* links = OPEN(uint, links) + block * division.parts;

    // In place, others may overwrite what this reads once they have met.
    float constants[CONSTANTS] = {0};
    prepare(&call, origin, constants);
    if (seat.member == 0) expect_parameters(&call, origin);
    Summary part = by_seats(&progress.own, share, seat, board);
    merge_team(&part, 1, members, sets, board, GROUP);
    if (seat.member == 0) hand_in(&partials[own * sets], &part);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item == 0) duty = meet_others(counter, links, own, division.parts);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!APPLIES && !duty.stays) return;

    // Where all must wait for it, a warp's worth of members is enough.
    const uint mergers = APPLIES ? min(members, 32u) : members;
    const bool merges = seat.member < mergers && duty.stays;
    Summary total = collect(partials, sets, merges ? division.parts : 0, seat.member, mergers);
    merge_team(&total, 1, mergers, sets, board, GROUP);
    if (seat.member == 0) {
        finish(&call, origin, total.states[0], total.count, constants, duty.is_last && has_set);
        EACH_CONSTANT(i) board[i * sets + seat.slot] = constants[i];
    }
#if APPLIES
    barrier(CLK_LOCAL_MEM_FENCE);

    // All parts go through one copy of `apply`, because a compiler may round two copies differently.
    NO_UNROLL for (uint link = duty.link; duty.stays; link = links[link - 1]) {
        local const float* found = board + (item & (share.team_step - 1));
        EACH_SET(lane) EACH_CONSTANT(i) progress.constants[lane][i] = found[i * sets + lane * share.team_step];
        apply_all(&call, share, &progress, shelves);
        if (!link) break;
        share = share_of(&call, division, (link - 1) * division.blocks.value + block);
        // Only to have its inputs at hand. In place, the constants that this finds may be stale.
        condense(&call, share, &progress, shelves);
    }
    if (item == 0 && atomic_add(counter, DEPARTURE) / DEPARTURE == division.parts - 1) *counter = 0;
#endif
}
