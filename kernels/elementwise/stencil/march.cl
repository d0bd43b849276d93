// A stencil for packed tensors. A work-group marches down a band of rows, through one image after another, so that it
// reads few rows twice. It takes a piece of the channels and a strip of the width. A work-item has one vector of channels,
// in a block of RUN pixels, and its sums down the columns grow in registers:
//
//      | a a a | b b b | c c c |
//          ^^^   ^^^^^   ^^^          the ends of each block are in its neighbours' windows
//
// Those ends travel through local memory: a lone input as it is (march/ring.cl), and several as sums (march/board.cl).

// Each row in the window has its own registers, so the march is unrolled by as many.
#define SPAN (BEFORE + 1 + AFTER)
#define EACH_PHASE(phase) UNROLL for (int phase = 0; phase < SPAN; phase++)

typedef struct {
    // A piece counts vectors.
    Divisor piece, pieces, strips, height;
    // A row's length counts elements, and rows count through all images.
    uint channels, width, row_length, rows;
    // The rows of a band, and the pixels from one strip to the next.
    uint band, strip_step;
} Course;

typedef struct {
    // The work-group's.
    uint first_row, strip, first_channel;
    // The work-item's.
    uint block, channel;
} Seat;

INLINE Seat seat_in(const Course* course, uint group) {
    uint band = group, block = get_local_id(0);
    const uint first_vector = take_digit(&band, course->pieces) * course->piece.value, strip = take_digit(&band, course->strips);
    const uint vector = first_vector + take_digit(&block, course->piece);
    return (Seat){band * course->band, strip, first_vector * WIDTH, block, vector * WIDTH};
}

// A step sums one row, and finishes the one AFTER rows above it.
typedef struct {
    // The next row to finish, within the band, and the band's rows.
    int row, rows;
    // Of the block in the row that is summed next, which is this far down its image.
    uint offset, level;
    // A bit for each pixel that the work-item writes.
    uint owned;
} Track;

// For a block that starts at `pixel`, and writes those from `first` up to `end`.
INLINE Track track_from(const Course* course, Seat seat, uint pixel, uint first, uint end) {
    uint images = seat.first_row + BEFORE * (course->height.value - 1);
    const uint column = pixel * course->channels + seat.channel;
    Track track = {-BEFORE - AFTER, min(course->band, course->rows - seat.first_row),
                   (seat.first_row - BEFORE) * course->row_length + column, take_digit(&images, course->height)};
    EACH_VECTOR(i) {
        const bool exists = seat.channel < course->channels && column + i * course->channels < course->row_length;
        track.owned |= (exists && first <= pixel + i && pixel + i < end) << i;
    }
    return track;
}

INLINE uint offset_of(const Course* course, Track track, int rows, uint pixels) {
    return track.offset + rows * course->row_length + pixels * course->channels;
}

INLINE Track next_step(const Course* course, Track track) {
    const uint level = track.level + 1 == course->height.value ? 0 : track.level + 1;
    // Pinned, or every address and test would get a register for the whole march.
    return (Track){track.row + 1, track.rows, pinned(offset_of(course, track, 1, 0)), pinned(level), pinned(track.owned)};
}

INLINE bool finishes_row(Track track) { return (uint)track.row < (uint)track.rows; }

// The call with its tensors moved to the block that a step finishes.
INLINE Call at_finished_block(const Call* call, const Course* course, Track track) {
    Call moved = *call;
#define MOVE(name, tag, slot, access, form) moved.name += offset_of(course, track, -AFTER, 0);
    OPERANDS(MOVE)
    return moved;
}

// Its place counts from that block.
INLINE Target finished_by(const Course* course, Track track, uint pixel, Stored_x x, Values centre) {
    return (Target){packed_place(pixel * course->channels, WIDTH), track.owned >> pixel & 1, x, centre};
}

// Adds a row's terms to the columns of each row that has it in its window, and starts the last of those.
// At the top of an image, its columns drop what the image before has put in them.
INLINE void add_at_level(int level, int phase, const Values* added, Values (*columns)[RUN]) {
    EACH_STEP(step, -AFTER, BEFORE) EACH_VECTOR(i) {
        Values* sum = &columns[(phase + SPAN + step) % SPAN][i];
        if (step == BEFORE || (step >= 0 && level == 0)) *sum = added[i];
        else if (level >= -step) *sum += added[i];
    }
}

// Each level has its own code, with no test for each pixel. From AFTER on, which is at most 2, they are alike.
INLINE void add_down(Track track, int phase, const Values* added, Values (*columns)[RUN]) {
    if (track.level >= MAX(AFTER, 1)) add_at_level(2, phase, added, columns);
    else if (track.level == 0) add_at_level(0, phase, added, columns);
    else add_at_level(1, phase, added, columns);
}

// A line holds a block, between the ends of its neighbours. Windows side by side share all but their own ends.
INLINE Values window_sum(const Values* line, int pixel) {
    const Values* inner = line + (pixel & -2) + 1;
    Values shared = NOTHING;
    UNROLL for (int i = 0; i < SPAN - 1; i += 2) shared += i + 2 < SPAN ? inner[i] + inner[i + 1] : inner[i];
    return shared + line[pixel & 1 ? pixel + SPAN - 1 : pixel];
}

#if INPUTS == 1
#include "elementwise/stencil/march/ring.cl"
#else
#include "elementwise/stencil/march/board.cl"
#endif
