// The element-wise mechanism. A file that includes it defines `apply`, which is called once for each vector.
//
// On a GPU, vectors are cut from the flattened space, so that odd row lengths still get 16-byte accesses, and a
// work-item takes one. On a CPU (BY_ROWS), they are cut from each row, and a work-item takes a run of them.

#include "elementwise/operands.cl"

INLINE void apply(const Call* call, Place at);

#if BY_ROWS

// The length of the innermost axis counts vectors here.
kernel GROUP_SIZE(1) void map(CALL_PARAMETERS, ulong vectors, ulong row_length) {
    const Call call = CALL_VALUES;
    Index begin = (Index)get_group_id(0) * RUN, end = min(begin + RUN, (Index)vectors);
    for (Index vector = begin; vector < end;) {
        Index row = vector, column = take_coordinate(&row, &space.axis[0]) * WIDTH;
        Offsets row_start = locate(&space, 1, RANK, row);
        for (; column < row_length && vector < end; column += WIDTH, vector++) {
            Place at = {advance(row_start, &space, 0, 1, column), 0, min((Index)WIDTH, (Index)row_length - column)};
            apply(&call, at);
        }
    }
}

#else

kernel GROUP_SIZE(GROUP) void map(CALL_PARAMETERS, ulong elements) {
    const Call call = CALL_VALUES;
    Index index = (Index)get_group_id(0) * (GROUP * WIDTH) + (uint)get_local_id(0) * (LANE_STEP == 1 ? WIDTH : 1);
    if (index >= (Index)elements) return;
    uint lanes = RAGGED ? min((Index)WIDTH, DIVIDE_UP((Index)elements - index, LANE_STEP)) : WIDTH;
    Place at = {locate(&space, 0, RANK, index), index, lanes};
    apply(&call, at);
}

#endif
