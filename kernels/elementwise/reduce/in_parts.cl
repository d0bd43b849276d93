// Reduces sets that are too few or too long for a work-group each: `reduce_parts`, `merge_parts`, then `apply_parts`.
//
// Where short rows lie end to end, several make one long row, and each of its cells starts a column. The columns of a
// set count as more parts of it (FOLDED). Rows too few to make one more long row are left over, and `merge_parts` sees
// to their elements.

// `partials` is [set][its column][part], and `results` is [CONSTANTS][column].
#define PART_PARAMETERS CALL_PARAMETERS, Division division, BUFFER(partials), BUFFER(results)
#define PARTIALS_OF(column) (OPEN(Partial, partials) + (ulong)(column) * division.parts)

#define CELLS(space) (SET_AXIS > 0 ? (uint)(space)->axis[0].length : 1)
#define COPIES(space) (FOLDED && HAS_COPIES ? (uint)(space)->axis[INNER_RANK - 1].length : 1)

// Renumbers the columns so that those of a set are neighbours.
INLINE Index by_sets(const Space* space, Index index) {
    if (!FOLDED || !HAS_COPIES) return index;
    const Column column = column_at(space, index);
    return (column.set * COPIES(space) + column.copy) * CELLS(space) + column.cell;
}

// The column with this number among those of a set.
INLINE Column column_of(const Space* space, Index set, Index number) {
    const Index cell = SET_AXIS > 0 ? take_coordinate(&number, &space->axis[0]) : 0;
    return (Column){cell, set, number};
}

#define EACH_LEFTOVER(number) NO_UNROLL for (uint number = member; FOLDED && HAS_COPIES && number < division.leftovers; number += team)

INLINE Place leftover(const Call* call, Offsets set, uint number) {
    const Space* space = call->space;
    const Column column = column_of(space, 0, number);
    set = advance(advance(set, space, 0, SET_AXIS, column.cell), space, SET_AXIS + 1, INNER_RANK, column.copy);
    return (Place){advance(set, space, RANK - 1, RANK, space->axis[RANK - 1].length), 0, 1};
}

INLINE void absorb_element(const Call* call, Place at, const float* constants, Summary* total) {
    Values vectors[CONSTANTS];
    EACH_CONSTANT(i) vectors[i] = constants[i];
    Tallies tallies = no_tallies();
    const Inputs inputs = fetch(call, at);
    expect_peak(peak_of(at, inputs), tallies.state);
    accumulate(call, at, inputs, vectors, tallies.state, 0);
    Summary lanes;
    summarise(tallies.state, 1, &lanes);
    absorb(total, lanes.states[0], 1);
}

kernel GROUP_SIZE(GROUP) void reduce_parts(PART_PARAMETERS) {
    local float board[BOARD_SIZE];
    const Call call = CALL_VALUES;
    const Share share = share_of(&call, division, get_group_id(0));
    Progress progress = {{{0}}};
    condense(&call, share, &progress, 0);
#if IN_COLUMNS
    // Nobody needs the totals back, so one work-item merges each column.
    post(&progress.own, 0, SETS_PER_ITEM, board, GROUP);
    for (uint slot = get_local_id(0); slot < share.team_step * SETS_PER_ITEM; slot += GROUP) {
        const uint team = slot & (share.team_step - 1), set = slot / share.team_step;
        const Index column = share.group_set + team * SETS_PER_ITEM + set;
        Summary total = {{START}, 0};
        _Pragma("unroll 4") for (uint item = team; item < GROUP; item += share.team_step) absorb_posted(&total, board, item, set);
        if (column < (Index)division.columns) hand_in(PARTIALS_OF(by_sets(&space, column)) + share.part, &total);
    }
#else
    if (GROUP > 1) merge_team(&progress.own, 1, share.team, 1, board, GROUP);
    if (share.leads) hand_in(PARTIALS_OF(share.set) + share.part, &progress.own);
#endif
}

kernel GROUP_SIZE(MERGE_GROUP) void merge_parts(PART_PARAMETERS) {
    local float board[(1 + STATE) * MERGE_GROUP];
    const Call call = CALL_VALUES;
    const uint team = 1 << division.merge_bits, member = get_local_id(0) & (team - 1);
    const uint columns = CELLS(&space) * COPIES(&space);
    const Index wanted = get_global_id(0) >> division.merge_bits;
    // A team without a set merges another's, so as to reach the barriers.
    const Index set = wanted < (Index)division.sets && lanes_from(&space, division, wanted) > 0 ? wanted : 0;
    const Offsets origin = locate(&space, SET_AXES, set);
    float constants[CONSTANTS] = {0};
    prepare(&call, origin, constants);
    if (member == 0) expect_parameters(&call, origin);

    Summary total = collect(PARTIALS_OF(set * columns), 1, columns * division.parts, member, team);
    EACH_LEFTOVER(number) absorb_element(&call, leftover(&call, origin, number), constants, &total);
    merge_team(&total, 1, team, 1, board, MERGE_GROUP);
    if (member >= columns || wanted != set) return;
    finish(&call, origin, total.states[0], total.count, constants, member == 0);
#if APPLIES
    Values vectors[CONSTANTS];
    EACH_CONSTANT(i) vectors[i] = constants[i];
    EACH_LEFTOVER(number) {
        const Place at = leftover(&call, origin, number);
        apply(&call, at, fetch(&call, at), vectors);
    }
    for (uint own = member; own < columns; own += team) {
        const Column column = column_of(&space, set, own);
        const Index index = (column.copy * (Index)division.sets + set) * CELLS(&space) + column.cell;
        EACH_CONSTANT(i) OPEN(float, results)[i * division.columns + index] = constants[i];
    }
#endif
}

#if APPLIES
// It has parts of its own.
kernel GROUP_SIZE(GROUP) void apply_parts(PART_PARAMETERS, uint is_reversed) {
    const Call call = CALL_VALUES;
    const Share share = share_of(&call, division, group_number(is_reversed));
    if (share.first >= share.end) return;
    Progress progress = {{{0}}};
    EACH_CONSTANT(i) {
        global const float* results = OPEN(float, results) + i * division.columns + share.set;
        const Lanes each = {IN_COLUMNS ? LOAD_STORED(f32, WIDTH, results) : (Values)*results};
        EACH_SET(set) progress.constants[set][i] = each.lane[set];
    }
    apply_afresh(&call, share, &progress);
}
#endif
