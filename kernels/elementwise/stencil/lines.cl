// A stencil for any strides. A work-item takes a line of cells along LINE_AXIS, whose windows share most of their terms:
//
//      terms   a b c d e f g h
//      cell 0  ^^^^^^^^^
//      cell 3        ^^^^^^^^^
//
// If that is LANE_AXIS, the line is one vector. Otherwise it is RUN of them, with a line in each lane. A vector that
// would pass the end of its axis (RAGGED) moves back until it fits, so that its loads need no tests.
//
// The window may have a SIDE_AXIS too. With SHARES_SUMS, each line is summed once, and its neighbours along that axis
// take the sums from local memory. Work-groups then overlap by the window's reach, unless they take whole rows. To bring
// those neighbours close, axis 0 may be cut into pieces, which PIECE_AXIS counts.
//
// In the space, lengths count lines, vectors and pieces.

typedef struct {
    ulong items;
    // In cells.
    ulong line_length, inner_length;
    // The work-items of a group before its first owner, and its owners.
    uint margin, owners;
} Division;

// Steps back wrap around, which leaves offsets right and puts coordinates out of range.
INLINE Place moved(const Call* call, Place at, int axis, int step) {
    at.first = advance(at.first, call->space, axis, axis + 1, step);
    return at;
}

// Cells outside read the line's first instead of branching, so that all loads can be in flight together.
#if LINE_AXIS == LANE_AXIS

INLINE void add_term(Lanes* sums, int step, REAL value) {
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        if (lane - BEFORE <= step && step <= lane + AFTER) sums->lane[lane] += value;
    }
}

INLINE REAL term_beyond(const Call* call, Place at, Index position, Index length, int step) {
    const bool is_inside = position + step < length;
    const REAL value = term(call, moved(call, at, LINE_AXIS, is_inside ? step : 0).first);
    return is_inside ? value : 0;
}

INLINE void add_line(const Call* call, Place at, Index position, Index length, Lanes* sums) {
    EACH_STEP(step, -BEFORE, -1) add_term(sums, step, term_beyond(call, at, position, length, step));
    const Lanes own = {terms(fetch(call, at))};
    UNROLL for (int step = 0; step < WIDTH; step++) add_term(sums, step, step < at.lanes ? own.lane[step] : 0);
    EACH_STEP(step, WIDTH, WIDTH - 1 + AFTER) add_term(sums, step, term_beyond(call, at, position, length, step));
}

#else

INLINE void add_line(const Call* call, Place at, Index position, Index length, Lanes* sums) {
    EACH_STEP(step, -BEFORE, RUN - 1 + AFTER) {
        const bool is_inside = step == 0 || position + step < length;
        const Values values = terms(fetch(call, moved(call, at, LINE_AXIS, is_inside ? step : 0)));
        const Values added = is_inside ? values : 0;
        EACH_VECTOR(cell) if (cell - BEFORE <= step && step <= cell + AFTER) sums[cell].vector += added;
    }
}

#endif

INLINE void find_targets(const Call* call, Place at, Index position, Index length, Target* targets) {
    EACH_VECTOR(cell) {
        const bool is_inside = cell == 0 || position + cell < length;
        targets[cell] = target_at(call, moved(call, at, LINE_AXIS, is_inside ? cell : 0), is_inside);
    }
}

#if SHARES_SUMS

#define QUADS (RUN * WIDTH / 4)

INLINE void add_neighbours(const Space* space, Index position, float4* sums, local float4 (*board)[GROUP]) {
    const uint item = get_local_id(0), distance = SIDE_AXIS == 0 ? 1 : space->axis[0].length;
    EACH_STEP(step, -BEFORE, AFTER) {
        if (step == 0 || position + step >= (Index)space->axis[SIDE_AXIS].length) continue;
        UNROLL for (int quad = 0; quad < QUADS; quad++) sums[quad] += board[quad][item + step * distance];
    }
}

#endif

kernel GROUP_SIZE(GROUP) void stencil(CALL_PARAMETERS, Division division, Pace pace, uint is_reversed) {
    const Call call = CALL_VALUES;
    if (SHARES_SUMS) prefetch_slice(&call, pace, is_reversed);
    const Index length = division.line_length;
    const uint owners = SHARES_SUMS ? division.owners : GROUP, rank = (uint)get_local_id(0) - (SHARES_SUMS ? division.margin : 0);
    Index index = (Index)group_number(is_reversed) * owners + (int)rank;
    bool is_owner = rank < owners && index < (Index)division.items;
    if (!SHARES_SUMS && !is_owner) return;
    index = min(index, (Index)division.items - 1);

    Index coordinates[RANK];
    UNROLL for (int axis = 0; axis < RANK; axis++)
        coordinates[axis] = axis + 1 == RANK ? index : take_coordinate(&index, &space.axis[axis]);
#ifdef PIECE_AXIS
    coordinates[0] += coordinates[PIECE_AXIS] * (Index)space.axis[0].length;
    if (coordinates[0] * (LANE_AXIS == 0 ? WIDTH : 1) >= (Index)division.inner_length) is_owner = false, coordinates[0] = 0;
#endif
    coordinates[LANE_AXIS] *= WIDTH;
    coordinates[LINE_AXIS] *= RUN;
    const Index row_length = LANE_AXIS == LINE_AXIS ? length : (Index)division.inner_length;
    Place at = {{{0}}, 0, HAS_SHORT_ROWS ? min((Index)WIDTH, row_length) : WIDTH};
    const uint skipped = RAGGED ? sub_sat(coordinates[LANE_AXIS] + at.lanes, row_length) : 0;
    coordinates[LANE_AXIS] -= skipped;
    const Index position = coordinates[LINE_AXIS];
    UNROLL for (int axis = 0; axis < RANK; axis++) at.first = advance(at.first, &space, axis, axis + 1, coordinates[axis]);
    Target targets[RUN];
    // The compiler makes one load for these and the terms. Several inputs would take too many registers so early.
    if (INPUTS == 1) find_targets(&call, at, position, length, targets);

    Lanes sums[RUN] __attribute__((aligned(16)));
    EACH_VECTOR(cell) sums[cell].vector = NOTHING;
#if SHARES_SUMS
    local float4 board[QUADS][GROUP];
    add_line(&call, at, position, length, sums);
    UNROLL for (int quad = 0; quad < QUADS; quad++) board[quad][get_local_id(0)] = ((float4*)sums)[quad];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_owner) return;
    add_neighbours(&space, coordinates[SIDE_AXIS], (float4*)sums, board);
#elif defined(SIDE_AXIS)
    for (int step = -BEFORE; step <= AFTER; step++) {
        if (coordinates[SIDE_AXIS] + step < (Index)space.axis[SIDE_AXIS].length)
            add_line(&call, moved(&call, at, SIDE_AXIS, step), position, length, sums);
    }
#else
    add_line(&call, at, position, length, sums);
#endif
    if (INPUTS > 1) find_targets(&call, at, position, length, targets);
    EACH_VECTOR(cell) targets[cell].at.skipped = skipped;
    finish(&call, targets, sums, is_usual(&call));
}
