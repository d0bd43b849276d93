// Which vectors of which sets a work-item visits.

#include "elementwise/operands.cl"

// The axes of the sets, and those within a set. The vectors lie along axis 0.
#if FOLDED
#define SET_AXES SET_AXIS, SET_AXIS + 1
#elif IN_COLUMNS
#define SET_AXES 0, INNER_RANK
#else
#define SET_AXES INNER_RANK, RANK
#endif
#if IN_COLUMNS
#define MEMBER_AXES INNER_RANK, RANK
#define SETS_PER_ITEM WIDTH
#else
#define MEMBER_AXES 0, INNER_RANK
#define SETS_PER_ITEM 1
#endif

#define EACH_SET(set) UNROLL for (int set = 0; set < SETS_PER_ITEM; set++)

typedef struct {
    // With FOLDED, a share's set is one of these columns. Otherwise the two are equal.
    ulong sets, columns;
    // The vectors of a set.
    ulong visits;
    // From the start of one part to the next, to its own end, and from one of its batches to the next.
    ulong part_step, part_span, batch_step;
    // The true length of axis 0. In the space it counts vectors with MASKED, and is rounded up to whole ones with RAGGED.
    // With a SPREAD_AXIS, the length of the last piece.
    ulong row_length;
    // The elements from a tensor's first to its last. With ENDS_IN_VECTOR, no whole vector holds that one.
    ulong span;
    // Work-groups that cover all sets once.
    Divisor blocks;
    uint parts;
    // The base-2 logarithms of a team's size, and of the size of a team in `merge_parts`.
    uint team_bits, merge_bits;
    // With STAGED, the sets that a team of one takes one after another.
    uint staged_rounds;
    // With FOLDED, the elements of a set that follow the last long row.
    uint leftovers;
} Division;

typedef struct {
    // The first of the work-item's sets, and of its group's.
    Index set, group_set;
    // The set's first element, and the one from which visits are counted.
    Offsets origin, start;
    Index first, end, batch_step, row_length, span;
    uint team, team_step, part;
    bool leads;
    // Those of a vector that hold data.
    uint lanes;
} Share;

// Those of a vector that starts at this set.
INLINE uint lanes_from(const Space* space, Division division, Index set) {
#if SPREAD_AXIS
    set /= WIDTH;
    UNROLL for (int axis = 1; axis < SPREAD_AXIS; axis++) take_coordinate(&set, &space->axis[axis]);
    return take_coordinate(&set, &space->axis[SPREAD_AXIS]) < (Index)division.row_length ? WIDTH : WIDTH - 1;
#endif
    if (!RAGGED) return WIDTH;
    return min(sub_sat((Index)division.row_length, take_coordinate(&set, &space->axis[0])), (Index)WIDTH);
}

// With OVERLAP or STAGED, the last tensor is the output. With OVERLAP, the first is the only input.
#define OUTPUT_SLOT (OPERAND_COUNT - 1)
#define ADDRESS(name, tag, slot, access, form) call->name,

INLINE bool is_in_place(const Call* call) {
    MEMORY const void* tensors[] = {OPERANDS(ADDRESS)};
    return tensors[0] == tensors[OUTPUT_SLOT];
}

// A sector holds OVERLAP + 1 vectors, and goes to the work-group that has all their columns. In place, the next group may
// have overwritten some of those, so each keeps to its own.
INLINE bool owns(const Call* call, Share share, Place at) {
    const uint within_sector = at.first.offset[OUTPUT_SLOT] / WIDTH & (is_in_place(call) ? 0 : OVERLAP);
    return !OVERLAP || ((uint)get_local_id(0) & share.team_step - 1) - within_sector < share.team_step - OVERLAP;
}

INLINE Share share_of(const Call* call, Division division, Index group) {
    if (IN_ONE_BATCH) division.team_bits = FIXED_TEAM_BITS;
    uint item = (uint)get_local_id(0) % GROUP, team = 1 << division.team_bits, teams = GROUP >> division.team_bits;
    uint part = IN_PARTS ? group : 0;
    Index block = IN_PARTS ? take_digit(&part, division.blocks) : group;
    uint member = IN_COLUMNS ? item >> (popcount(GROUP - 1) - division.team_bits) : item & (team - 1);
    uint own_team = IN_COLUMNS ? item & (teams - 1) : item >> division.team_bits;
    Index group_set = (block * (teams - OVERLAP) - OVERLAP) * SETS_PER_ITEM, set = group_set + own_team * SETS_PER_ITEM;
    Index begin = part * (Index)division.part_step;
    // A team without a set visits nothing, but must reach the barriers.
    bool has_set = set < (Index)division.columns && !(OVERLAP && is_in_place(call) && own_team >= teams - OVERLAP);
    Share share = {has_set ? set : 0, group_set};
    share.origin = FOLDED ? locate(call->space, 0, INNER_RANK, share.set) : locate(call->space, SET_AXES, share.set);
    share.start = share.origin;
    share.first = begin + member;
    share.end = has_set ? min(begin + (Index)division.part_span, (Index)division.visits) : 0;
    share.batch_step = division.batch_step;
    share.row_length = division.row_length;
    share.span = division.span;
    share.team = team;
    share.team_step = IN_COLUMNS ? teams : 1;
    share.part = part;
    share.leads = has_set && member == 0;
    share.lanes = lanes_from(call->space, division, share.set);
#if IN_ONE_BATCH && IN_COLUMNS && RANK == INNER_RANK + 1 && !WIDE
    // Counted from the work-item's own first, every visit is a constant, and its address takes fewer instructions.
    share.start = advance(share.origin, call->space, MEMBER_AXES, member);
    UNROLL for (int slot = 0; slot < OPERAND_COUNT; slot++) share.start.offset[slot] = pinned(share.start.offset[slot]);
    share.first = 0, share.end = pinned(sub_sat(share.end, member));
#endif
    return share;
}

// With FOLDED, a long row holds `copies` of the tensor's rows, which each hold all sets, which may each have several
// `cells` there. Only the axes that are needed exist.
#define HAS_COPIES (INNER_RANK > SET_AXIS + 1)

typedef struct {
    Index cell, set, copy;
} Column;

INLINE Column column_at(const Space* space, Index index) {
    const Index cell = SET_AXIS > 0 ? take_coordinate(&index, &space->axis[0]) : 0;
    if (!HAS_COPIES) return (Column){cell, index, 0};
    const Index set = take_coordinate(&index, &space->axis[SET_AXIS]);
    return (Column){cell, set, index};
}

INLINE Offsets set_origin(const Call* call, Share share, int set) {
    if (RAGGED || SPREAD_AXIS) set = min((uint)set, share.lanes - 1);
    if (!FOLDED) return advance(share.origin, call->space, 0, 1, set);
    return locate(call->space, SET_AXES, column_at(call->space, share.set + set).set);
}

INLINE Place place_of(const Call* call, Share share, Index visit) {
#if MASKED
    Index position = (INNER_RANK > 1 ? take_coordinate(&visit, &call->space->axis[0]) : visit) * WIDTH;
    Offsets row = advance(share.start, call->space, 1, INNER_RANK, visit);
    Index head = row.offset[0] % ALIGNMENT, end = head + share.row_length;
    // A row may need one vector fewer than others. Its last visit then has no lanes, and rereads the row's start.
    Index lanes = min(end - min(position, end), (Index)WIDTH);
    Place at = {advance(row, call->space, 0, 1, (lanes ? position : 0) - head), 0, lanes, position ? 0 : head};
#else
    Place at = {advance(share.start, call->space, MEMBER_AXES, visit * (WIDTH / SETS_PER_ITEM)), 0, share.lanes};
#endif
    return at;
}
