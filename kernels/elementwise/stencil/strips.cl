// A stencil whose work-items each walk down a strip. A row of it is RUN vectors, and each is summed once:
//
//          . . x x x x . .       Its sums go into those of the few rows that are still open,
//          . . x x x x . .       and the topmost of those is then done.
//              | | | |
//              v v v v
//
// The space's axes are the lanes, the row's cells, the pieces into which the lanes are cut, and the rows. Their lengths
// count work-items. Pieces bring the neighbours in a row into one work-group, whose cache then serves their margins.
//
// A window of one axis has no neighbours in a row (SIDEWAYS is 0). With STAGED, the walk is over copies in local memory.

enum { LANES, CELLS, PIECES, ROWS };

#define LEFT (SIDEWAYS * BEFORE)
#define RIGHT (SIDEWAYS * AFTER)
#define BREADTH (LEFT + 1 + RIGHT)
#define MARGIN (BEFORE + AFTER)

typedef struct {
    ulong items;
    // The true lengths of those axes, and the rows of a strip.
    ulong lanes, cells, rows, strip_rows;
    // With STAGED: the work-items of a group that have a strip, and the elements of a tensor.
    ulong owners, elements;
} Division;

typedef struct {
    // In the plane's first row.
    Offsets first;
    Index cell, top, bottom;
    // The last strip moves left until it fits. These of its cells belong to the one before.
    uint skipped;
    bool exists;
} Strip;

INLINE Strip strip_of(const Space* space, const Division* division, Index index) {
    Strip strip = {.exists = index < (Index)division->items};
    Index coordinates[ROWS + 1];
    UNROLL for (int axis = 0; axis <= ROWS; axis++) {
        const bool is_whole = STAGED && (axis == LANES || axis == PIECES);
        coordinates[axis] = is_whole ? 0 : take_coordinate(&index, &space->axis[axis]);
    }
    const Index lane = (coordinates[PIECES] * (Index)space->axis[LANES].length + coordinates[LANES]) * WIDTH;
    strip.exists &= lane < (Index)division->lanes;
    strip.cell = min(coordinates[CELLS] * RUN, (Index)division->cells - RUN);
    strip.skipped = coordinates[CELLS] * RUN - strip.cell;
    strip.top = coordinates[ROWS] * (Index)division->strip_rows;
    strip.bottom = min(strip.top + (Index)division->strip_rows, (Index)division->rows);
    strip.first = advance(locate(space, ROWS + 1, RANK, index), space, LANES, LANES + 1, lane);
    strip.first = advance(strip.first, space, CELLS, CELLS + 1, strip.cell);
    return strip;
}

// Here it is the tensors' pointers that move, because their sums cannot wrap and so fold into the accesses.
#define HERE (Place){{{0}}, 0, WIDTH}
#define ADD_OFFSET(name, tag, slot, access, form) call.name += at.offset[slot];
#define ADD_STEPS(name, tag, slot, access, form) call.name += steps * (long)call.space->axis[axis].stride[slot];

INLINE Call based_at(Call call, Offsets at) {
    OPERANDS(ADD_OFFSET)
    return call;
}

INLINE Call stepped(Call call, int axis, int steps) {
    OPERANDS(ADD_STEPS)
    return call;
}

// Cells outside read the strip's first instead of branching, so that all loads can be in flight together.
INLINE Values plus_term(Call row, const Division* division, Strip strip, int cell, Values sum) {
    const bool is_inside = 0 <= cell && cell < RUN || strip.cell + cell < (Index)division->cells;
    const Call own = stepped(row, CELLS, is_inside ? cell : 0);
    const Values more = sum + terms(&own, HERE);
    return is_inside ? more : sum;
}

// Each window is the end of one block of BREADTH terms and the start of the next.
INLINE void sum_row(Call row, const Division* division, Strip strip, Values* sums) {
    UNROLL for (int block = 0; block < RUN; block += BREADTH) {
        Values end = NOTHING, start = NOTHING;
        UNROLL for (int cell = block + BREADTH - 1; cell >= block; cell--) {
            end = plus_term(row, division, strip, cell - LEFT, end);
            if (cell < RUN) sums[cell] = end;
        }
        UNROLL for (int cell = block + 1; cell < block + BREADTH; cell++) {
            if (cell < RUN) sums[cell] += start = plus_term(row, division, strip, cell + RIGHT, start);
        }
    }
}

typedef struct {
    // The next to be summed, and the tensors as seen from there.
    Index row;
    Call call;
    // Of the rows from AFTER above it on.
    Values open[MARGIN + 1][RUN], x[AFTER + 1][RUN];
} Walk;

// Neighbouring work-items share cache lines, so each asks for one cell of its row.
INLINE void expect_row(const Walk* walk, const Division* division, Strip strip, int lead) {
    if (STAGED || LEAD == 0) return;
    const Call ahead = stepped(stepped(walk->call, CELLS, (uint)get_local_id(0) % RUN), ROWS, lead), done = stepped(ahead, ROWS, -AFTER);
    if (walk->row + lead < min(strip.bottom + AFTER, (Index)division->rows)) expect_terms(&ahead, HERE);
    if (walk->row + lead - AFTER - strip.top < strip.bottom - strip.top) expect_rest(&done, HERE);
}

INLINE void finish_row(Call row, Strip strip, const Values* x, const Values* sums, bool is_usual) {
    if (is_usual) row.alpha = 1, row.beta = 0;
    Result results[RUN];
    EACH_CELL(cell) {
        const Call own = stepped(row, CELLS, cell);
        results[cell] = compute(&own, HERE, HOLDS ? x[cell] : get_x(&own, HERE), sums[cell], is_usual);
    }
    EACH_CELL(cell) {
        const Call own = stepped(row, CELLS, cell);
        if (cell + 1 == RUN || cell >= strip.skipped) store(&own, HERE, results[cell]);
    }
}

// A usual step has a row to sum, one to finish and the usual scalars. So it has no branch.
INLINE void step_down(Walk* walk, const Division* division, Strip strip, bool is_usual) {
    expect_row(walk, division, strip, LEAD);
    Values sums[RUN], totals[RUN];
    EACH_CELL(cell) sums[cell] = NOTHING;
    if (is_usual || walk->row < (Index)division->rows) {
        sum_row(walk->call, division, strip, sums);
        EACH_CELL(cell) {
            const Call own = stepped(walk->call, CELLS, cell);
            if (HOLDS) walk->x[AFTER][cell] = get_x(&own, HERE);
        }
    }
    EACH_CELL(cell) {
        totals[cell] = walk->open[0][cell] + sums[cell];
        EACH_STEP(step, 1, MARGIN) walk->open[step - 1][cell] = (step < MARGIN ? walk->open[step][cell] : NOTHING) + sums[cell];
    }
    if (is_usual || walk->row >= strip.top + AFTER) finish_row(stepped(walk->call, ROWS, -AFTER), strip, walk->x[0], totals, is_usual);
    EACH_STEP(step, 1, AFTER) EACH_CELL(cell) walk->x[step - 1][cell] = walk->x[step][cell];
    walk->row++;
    walk->call = stepped(walk->call, ROWS, 1);
}

INLINE void walk_down(const Call* call, const Division* division, Strip strip) {
    Walk walk = {sub_sat(strip.top, (Index)BEFORE)};
    walk.call = based_at(*call, advance(strip.first, call->space, ROWS, ROWS + 1, walk.row));
    EACH_STEP(step, 0, MARGIN) EACH_CELL(cell) walk.open[step][cell] = NOTHING;
    UNROLL for (int lead = 1; lead < LEAD; lead++) expect_row(&walk, division, strip, lead);

    const bool has_usual_scalars = call->alpha == 1 && call->beta == 0 && is_tame(call);
    const Index end = strip.bottom + AFTER, usual_end = has_usual_scalars ? min(end, (Index)division->rows) : 0;
    NO_UNROLL while (true) {
        NO_UNROLL while (walk.row >= strip.top + AFTER && walk.row + STRIDE <= usual_end) {
            UNROLL for (int step = 0; step < STRIDE; step++) step_down(&walk, division, strip, true);
        }
        if (walk.row == end) break;
        step_down(&walk, division, strip, false);
    }
}

#if STAGED

#include "elementwise/stencil/staged.cl"

#else

kernel GROUP_SIZE(GROUP) void stencil(CALL_PARAMETERS, Division division) {
    if (CELL_STRIDE) UNROLL for (int slot = 0; slot < OPERAND_COUNT; slot++) space.axis[CELLS].stride[slot] = CELL_STRIDE;
    const Call call = CALL_VALUES;
    const Strip strip = strip_of(&space, &division, (Index)get_group_id(0) * GROUP + (uint)get_local_id(0));
    if (strip.exists) walk_down(&call, &division, strip);
}

#endif
