// A march for one input. Its rows wait in a ring of local memory, to which they are copied LEAD steps ahead in aligned
// chunks, whatever the lengths. A work-item sums along the row first, and then down its columns.
//
// With SIDES, the kernel knows its CHANNELS and PITCH, so that the accesses of a block share one address.
// A window with one axis has none. The channels and pixels are then any cut of a row.
// Cells outside the tensor are never copied. What is made of them reaches no result.

#include "common/async_copy.cl"

#define LEFT (SIDES ? BEFORE : 0)
#define LINE (SIDES ? BEFORE + RUN + AFTER : RUN)

#define EACH_CELL(i) UNROLL for (int i = 0; i < LINE; i++)
#define EACH_ERRAND(i) UNROLL for (int i = 0; i < ERRANDS; i++)

typedef uint4 Chunk;
#define CHUNK ((uint)sizeof(Chunk))
#define ELEMENT ((uint)sizeof(Stored_x) / WIDTH)

// There is one for each phase, so its address is a constant.
typedef Chunk Slot[SLOT_CHUNKS];

// This chunk of each slot stands for the pixels outside the image, so the term of a zero must be zero.
#define ZEROS (SLOT_CHUNKS - 1)

// A strip's row is one stretch of memory, or one for each pixel if the channels are cut. Each keeps its place in a chunk.
typedef struct {
    Divisor stretch_chunks;
    uint chunks;
    // The bytes from one pixel to the next in a slot.
    uint pitch;
} Staging;

// One of the chunks that a work-item copies of each row. All offsets are in bytes.
typedef struct {
    // From the row's origin, and how much further on it lies in a slot.
    uint from, shift;
    // Nothing is copied from here on, nor from before the tensor, where offsets wrap around.
    uint end;
} Errand;

// The strip starts `column` bytes into a row, or before it. Chunks that hold nothing of the row are left out.
INLINE Errand errand_at(const Course* course, const Staging* staging, uint column, uint end, uint number) {
    uint pixel = number;
    const uint within = take_digit(&pixel, staging->stretch_chunks) * CHUNK, from = pixel * course->channels * ELEMENT + within;
    const bool is_needed = number < staging->chunks && column + from + CHUNK < course->row_length * ELEMENT + 2 * CHUNK;
    return (Errand){pinned(from), pinned(pixel * staging->pitch + within - from), pinned(is_needed ? end & -CHUNK : 0)};
}

INLINE uint source_of(Errand errand, uint origin) { return origin + errand.from & -CHUNK; }

INLINE local char* landing_of(Errand errand, uint origin, local Slot* slot) {
    return (local char*)slot + (source_of(errand, origin) + errand.shift - (origin & -CHUNK));
}

INLINE void request_row(const Call* call, const Errand* errands, uint origin, local Slot* slot) {
    EACH_ERRAND(i) {
        const uint source = source_of(errands[i], origin);
        if (source < errands[i].end) COPY_CHUNK(Chunk, landing_of(errands[i], origin, slot), (global const char*)call->x + source);
    }
    END_BATCH();
}

// Copies what a row has of the last chunk of a tensor that ENDS_IN_CHUNK.
INLINE void copy_tail(const Call* call, const Errand* errands, uint origin, uint bytes, local Slot* slot) {
    EACH_ERRAND(i) {
        const uint source = source_of(errands[i], origin);
        if (source != (bytes & -CHUNK) || source != errands[i].end) continue;
        NO_UNROLL for (uint byte = 0; byte < bytes % CHUNK; byte++)
            landing_of(errands[i], origin, slot)[byte] = ((global const char*)call->x)[source + byte];
    }
}

// Where a work-item's line starts in a slot whose row starts on a chunk, and where the cells beside its block are.
typedef struct {
    uint first, cells[LINE];
} Window;

INLINE void read_line(const Staging* staging, const Window* window, local const Slot* slot, uint origin, Stored_x* line) {
    local const char* row = (local const char*)slot;
    const uint first = pinned(origin % CHUNK + window->first);
    EACH_CELL(i) {
        const bool is_own = LEFT <= i && i < LEFT + RUN;
        line[i] = *(local const Stored_x*)(is_own ? row + first + i * staging->pitch : row + pinned(origin % CHUNK + window->cells[i]));
    }
}

INLINE void march(const Call* call, const Course* course, const Staging* staging, uint group, local Slot* ring, bool is_usual) {
    const Seat seat = seat_in(course, group);
    // The last block moves back until it fits.
    const uint start = seat.strip * course->strip_step, own = start + seat.block * RUN, last = course->width - RUN;
    const uint first_pixel = min(start, last), pixel = min(own, last);
    Track track = track_from(course, seat, pixel, own, course->width);
    Window window = {(pixel - first_pixel) * staging->pitch + (seat.channel - seat.first_channel) * ELEMENT};
    EACH_CELL(i) window.cells[i] = pinned(pixel - LEFT + i < course->width ? window.first + i * staging->pitch : ZEROS * CHUNK);

    const uint row_bytes = course->row_length * ELEMENT, bytes = course->rows * row_bytes;
    const uint end = min(add_sat(min(seat.first_row + course->band + AFTER, course->rows) * row_bytes, CHUNK - 1), bytes);
    const uint column = ((first_pixel - LEFT) * course->channels + seat.first_channel) * ELEMENT;
    Errand errands[ERRANDS];
    EACH_ERRAND(i) errands[i] = errand_at(course, staging, column, end, get_local_id(0) + i * get_local_size(0));
    // A row holds at least half a chunk, so only the last two can have part of the tail.
    const int tail_row = course->rows - 2 - (seat.first_row + AFTER + LEAD);

    uint origin = (seat.first_row - BEFORE) * row_bytes + column;
    UNROLL for (int slot = 0; slot < LEAD; slot++) {
        request_row(call, errands, origin + slot * row_bytes, ring + slot);
        if (ENDS_IN_CHUNK) copy_tail(call, errands, origin + slot * row_bytes, bytes, ring + slot);
    }
    Stored_x xs[SPAN][RUN] = {{0}};
    Values columns[SPAN][RUN] = {{0}}, centres[SPAN][RUN] = {{0}};

    NO_UNROLL while (track.row < track.rows) EACH_PHASE(phase) {
        AWAIT_BATCHES(LEAD - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        local Slot* freed = ring + (phase + LEAD) % SPAN;
        request_row(call, errands, origin + LEAD * row_bytes, freed);
        if (ENDS_IN_CHUNK && track.row >= tail_row) copy_tail(call, errands, pinned(origin) + LEAD * row_bytes, bytes, freed);

        Stored_x inputs[LINE];
        Values line[LINE], added[RUN];
        read_line(staging, &window, ring + phase, origin, inputs);
        EACH_CELL(i) line[i] = terms(inputs[i]);
        EACH_VECTOR(i) {
            added[i] = SIDES ? window_sum(line, i) : line[i];
            xs[phase][i] = inputs[LEFT + i];
            centres[phase][i] = centre(call, inputs[LEFT + i]);
        }
        add_down(track, phase, added, columns);

        const int done = (phase + SPAN - AFTER) % SPAN;
        const Call finishing = at_finished_block(call, course, track);
        Target targets[RUN];
        Lanes sums[RUN];
        EACH_VECTOR(i) targets[i] = finished_by(course, track, i, xs[done][i], centres[done][i]);
        EACH_VECTOR(i) sums[i].vector = columns[done][i];
        if (finishes_row(track)) finish_as(&finishing, targets, sums, is_usual);
        track = next_step(course, track);
        origin = pinned(origin + row_bytes);
    }
}

// In one loop, the usual case would have to spill registers for the other's sake.
kernel void stencil(CALL_PARAMETERS, Course course, Staging staging, Pace pace, uint is_reversed) {
    local Slot ring[SPAN];
    const Call call = CALL_VALUES;
    prefetch_slice(&call, pace, is_reversed);
    if (get_local_id(0) == 0) EACH_PHASE(slot) ring[slot][ZEROS] = 0;
#if SIDES
    course.channels = CHANNELS, staging.pitch = PITCH;
#endif
    if (is_usual(&call)) march(&call, &course, &staging, group_number(is_reversed), ring, true);
    else march(&call, &course, &staging, group_number(is_reversed), ring, false);
}
