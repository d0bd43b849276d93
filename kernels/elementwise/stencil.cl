// The element-wise mechanism for operations that also need a sum over each element's neighbours.
//
// The window reaches BEFORE and AFTER cells along LANE_AXIS, and along SIDE_AXIS too if that is defined. A work-item
// takes WIDTH cells in a line along LANE_AXIS, whose windows share most of their terms:
//
//      terms   a b c d e f g h
//      lane 0  ^^^^^^^^^
//      lane 3        ^^^^^^^^^
//
// In the space, the length of LANE_AXIS counts such lines. With SHARES_SUMS, each line is summed once, and its neighbours
// along SIDE_AXIS take the sums from local memory. Work-groups then overlap by the window's reach.

#include "elementwise/operands.cl"

// The same term: of one cell beyond the line's ends, and of the line's own cells.
INLINE REAL term(const Call* call, Offsets at);
INLINE Values terms(const Call* call, Place at);
INLINE void apply(const Call* call, Place at, Values sums);

#if BEFORE + AFTER <= 16
#define UNROLL_WINDOW UNROLL
#else
#define UNROLL_WINDOW
#endif

INLINE void add_term(Lanes* sums, int step, REAL value) {
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        if (lane - BEFORE <= step && step <= lane + AFTER) sums->lane[lane] += value;
    }
}

// Steps back wrap around, which leaves offsets right and puts coordinates out of range. Cells outside read the
// line's first cell instead of branching, so that all loads can be in flight together.
INLINE REAL term_beyond(const Call* call, Offsets first, Index position, Index length, int step) {
    bool is_inside = position + step < length;
    REAL value = term(call, advance(first, call->space, LANE_AXIS, LANE_AXIS + 1, is_inside ? step : 0));
    return is_inside ? value : 0;
}

INLINE void add_line(const Call* call, Place at, Index position, Index length, Lanes* sums) {
    UNROLL_WINDOW for (int step = -BEFORE; step < 0; step++)
        add_term(sums, step, term_beyond(call, at.first, position, length, step));
    Lanes own = {terms(call, at)};
    UNROLL for (int step = 0; step < WIDTH; step++) add_term(sums, step, step < at.lanes ? own.lane[step] : 0);
    UNROLL_WINDOW for (int step = WIDTH; step < WIDTH + AFTER; step++)
        add_term(sums, step, term_beyond(call, at.first, position, length, step));
}

kernel GROUP_SIZE(GROUP) void stencil(CALL_PARAMETERS, ulong lines, ulong length) {
    const Call call = CALL_VALUES;
#if SHARES_SUMS
    const uint item = get_local_id(0), side_step = SIDE_AXIS == 0 ? 1 : space.axis[0].length;
    const uint owners = GROUP - (BEFORE + AFTER) * side_step, rank = item - BEFORE * side_step;
    Index index = (Index)get_group_id(0) * owners + (int)rank;
    const bool is_owner = rank < owners && index < (Index)lines;
    index = min(index, (Index)lines - 1);
#else
    Index index = get_global_id(0);
    if (index >= (Index)lines) return;
#endif
    Index coordinates[RANK];
    Place at = {{{0}}};
    UNROLL for (int axis = 0; axis < RANK; axis++) {
        Index coordinate = axis + 1 == RANK ? index : take_coordinate(&index, &space.axis[axis]);
        coordinates[axis] = coordinate * (axis == LANE_AXIS ? WIDTH : 1);
        at.first = advance(at.first, &space, axis, axis + 1, coordinates[axis]);
    }
    at.lanes = RAGGED ? min((Index)WIDTH, (Index)length - coordinates[LANE_AXIS]) : WIDTH;

    Lanes sums = {(Values)0};
#if SHARES_SUMS
    local float4 shared[WIDTH / 4][GROUP];
    add_line(&call, at, coordinates[LANE_AXIS], length, &sums);
    float4* quads = (float4*)&sums;
    UNROLL for (int quad = 0; quad < WIDTH / 4; quad++) shared[quad][item] = quads[quad];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_owner) return;
    UNROLL_WINDOW for (int step = -BEFORE; step <= AFTER; step++) {
        if (step == 0 || coordinates[SIDE_AXIS] + step >= (Index)space.axis[SIDE_AXIS].length) continue;
        UNROLL for (int quad = 0; quad < WIDTH / 4; quad++) quads[quad] += shared[quad][item + step * side_step];
    }
#elif defined(SIDE_AXIS)
    for (int step = -BEFORE; step <= AFTER; step++) {
        if (coordinates[SIDE_AXIS] + step >= (Index)space.axis[SIDE_AXIS].length) continue;
        Place beside = {advance(at.first, &space, SIDE_AXIS, SIDE_AXIS + 1, step), 0, at.lanes};
        add_line(&call, beside, coordinates[LANE_AXIS], length, &sums);
    }
#else
    add_line(&call, at, coordinates[LANE_AXIS], length, &sums);
#endif
    apply(&call, at, sums.vector);
}
