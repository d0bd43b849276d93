// The element-wise mechanism. A file that includes it defines `compute`, which makes a Result for one vector, and
// `store`, which writes it. A Result is Values, unless the file defines it first.
//
// On a GPU, vectors are cut from the flattened space, so that odd row lengths still get 16-byte accesses, and a
// work-item takes one. On a CPU (BY_ROWS), they are cut from each row, and a work-item takes a run of them.
//
// Where broadcast operands take many loads, a work-item takes REPEATS vectors, a `period` apart, for which they are the
// same. The other operands, which are the bits of FULL_OPERANDS, are then packed alike.

#include "elementwise/operands.cl"

#ifndef Result
#define Result Values
#endif

INLINE Result compute(const Call* call, Place at);
INLINE void store(const Call* call, Place at, Result result);

#if BY_ROWS

// Only a known stride lets the compiler take a broadcast operand out of the loop.
#define FIX_STRIDE(name, tag, slot, access, form) if (access != ALONG_ROW) space.axis[0].stride[slot] = access == ADJACENT;

// The length of the innermost axis counts vectors here.
kernel GROUP_SIZE(1) void map(CALL_PARAMETERS, ulong vectors, ulong row_length) {
    OPERANDS(FIX_STRIDE)
    const Call call = CALL_VALUES;
    Index begin = (Index)get_group_id(0) * RUN, end = min(begin + RUN, (Index)vectors);
    for (Index vector = begin; vector < end;) {
        Index row = vector, column = take_coordinate(&row, &space.axis[0]) * WIDTH;
        Offsets row_start = locate(&space, 1, RANK, row);
        const Index stop = min((Index)row_length, column + (end - vector) * WIDTH);
        vector += DIVIDE_UP(stop - column, WIDTH);
        for (; column + WIDTH <= stop; column += WIDTH) {
            const Place at = {advance(row_start, &space, 0, 1, column), 0, WIDTH};
            store(&call, at, compute(&call, at));
        }
        if (column == stop) continue;
        // The last vector moves back until it fits, and stores only its new lanes.
        const uint lanes = min(stop, (Index)WIDTH);
        const Place last = {advance(row_start, &space, 0, 1, stop - lanes), 0, lanes, column + lanes - stop};
        store(&call, last, compute(&call, (Place){last.first, 0, lanes}));
    }
}

#else

INLINE Place place_at(const Space* space, Index index, uint lanes) { return (Place){locate(space, 0, RANK, index), index, lanes}; }

// With no store in between, the compiler does once what the results have in common.
INLINE void map_repeatedly(const Call* call, Place first, Index period, Index end) {
    Place places[REPEATS];
    Result results[REPEATS];
    UNROLL for (int repeat = 0; repeat < REPEATS; repeat++) {
        const Index distance = first.index + repeat * period < end ? repeat * period : 0;
        places[repeat] = first;
        UNROLL for (int slot = 0; slot < OPERAND_COUNT; slot++)
            if (FULL_OPERANDS >> slot & 1) places[repeat].first.offset[slot] += distance;
        results[repeat] = compute(call, places[repeat]);
    }
    UNROLL for (int repeat = 0; repeat < REPEATS; repeat++)
        if (repeat == 0 || first.index + repeat * period < end) store(call, places[repeat], results[repeat]);
}

kernel GROUP_SIZE(GROUP) void map(CALL_PARAMETERS, ulong elements, ulong period, uint is_reversed) {
    const Call call = CALL_VALUES;
    const Index index = (Index)group_number(is_reversed) * (GROUP * WIDTH) + (uint)get_local_id(0) * (LANE_STEP == 1 ? WIDTH : 1);
    if (index >= (Index)period) return;
#if REPEATS == 1
    const Place at = place_at(&space, index, RAGGED ? min((Index)WIDTH, DIVIDE_UP((Index)elements - index, LANE_STEP)) : WIDTH);
    store(&call, at, compute(&call, at));
#else
    const Index end = (Index)elements / WIDTH * WIDTH;
    map_repeatedly(&call, place_at(&space, index, WIDTH), period, end);
    if (RAGGED && index == 0) {
        const Place rest = place_at(&space, end, (Index)elements - end);
        store(&call, rest, compute(&call, rest));
    }
#endif
}

#endif
