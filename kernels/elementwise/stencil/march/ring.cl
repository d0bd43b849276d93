// A march for one input. Its rows wait in a ring of local memory, to which they are copied a few steps ahead in aligned
// chunks, whatever the lengths. A work-item sums along the row first, and then down its columns.
//
// A window with one axis has no SIDES. The channels and pixels are then any cut of a row.
// Cells outside the tensor are never copied. What is made of them reaches no result.

#include "common/async_copy.cl"

#define LEFT (SIDES ? BEFORE : 0)
#define LINE (SIDES ? BEFORE + RUN + AFTER : RUN)

#define EACH_CELL(i) UNROLL for (int i = 0; i < LINE; i++)
#define EACH_ERRAND(i) UNROLL for (int i = 0; i < ERRANDS; i++)

// The rows on their way while one is read.
#define LEAD (SLOTS - 1)

typedef uint4 Chunk;
#define CHUNK ((uint)sizeof(Chunk))
#define ELEMENT ((uint)sizeof(Stored_x) / WIDTH)

typedef Chunk Slot[SLOT_CHUNKS];

// A strip's row is one stretch of memory, or one for each pixel if the channels are cut. Each keeps its place in a chunk.
typedef struct {
    Divisor stretch_chunks;
    uint chunks;
    // The bytes from one pixel to the next in a slot.
    uint pitch;
} Staging;

// One of the chunks that a work-item copies of each row, in bytes from the row's origin.
typedef struct {
    uint from, to;
} Errand;

#define NO_ERRAND UINT_MAX

// The strip starts `column` bytes into a row, or before it. Chunks that hold nothing of the row are left out.
INLINE Errand errand_at(const Course* course, const Staging* staging, uint column, uint number) {
    uint pixel = number;
    const uint within = take_digit(&pixel, staging->stretch_chunks) * CHUNK, from = pixel * course->channels * ELEMENT + within;
    const bool is_needed = number < staging->chunks && column + from + CHUNK < course->row_length * ELEMENT + 2 * CHUNK;
    return (Errand){pinned(from), pinned(is_needed ? pixel * staging->pitch + within : NO_ERRAND)};
}

// Nothing is copied from `end` on, nor from before the tensor, where offsets wrap around.
INLINE void request_row(const Call* call, const Errand* errands, uint origin, uint end, local Slot* slot) {
    EACH_ERRAND(i) {
        const uint offset = origin + errands[i].from & -CHUNK;
        global const char* from = (global const char*)call->x + offset;
        local char* to = (local char*)slot + (origin % CHUNK + errands[i].to & -CHUNK);
        if (errands[i].to != NO_ERRAND && offset < (end & -CHUNK)) COPY_CHUNK(Chunk, to, from);
        if (ENDS_IN_CHUNK && errands[i].to != NO_ERRAND && offset == (end & -CHUNK))
            NO_UNROLL for (uint byte = 0; byte < end % CHUNK; byte++) to[byte] = from[byte];
    }
    END_BATCH();
}

// Zeros stand for the pixels outside the image, so their terms must be zero too.
INLINE void read_line(const Staging* staging, local const Slot* ring, uint first, uint inside, Stored_x* line) {
    local const char* cells = (local const char*)ring + pinned(first);
    EACH_CELL(i) {
        const Stored_x cell = *(local const Stored_x*)(cells + i * staging->pitch);
        line[i] = (LEFT <= i && i < LEFT + RUN) || inside >> i & 1 ? cell : 0;
    }
}

INLINE void march(const Call* call, const Course* course, const Staging* staging, local Slot* ring, bool is_usual) {
    const Seat seat = seat_in(course);
    // The last block moves back until it fits.
    const uint start = seat.strip * course->strip_step, own = start + seat.block * RUN, last = course->width - RUN;
    const uint first_pixel = min(start, last), pixel = min(own, last);
    Track track = track_from(course, seat, pixel, own, course->width);
    uint inside = 0;
    EACH_CELL(i) inside |= (pixel - LEFT + i < course->width) << i;

    const uint row_bytes = course->row_length * ELEMENT, end = course->rows * row_bytes;
    const uint column = ((first_pixel - LEFT) * course->channels + seat.first_channel) * ELEMENT;
    const uint cell = (pixel - first_pixel) * staging->pitch + (seat.channel - seat.first_channel) * ELEMENT;
    Errand errands[ERRANDS];
    EACH_ERRAND(i) errands[i] = errand_at(course, staging, column, get_local_id(0) + i * get_local_size(0));
    uint origin = (seat.first_row - BEFORE) * row_bytes + column, oldest = 0;
    UNROLL for (int slot = 0; slot < LEAD; slot++) request_row(call, errands, origin + slot * row_bytes, end, ring + slot);
    Values columns[SPAN][RUN] = {{0}}, centres[SPAN][RUN] = {{0}};

    NO_UNROLL while (track.row < track.rows) EACH_PHASE(phase) {
        AWAIT_BATCHES(LEAD - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        const bool is_in_band = track.row + LEAD < track.rows;
        request_row(call, errands, origin + LEAD * row_bytes, is_in_band ? end : 0, ring + (oldest + LEAD) % SLOTS);

        Stored_x inputs[LINE];
        Values line[LINE], added[RUN];
        inside = pinned(inside);
        read_line(staging, ring, oldest * sizeof(Slot) + origin % CHUNK + cell, inside, inputs);
        EACH_CELL(i) line[i] = terms(inputs[i]);
        EACH_VECTOR(i) added[i] = SIDES ? window_sum(line, i) : line[i];
        EACH_VECTOR(i) centres[phase][i] = centre(call, inputs[LEFT + i]);
        add_down(course, track, phase, added, columns);

        const int done = (phase + SPAN - AFTER) % SPAN;
        Target targets[RUN];
        Lanes sums[RUN];
        EACH_VECTOR(i) targets[i] = finished_by(course, track, i, 0, centres[done][i]);
        EACH_VECTOR(i) sums[i].vector = columns[done][i];
        if (finishes_row(track)) finish_as(call, targets, sums, is_usual);
        track = next_step(course, track);
        origin += row_bytes, oldest = (oldest + 1) % SLOTS;
    }
}

// In one loop, the usual case would have to spill registers for the other's sake.
kernel void stencil(CALL_PARAMETERS, Course course, Staging staging) {
    local Slot ring[SLOTS];
    const Call call = CALL_VALUES;
    if (is_usual(&call)) march(&call, &course, &staging, ring, true);
    else march(&call, &course, &staging, ring, false);
}
