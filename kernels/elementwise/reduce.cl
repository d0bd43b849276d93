// The reduction mechanism. It condenses each set of elements to a state, turns that into constants, and may then
// apply those to every element of the set. The order of all sums is fixed, so results repeat bit for bit.
//
//      sets along the rows                       sets down the columns (IN_COLUMNS)
//      +---------------------------+             +----+----+----+----+
//      | 0 | 1 | 2 | 3 | 0 | 1 | 2 |  set 0      |  0 |  0 |  0 |  0 |      Each box is a vector, marked with
//      +---------------------------+             |  1 |  1 |  1 |  1 |      the member of a team that visits it.
//      | 0 | 1 | 2 | 3 | 0 | 1 | 2 |  set 1      |  0 |  0 |  0 |  0 |      In columns, each lane is a set.
//      +---------------------------+             +----+----+----+----+
//
// `reduce_whole` does everything in one launch, and visits a set again while it is still at hand: the last batch in
// registers, the first SHELVES batches in local memory, and the rest perhaps in caches.
// Sets too few or too long for that are cut into parts: `reduce_parts`, then `merge_parts`, then `apply_parts`.
// Rows that do not consist of whole vectors are covered by aligned ones, with the lanes outside left out (MASKED).
// Where the rows of all sets lie end to end, each of their cells can instead start a column, and `merge_parts` takes
// the columns of a set for more parts of it (FOLDED). Short sets that lie end to end pass through local memory (STAGED).
//
// Before it includes this file, an operation defines:
//
//   Inputs, fetch(call, at)                                   the loads of one visit
//   prepare(call, set, constants)                             what `accumulate` needs to know about a set
//   START, accumulate(call, state, inputs, constants, count)  `count` includes this visit
//   merge(state, count, other, other_count)                   only if it defines MERGES; else states are added
//   finish(call, set, state, count, constants, writes)        one caller for each set has `writes`
//   apply(call, at, inputs, constants)                        only if APPLIES

#ifndef MERGES
#define START {0}
INLINE void merge(float* state, float count, const float* other, float other_count) {
    UNROLL for (int i = 0; i < STATE; i++) state[i] += other[i];
}
#endif

// The axes of the sets, and those within a set. The vectors lie along axis 0.
#if IN_COLUMNS
#define SET_AXES FOLDED, INNER_RANK
#define MEMBER_AXES INNER_RANK, RANK
#define SETS_PER_ITEM WIDTH
#else
#define SET_AXES INNER_RANK, RANK
#define MEMBER_AXES 0, INNER_RANK
#define SETS_PER_ITEM 1
#endif

#define EACH_SET(set) UNROLL for (int set = 0; set < SETS_PER_ITEM; set++)
#define EACH_STATE(i) UNROLL for (int i = 0; i < STATE; i++)
#define EACH_CONSTANT(i) UNROLL for (int i = 0; i < CONSTANTS; i++)
#define EACH_TURN(turn) UNROLL for (int turn = 0; turn < DEPTH; turn++)

typedef struct {
    // With FOLDED, a share's set is one of these columns. Otherwise the two are equal.
    ulong sets, columns;
    // The vectors of a set, and of one part of it.
    ulong visits, part_visits;
    // With MASKED, the length of axis 0 in the space counts vectors, and this counts elements.
    ulong row_length;
    // Work-groups that cover all sets once.
    uint blocks;
    uint parts;
    // The base-2 logarithms of a team's size, and of the size of a team in `merge_parts`.
    uint team_bits, merge_bits;
} Division;

// One work-item's share.
typedef struct {
    Index set;
    Offsets origin;
    Index first, end, row_length;
    uint team, team_bits, team_step, part;
    bool leads;
} Share;

INLINE Share share_of(const Call* call, Division division, uint group) {
    uint item = get_local_id(0), team = 1 << division.team_bits, teams = GROUP >> division.team_bits;
    uint part = group / division.blocks, block = group - part * division.blocks;
    uint member = IN_COLUMNS ? item / teams : item & (team - 1);
    uint own_team = IN_COLUMNS ? item & (teams - 1) : item >> division.team_bits;
    Index set = ((Index)block * teams + own_team) * SETS_PER_ITEM, begin = part * (Index)division.part_visits;
    // A team without a set visits nothing, but must reach the barriers.
    bool has_set = set < (Index)division.columns;
    Share share = {has_set ? set : 0};
    share.origin = FOLDED ? locate(call->space, 0, INNER_RANK, share.set) : locate(call->space, SET_AXES, share.set);
    share.first = begin + member;
    share.end = has_set ? min(begin + (Index)division.part_visits, (Index)division.visits) : 0;
    share.row_length = division.row_length;
    share.team = team;
    share.team_bits = division.team_bits;
    share.team_step = IN_COLUMNS ? teams : 1;
    share.part = part;
    share.leads = has_set && member == 0;
    return share;
}

typedef struct {
    Index set;
    uint part;
} Slot;

// What one of a work-item's states belongs to.
INLINE Slot slot_of(const Call* call, Share share, int state) {
    Slot slot = {share.set + state, share.part};
    if (FOLDED) slot.part = slot.part * share.row_length + take_coordinate(&slot.set, &call->space->axis[0]);
    return slot;
}

INLINE Offsets set_origin(const Call* call, Share share, int set) {
    if (FOLDED) return locate(call->space, SET_AXES, slot_of(call, share, set).set);
    return advance(share.origin, call->space, 0, 1, set);
}

INLINE Place place_of(const Call* call, Share share, Index visit) {
#if MASKED
    Index position = (INNER_RANK > 1 ? take_coordinate(&visit, &call->space->axis[0]) : visit) * WIDTH;
    Offsets row = advance(share.origin, call->space, 1, INNER_RANK, visit);
    Index head = row.offset[0] % WIDTH, end = head + share.row_length;
    // A row may need one vector fewer than others. Its last visit then has no lanes, and rereads the row's start.
    Index lanes = min(end - min(position, end), (Index)WIDTH);
    Place at = {advance(row, call->space, 0, 1, (lanes ? position : 0) - head), 0, lanes, position ? 0 : head};
#else
    Place at = {advance(share.origin, call->space, MEMBER_AXES, visit * (WIDTH / SETS_PER_ITEM)), 0, WIDTH};
#endif
    return at;
}

// All loads of DEPTH visits are in flight before the first is used. A batch always has its first visit.
INLINE void fetch_batch(const Call* call, Share share, Index visit, Inputs* batch) {
    EACH_TURN(turn) {
        Index next = visit + turn * share.team;
        Place whole = {place_of(call, share, next).first, 0, WIDTH};
        if (turn == 0 || next < share.end) batch[turn] = fetch(call, whole);
    }
}

// Where a visit of one of the first SHELVES batches waits.
INLINE uint shelf_index(Share share, Index visit, int turn) {
    return (((uint)(visit - share.first) >> share.team_bits) + turn) * GROUP + (uint)get_local_id(0);
}

INLINE bool is_shelved(Share share, Index visit) {
    return SHELVES > 0 && visit - share.first < SHELVES * DEPTH * share.team;
}

typedef struct {
    float constants[SETS_PER_ITEM][CONSTANTS];
    float states[SETS_PER_ITEM][STATE];
    float count;
    // The last visits, and the first visit after them.
    Inputs batch[DEPTH];
    Index after_batch;
} Progress;

INLINE void spread(const Progress* progress, Values* vectors) {
    EACH_CONSTANT(i) {
        Lanes lanes;
        UNROLL for (int lane = 0; lane < WIDTH; lane++) lanes.lane[lane] = progress->constants[lane % SETS_PER_ITEM][i];
        vectors[i] = lanes.vector;
    }
}

#if SHUFFLES
INLINE float from_warp_partner(float value, uint distance) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(distance));
    return value;
}
#endif

#define EACH_MERGED(set) EACH_SET(set) if (set < sets)

// Leaves the team's total with every member. `board` has room for the counts and states of the whole work-group.
INLINE void merge_team(Progress* own, int sets, uint team, uint step, local float* board, uint group) {
    uint item = get_local_id(0);
    for (uint distance = step; distance < step * team; distance *= 2) {
        float others[SETS_PER_ITEM][STATE], other_count;
#if SHUFFLES
        if (distance < 32) {
            other_count = from_warp_partner(own->count, distance);
            EACH_MERGED(set) EACH_STATE(i) others[set][i] = from_warp_partner(own->states[set][i], distance);
        } else
#endif
        {
            board[item] = own->count;
            EACH_MERGED(set) EACH_STATE(i) board[(1 + set * STATE + i) * group + item] = own->states[set][i];
            barrier(CLK_LOCAL_MEM_FENCE);
            local const float* partner = board + (item ^ distance);
            other_count = *partner;
            EACH_MERGED(set) EACH_STATE(i) others[set][i] = partner[(1 + set * STATE + i) * group];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        // Partners merge in the same order, so that they agree to the last bit.
        bool is_upper = item & distance;
        EACH_MERGED(set) {
            float upper[STATE];
            EACH_STATE(i) {
                upper[i] = is_upper ? own->states[set][i] : others[set][i];
                own->states[set][i] = is_upper ? others[set][i] : own->states[set][i];
            }
            merge(own->states[set], is_upper ? other_count : own->count, upper, is_upper ? own->count : other_count);
        }
        own->count += other_count;
    }
}

#define BOARD_SIZE ((1 + SETS_PER_ITEM * STATE) * GROUP)

#if MASKED
typedef Values Count;

INLINE void add(const Call* call, Place at, Values* state, Count* count, Inputs inputs, const Values* constants) {
    if (at.lanes == WIDTH && at.skipped == 0) {
        *count += 1;
        accumulate(call, state, inputs, constants, *count);
        return;
    }
    Values updated[STATE];
    EACH_STATE(i) updated[i] = state[i];
    accumulate(call, updated, inputs, constants, *count + 1);
    LANES_OF(int) is_inside;
    UNROLL for (uint lane = 0; lane < WIDTH; lane++) is_inside.lane[lane] = -(lane >= at.skipped && lane < at.lanes);
    EACH_STATE(i) state[i] = is_inside.vector ? updated[i] : state[i];
    *count = is_inside.vector ? *count + 1 : *count;
}
#else
typedef float Count;

INLINE void add(const Call* call, Place at, Values* state, Count* count, Inputs inputs, const Values* constants) {
    *count += 1;
    accumulate(call, state, inputs, constants, (Values)*count);
}
#endif

INLINE void condense(const Call* call, Share share, Progress* progress, local float* board, local Inputs* shelves) {
    Values constants[CONSTANTS], state[STATE];
    EACH_SET(set) prepare(call, set_origin(call, share, set), progress->constants[set]);
    spread(progress, constants);
    const float start[STATE] = START;
    EACH_STATE(i) state[i] = start[i];

    Count count = 0;
    Index visit = share.first;
    NO_UNROLL for (; visit < share.end; visit += DEPTH * share.team) {
        fetch_batch(call, share, visit, progress->batch);
        EACH_TURN(turn) {
            Index next = visit + turn * share.team;
            if (turn > 0 && next >= share.end) continue;
            add(call, place_of(call, share, next), state, &count, progress->batch[turn], constants);
            if (is_shelved(share, visit)) shelves[shelf_index(share, visit, turn)] = progress->batch[turn];
        }
    }
    progress->after_batch = visit;

    float lanes[WIDTH][STATE];
    EACH_STATE(i) {
        Lanes vector = {state[i]};
        UNROLL for (int lane = 0; lane < WIDTH; lane++) lanes[lane][i] = vector.lane[lane];
    }
    Lanes counts = {(Values)count};
    UNROLL for (int left = WIDTH / 2; left >= SETS_PER_ITEM; left /= 2) {
        UNROLL for (int lane = 0; lane < left; lane++) {
            merge(lanes[lane], counts.lane[lane], lanes[lane + left], counts.lane[lane + left]);
            counts.lane[lane] += counts.lane[lane + left];
        }
    }
    EACH_SET(set) EACH_STATE(i) progress->states[set][i] = lanes[set][i];
    progress->count = counts.lane[0];
#if GROUP > 1
    merge_team(progress, SETS_PER_ITEM, share.team, share.team_step, board, GROUP);
#endif
}

#if APPLIES
// Walks backwards, because what was read last is the likeliest to be at hand.
INLINE void apply_all(const Call* call, Share share, Progress* progress, bool holds_batch, local Inputs* shelves) {
    Values constants[CONSTANTS];
    spread(progress, constants);
    NO_UNROLL for (Index visit = progress->after_batch; visit > share.first; holds_batch = false) {
        visit -= DEPTH * share.team;
        if (!holds_batch && is_shelved(share, visit)) {
            EACH_TURN(turn) progress->batch[turn] = shelves[shelf_index(share, visit, turn)];
        } else if (!holds_batch) {
            fetch_batch(call, share, visit, progress->batch);
        }
        EACH_TURN(turn) {
            Index next = visit + turn * share.team;
            Place at = place_of(call, share, next);
            if ((turn == 0 || next < share.end) && at.lanes > 0) apply(call, at, progress->batch[turn], constants);
        }
    }
}
#endif

INLINE void reduce_group(const Call* call, const Division* division, uint group, local float* board, local Inputs* shelves) {
    const Share share = share_of(call, *division, group);
    Progress progress = {{{0}}};
    condense(call, share, &progress, board, shelves);
    EACH_SET(set) {
        Offsets origin = set_origin(call, share, set);
        finish(call, origin, progress.states[set], progress.count, progress.constants[set], share.leads);
    }
#if APPLIES
    apply_all(call, share, &progress, true, shelves);
#endif
}

#if STAGED

#include "elementwise/staged.cl"

#elif !IN_PARTS

kernel GROUP_SIZE(GROUP) void reduce_whole(CALL_PARAMETERS, Division division) {
    local float board[BOARD_SIZE];
    local Inputs shelves[MAX(SHELVES * DEPTH * GROUP, 1)];
    const Call call = CALL_VALUES;
    reduce_group(&call, &division, get_group_id(0), board, shelves);
}

#else

// `partials` is [set][1 + STATE][part], with the counts first. `results` is [CONSTANTS][set].
#define PART_PARAMETERS CALL_PARAMETERS, Division division, BUFFER(partials), BUFFER(results)

kernel GROUP_SIZE(GROUP) void reduce_parts(PART_PARAMETERS) {
    local float board[BOARD_SIZE];
    const Call call = CALL_VALUES;
    Share share = share_of(&call, division, get_group_id(0));
    Progress progress = {{{0}}};
    condense(&call, share, &progress, board, 0);
    if (!share.leads) return;
    EACH_SET(set) {
        Slot slot = slot_of(&call, share, set);
        global float* partial = OPEN(float, partials) + slot.set * (1 + STATE) * division.parts + slot.part;
        *partial = progress.count;
        EACH_STATE(i) partial[(1 + i) * division.parts] = progress.states[set][i];
    }
}

kernel GROUP_SIZE(MERGE_GROUP) void merge_parts(PART_PARAMETERS) {
    local float board[(1 + STATE) * MERGE_GROUP];
    const Call call = CALL_VALUES;
    uint team = 1 << division.merge_bits, member = get_local_id(0) & (team - 1);
    Index wanted = get_global_id(0) >> division.merge_bits, set = min(wanted, (Index)division.sets - 1);
    Offsets origin = locate(&space, SET_AXES, set);
    Progress total = {{{0}}, {START}, 0};
    prepare(&call, origin, total.constants[0]);

    global const float* partials = OPEN(float, partials) + set * (1 + STATE) * division.parts;
    for (uint part = member; part < division.parts; part += team) {
        float other[STATE];
        EACH_STATE(i) other[i] = partials[(1 + i) * division.parts + part];
        merge(total.states[0], total.count, other, partials[part]);
        total.count += partials[part];
    }
    merge_team(&total, 1, team, 1, board, MERGE_GROUP);
    if (member != 0 || wanted != set) return;
    finish(&call, origin, total.states[0], total.count, total.constants[0], true);
    EACH_CONSTANT(i) OPEN(float, results)[i * division.sets + set] = total.constants[0][i];
}

#if APPLIES
kernel GROUP_SIZE(GROUP) void apply_parts(PART_PARAMETERS) {
    const Call call = CALL_VALUES;
    Share share = share_of(&call, division, get_num_groups(0) - 1 - get_group_id(0));
    if (share.first >= share.end) return;
    Progress progress = {{{0}}};
    EACH_SET(set) {
        global const float* results = OPEN(float, results) + slot_of(&call, share, set).set;
        EACH_CONSTANT(i) progress.constants[set][i] = results[i * division.sets];
    }
    uint batch_span = DEPTH * share.team;
    progress.after_batch = share.first + DIVIDE_UP(share.end - share.first, batch_span) * batch_span;
    apply_all(&call, share, &progress, false, 0);
}
#endif

#endif
