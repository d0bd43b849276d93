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
// Rows that do not consist of whole vectors are covered by aligned ones, with the lanes outside left out (MASKED).
// On a CPU, a row of columns may end within a vector too (RAGGED).
// The shortest columns of lone elements are spread: axis 0 counts pieces, one for each lane, and SPREAD_AXIS runs along them.
// Where rows of columns start within a sector, work-groups may OVERLAP, so that each writes only whole sectors.
// Where visits are narrow and few, the kernel knows its team at compile time and keeps them all (IN_ONE_BATCH).
// Sets that are too few or too long go IN_PARTS, in three launches or TOGETHER in one. Short ones that lie end to end
// are STAGED.
//
// An operation includes reduce/tally.cl, defines the following, and then includes this file:
//
//   Inputs, fetch(call, at)                                    the loads of one visit
//   prepare(call, set, constants)                              what `accumulate` needs to know about a set
//   accumulate(call, at, inputs, constants, state, count)      `count` elements are in the state already
//   peak_of(at, inputs), expect_peak(peak, state)              only if SEEKS_PEAK: a batch's maximum comes before it
//   START, merge(state, count, other, other_count)             only if it defines MERGES; else states are added
//   ORDER_MATTERS                                              1 if `merge` rounds otherwise with its sides swapped
//   finish(call, set, state, count, constants, writes)         one caller for each set has `writes`
//   apply(call, at, inputs, constants)                         only if APPLIES

#include "elementwise/reduce/passes.cl"

#if IN_PARTS
#include "elementwise/reduce/partials.cl"
#endif

#if TOGETHER

#include "elementwise/reduce/together.cl"

#elif IN_PARTS

#include "elementwise/reduce/in_parts.cl"

#else

INLINE void find_constants(const Call* call, Share share, Progress* progress, local float* board, local Inputs* shelves) {
    condense(call, share, progress, shelves);
    if (GROUP > 1) merge_team(&progress->own, SETS_PER_ITEM, share.team, share.team_step, board, GROUP);
    EACH_SET(set) {
        if (set >= share.lanes) break;
        Offsets origin = set_origin(call, share, set);
        finish(call, origin, progress->own.states[set], progress->own.count, progress->constants[set], share.leads);
    }
}

#if STAGED

#include "elementwise/reduce/staged.cl"

#else

kernel GROUP_SIZE(GROUP) void reduce_whole(CALL_PARAMETERS, Division division, uint is_reversed) {
    local float board[BOARD_SIZE];
    local Inputs shelves[SHELF_SIZE];
    const Call call = CALL_VALUES;
    const Share share = share_of(&call, division, group_number(is_reversed));
    Progress progress = {{{0}}};
    find_constants(&call, share, &progress, board, shelves);
#if APPLIES
    apply_all(&call, share, &progress, shelves);
#endif
}

#endif
#endif
