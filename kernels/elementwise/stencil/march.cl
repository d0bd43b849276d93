// A stencil over height and width, for packed tensors with their channels last. A work-group marches down a band of rows,
// through one image after another, so that it reads few rows twice. It takes a piece of the channels and a strip of the
// width. A work-item has one vector of channels, in a block of RUN pixels:
//
//      | a a a | b b b | c c c |      sums down the columns grow in registers
//          ^^^   ^^^^^   ^^^          then the ends of each block reach its neighbours through local memory
//
// Strips overlap by the window's reach. A strip that is wider than the image is RAGGED.

// Each row in the window has its own registers, so the march is unrolled by as many.
#define SPAN (BEFORE + 1 + AFTER)
#define EACH_PHASE(phase) UNROLL for (int phase = 0; phase < SPAN; phase++)

typedef struct {
    // A piece counts vectors.
    Divisor piece, pieces, strips, height;
    // Rows count through all images.
    uint channels, width, rows;
    // The rows of a band, the pixels from one strip to the next, and where the last one starts.
    uint band, strip_step, last_start;
} Course;

typedef struct {
    // Of the block in the row that is summed next, which is this far down its image.
    uint offset, level;
    uint pixel, rows;
    // A bit for each pixel that the work-item writes.
    uint owned;
} Track;

// The last cell holds zeros, for neighbours that do not exist.
typedef Values Board[RUN][MOST_ITEMS + 1];

INLINE Track track_of(const Course* course) {
    uint band = get_group_id(0), block = get_local_id(0);
    const uint piece = take_digit(&band, course->pieces), strip = take_digit(&band, course->strips);
    const uint channel = (piece * course->piece.value + take_digit(&block, course->piece)) * WIDTH;
    const uint start = strip * course->strip_step, pixel = min(start, course->last_start) + block * RUN;
    const uint first = strip > 0 ? start + BEFORE : 0;
    const uint end = strip + 1 < course->strips.value ? start + BEFORE + course->strip_step : course->width;
    const uint row = band * course->band;
    uint images = row + BEFORE * (course->height.value - 1);
    Track track = {((row - BEFORE) * course->width + pixel) * course->channels + channel, take_digit(&images, course->height),
                   pixel, min(course->band, course->rows - row)};
    EACH_VECTOR(i) track.owned |= (channel < course->channels && first <= pixel + i && pixel + i < end) << i;
    return track;
}

INLINE uint offset_of(const Course* course, Track track, int rows, uint pixels) {
    return track.offset + (rows * course->width + pixels) * course->channels;
}

// Outside the tensor, any vector will do, since no cell has it as a neighbour.
INLINE Place readable(const Course* course, Track track, int rows, uint pixels) {
    const uint last = course->rows * course->width * course->channels - WIDTH;
    return packed_place(min(offset_of(course, track, rows, pixels), last), WIDTH);
}

// For one step, which sums a row and finishes the one AFTER rows above it.
typedef struct {
    Inputs inputs;
    Stored_x x;
} Loads;

INLINE Loads loads_for(const Call* call, const Course* course, Track track, int steps, uint pixel) {
    const Place summed = readable(course, track, steps, pixel), finished = readable(course, track, steps - AFTER, pixel);
    return (Loads){fetch(call, summed), fetch_x(call, finished)};
}

// Adds a row's terms to the columns of each row that has it in its window, and starts the last of those.
INLINE void add_down(const Course* course, Track track, int phase, const Values* added, Values (*columns)[RUN]) {
    const int level = track.level, height = course->height.value;
    EACH_STEP(step, -AFTER, BEFORE) {
        Values* sums = columns[(phase + SPAN + step) % SPAN];
        const bool is_in_image = step == 0 || (step < 0 ? level >= -step : level < height - step);
        if (step == BEFORE) EACH_VECTOR(i) sums[i] = is_in_image ? added[i] : 0;
        else if (is_in_image) EACH_VECTOR(i) sums[i] += added[i];
    }
}

// A line holds a block's columns, between those of its neighbours.
INLINE void take_ends(const Course* course, local Board* board, Values* line) {
    EACH_STEP(pixel, -BEFORE, RUN - 1 + AFTER) {
        const int blocks = (pixel + SPAN * RUN) / RUN - SPAN;
        const uint other = (uint)get_local_id(0) + blocks * course->piece.value;
        const uint cell = other < (uint)get_local_size(0) ? other : MOST_ITEMS;
        if (blocks != 0) line[BEFORE + pixel] = (*board)[pixel - blocks * RUN][cell];
    }
}

// Two windows side by side share all but their ends.
INLINE Values window_sum(const Values* line, int pixel) {
    Values shared = NOTHING;
    EACH_STEP(step, 1, SPAN - 1) shared += line[(pixel & -2) + step];
    return shared + line[pixel & 1 ? pixel + SPAN - 1 : pixel];
}

// Keeps the compiler from holding on to several inputs in place of what they make.
INLINE Values settled(Values values) {
    Lanes lanes = {values};
    if (INPUTS > 1) EACH_LANE(lane) lanes.lane[lane] = as_float(pinned(as_uint(lanes.lane[lane])));
    return lanes.vector;
}

kernel void stencil(CALL_PARAMETERS, Course course) {
    // With two, a row needs only one barrier.
    local Board boards[2];
    const Call call = CALL_VALUES;
    const uint item = get_local_id(0);
    if (item == 0) EACH_VECTOR(i) boards[0][i][MOST_ITEMS] = boards[1][i][MOST_ITEMS] = 0;
    Track track = track_of(&course);
    const bool hurries = pinned(is_usual(&call));
    Values columns[SPAN][RUN] = {{0}}, centres[SPAN][RUN] = {{0}};
    Loads next[RUN];
    EACH_VECTOR(i) next[i] = loads_for(&call, &course, track, 0, i);

    NO_UNROLL for (int row = -BEFORE - AFTER; row < (int)track.rows;) EACH_PHASE(phase) {
        const int done = (phase + SPAN - AFTER) % SPAN;
        local Board* board = &boards[row & 1];
        // Or every address and test would get a register for the whole march.
        track.offset = pinned(track.offset), track.level = pinned(track.level), track.owned = pinned(track.owned);
        Target targets[RUN];
        Values added[RUN], line[BEFORE + RUN + AFTER];
        EACH_VECTOR(i) added[i] = terms(next[i].inputs);
        add_down(&course, track, phase, added, columns);
        EACH_VECTOR(i) {
            centres[phase][i] = settled(centre(&call, next[i].inputs));
            const Place at = packed_place(offset_of(&course, track, -AFTER, i), WIDTH);
            targets[i] = (Target){at, track.owned >> i & 1, next[i].x, centres[done][i]};
            line[BEFORE + i] = !RAGGED || track.pixel + i < course.width ? columns[done][i] : 0;
        }
        EACH_VECTOR(i) next[i] = loads_for(&call, &course, track, 1, i);
        // Between them, the work-items reach each sector.
        if (LEAD && row + LEAD < (int)track.rows) PREFETCH(call.x + readable(&course, track, LEAD, item % RUN).index);
        EACH_VECTOR(i) if (i < AFTER || i + BEFORE >= RUN) (*board)[i][item] = line[BEFORE + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((uint)row < track.rows) {
            Lanes sums[RUN];
            take_ends(&course, board, line);
            EACH_VECTOR(i) sums[i].vector = window_sum(line, i);
            finish(&call, targets, sums, hurries);
        }
        row++;
        track.offset = offset_of(&course, track, 1, 0);
        track.level = track.level + 1 == course.height.value ? 0 : track.level + 1;
    }
}
