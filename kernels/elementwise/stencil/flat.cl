// A stencil for packed tensors whose window spans little memory. Vectors are cut from the flattened space, so all
// accesses are aligned, whatever the lengths. A neighbour is then a fixed distance away, unless the axis ends before it.
//
// A work-group takes a stretch of vectors, and sums along one axis after the other, through a board in local memory.
// Stretches overlap by the window's span:
//
//      |  margin  |            owned            |  margin  |
//
// Every stride and period is a multiple of GRAIN, but for the innermost stride. So the lanes of a grain share their tests.

#define VECTORS (RUN * GROUP)

typedef struct {
    // Its length is the period: the elements after which the axis starts again.
    Axis axis;
    // The vectors of a stretch that find all their neighbours in it.
    uint first, last;
    // The bytes on the board from a vector's first lane to each neighbour of each lane.
    int distances[BEFORE + 1 + AFTER][WIDTH];
} Pass;

// Neighbouring work-items reach neighbouring banks at any distance.
typedef float Board[WIDTH][VECTORS];

// Outside the tensor, any vector will do, since no cell has it as a neighbour.
INLINE Place place_at(Index index, Index elements) {
    if (index >= elements) index = 0;
    return packed_place(index, RAGGED ? min((Index)WIDTH, elements - index) : WIDTH);
}

// Where each grain of a vector lies within a period.
INLINE void find_positions(const Axis* axis, Place at, Index* positions) {
    positions[0] = take_coordinate(&at.index, axis);
    UNROLL for (int grain = 1; grain < WIDTH / GRAIN; grain++) {
        const Index next = positions[grain - 1] + GRAIN;
        positions[grain] = min(next, next - (Index)axis->length);
    }
}

INLINE bool has_neighbour(const Axis* axis, Index position, int step, Index stride) {
    const Index period = axis->length, distance = abs(step) * stride;
    return step == 0 || (step < 0 ? position >= distance : position < period - min(period, distance));
}

// Along the innermost axis, only the lanes near a vector's ends go through the board.
INLINE float neighbour(const Pass* pass, bool is_innermost, local const float* cell, const Lanes* own, int lane, int step) {
    // Volatile keeps the load out of the test that follows it. A guarded one takes two more instructions on NVIDIA.
    if (!is_innermost) return *(local const volatile float*)((local const char*)cell + pass->distances[BEFORE + step][lane]);
    const int vectors = (lane + step & -WIDTH) / WIDTH, other = lane + step & WIDTH - 1;
    return vectors == 0 ? own->lane[other] : cell[other * VECTORS + vectors];
}

INLINE void sum_along(const Pass* pass, bool is_innermost, const Target* targets, Lanes* sums, local Board* board) {
    const uint item = get_local_id(0), stride = is_innermost ? GRAIN : pass->axis.stride[0];
    EACH_VECTOR(turn) EACH_LANE(lane) {
        if (!is_innermost || lane < AFTER || lane + BEFORE >= WIDTH) (*board)[lane][item + turn * GROUP] = sums[turn].lane[lane];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_VECTOR(turn) {
        local const float* cell = &(*board)[0][clamp(item + turn * GROUP, pass->first, pass->last)];
        const Lanes own = sums[turn];
        Index positions[WIDTH / GRAIN];
        find_positions(&pass->axis, targets[turn].at, positions);
        EACH_STEP(step, -BEFORE, AFTER) UNROLL for (int lane = 0; lane < WIDTH; lane++) {
            if (step == 0) continue;
            const float value = neighbour(pass, is_innermost, cell, &own, lane, step);
            const int strides = is_innermost ? (lane % GRAIN + step & -GRAIN) / GRAIN : step;
            if (has_neighbour(&pass->axis, positions[lane / GRAIN], strides, stride)) sums[turn].lane[lane] += value;
        }
    }
}

// With one axis, both passes are the same.
kernel GROUP_SIZE(GROUP) void stencil(CALL_PARAMETERS, Pass inner, Pass outer, Pace pace, uint is_reversed) {
    local Board board;
    const Call call = CALL_VALUES;
    prefetch_slice(&call, pace, is_reversed);
    const Index elements = space.axis[0].length;
    const uint owned = outer.last + 1 - outer.first, rank = (uint)get_local_id(0) - outer.first;
    const Index first = ((Index)group_number(is_reversed) * owned + (int)rank) * WIDTH;
    Target targets[RUN];
    Lanes sums[RUN];
    EACH_VECTOR(turn) {
        const Index index = first + turn * GROUP * WIDTH;
        targets[turn] = (Target){place_at(index, elements), rank + turn * GROUP < owned && index < elements};
    }
    // A test of each vector would have each load wait for the one before.
    const bool are_whole = !RAGGED || group_number(is_reversed) + 2 < get_num_groups(0);
    if (are_whole) EACH_VECTOR(turn) sums[turn].vector = terms(fetch(&call, whole(targets[turn].at)));
    else EACH_VECTOR(turn) sums[turn].vector = terms(fetch(&call, targets[turn].at));
    sum_along(&inner, STARTS_INNERMOST, targets, sums, &board);
#if AXES == 2
    barrier(CLK_LOCAL_MEM_FENCE);
    sum_along(&outer, false, targets, sums, &board);
#endif
    if (are_whole && is_usual(&call)) {
        EACH_VECTOR(turn) targets[turn] = target_at(&call, whole(targets[turn].at), targets[turn].is_wanted);
        finish_as(&call, targets, sums, true);
    } else {
        EACH_VECTOR(turn) targets[turn] = target_at(&call, targets[turn].at, targets[turn].is_wanted);
        finish_as(&call, targets, sums, false);
    }
}
