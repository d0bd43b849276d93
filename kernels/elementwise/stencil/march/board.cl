// A march whose work-items sum down their columns first, and then post the ends of their blocks on a board.
// Strips overlap by the window's reach, and the last one moves back until it fits. One wider than the image is RAGGED.

// The last cell holds zeros, for neighbours that do not exist.
typedef Values Board[RUN][MOST_ITEMS + 1];

// Outside the tensor, any vector will do, since no cell has it as a neighbour.
INLINE Place readable(const Course* course, Track track, int rows, uint pixels) {
    return packed_place(min(offset_of(course, track, rows, pixels), course->rows * course->row_length - WIDTH), WIDTH);
}

typedef struct {
    Inputs inputs;
    Stored_x x;
} Loads;

INLINE Loads loads_for(const Call* call, const Course* course, Track track, int steps, uint pixel) {
    const Place summed = readable(course, track, steps, pixel), finished = readable(course, track, steps - AFTER, pixel);
    return (Loads){fetch(call, summed), fetch_x(call, finished)};
}

// Keeps the compiler from holding on to several inputs in place of what they make.
INLINE Values settled(Values values) {
    Lanes lanes = {values};
    EACH_LANE(lane) lanes.lane[lane] = as_float(pinned(as_uint(lanes.lane[lane])));
    return lanes.vector;
}

INLINE void post_ends(local Board* board, const Values* line) {
    EACH_VECTOR(i) if (i < AFTER || i + BEFORE >= RUN) (*board)[i][get_local_id(0)] = line[BEFORE + i];
}

INLINE void take_ends(const Course* course, local Board* board, Values* line) {
    EACH_STEP(pixel, -BEFORE, RUN - 1 + AFTER) {
        const int blocks = (pixel + SPAN * RUN) / RUN - SPAN;
        const uint other = (uint)get_local_id(0) + blocks * course->piece.value;
        const uint cell = other < (uint)get_local_size(0) ? other : MOST_ITEMS;
        if (blocks != 0) line[BEFORE + pixel] = (*board)[pixel - blocks * RUN][cell];
    }
}

kernel void stencil(CALL_PARAMETERS, Course course, uint is_reversed) {
    // With two, a row needs only one barrier.
    local Board boards[2];
    if (get_local_id(0) == 0) EACH_VECTOR(i) boards[0][i][MOST_ITEMS] = boards[1][i][MOST_ITEMS] = 0;
    const Call call = CALL_VALUES;
    const bool hurries = pinned(is_usual(&call));
    const Seat seat = seat_in(&course, group_number(is_reversed));
    const uint start = seat.strip * course.strip_step, last_start = sub_sat(course.width, course.strip_step + BEFORE + AFTER);
    const uint pixel = min(start, last_start) + seat.block * RUN;
    const uint end = seat.strip + 1 < course.strips.value ? start + BEFORE + course.strip_step : course.width;
    Track track = track_from(&course, seat, pixel, seat.strip > 0 ? start + BEFORE : 0, end);
    Values columns[SPAN][RUN] = {{0}}, centres[SPAN][RUN] = {{0}};
    Loads next[RUN];
    EACH_VECTOR(i) next[i] = loads_for(&call, &course, track, 0, i);

    NO_UNROLL while (track.row < track.rows) EACH_PHASE(phase) {
        const int done = (phase + SPAN - AFTER) % SPAN;
        Target targets[RUN];
        Values added[RUN], line[BEFORE + RUN + AFTER];
        EACH_VECTOR(i) added[i] = terms(next[i].inputs);
        add_down(track, phase, added, columns);
        EACH_VECTOR(i) {
            centres[phase][i] = settled(centre(&call, next[i].inputs));
            targets[i] = finished_by(&course, track, i, next[i].x, centres[done][i]);
            line[BEFORE + i] = !RAGGED || pixel + i < course.width ? columns[done][i] : 0;
        }
        EACH_VECTOR(i) next[i] = loads_for(&call, &course, track, 1, i);
        post_ends(&boards[track.row & 1], line);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (finishes_row(track)) {
            Lanes sums[RUN];
            take_ends(&course, &boards[track.row & 1], line);
            EACH_VECTOR(i) sums[i].vector = window_sum(line, i);
            const Call finishing = at_finished_block(&call, &course, track);
            finish(&finishing, targets, sums, hurries);
        }
        track = next_step(&course, track);
    }
}
