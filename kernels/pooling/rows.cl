// Pooling on a CPU, a row of the result at a time. The rows that its windows hold are first pooled into one line of
// local memory, and that line is then pooled along its length. The line has room for the padding, so neither pass meets
// an edge. Going backward, gradients lie a stride apart in the line, with zeros between them.
//
//   SIZE_x, STRIDE_x   the window, and likewise for y and z

#include "common/prefetch.cl"
#include "pooling/lanes.cl"

#define SPACING (CHANNELS_LAST ? 1 : STRIDE_x)
#define EACH_TAP UNROLL for (int tap = 0; tap < SIZE_x; tap++)

// A maximum keeps its codes in a second line. Its gradient has a line for each cell along the window.
#define LINES (!HAS_INDICES ? 1 : BACKWARD ? SIZE_x : 2)

// Reading and writing take turns, so the CPU's own prefetcher would stop for each while the other runs.
#define PREFETCH_AHEAD(pointer) PREFETCH((global const char*)(pointer) + 1024)

#define WORDS_AT(pointer) UNALIGNED(local, Codes, pointer)
#define AS_VALUES(words) REINTERPRET(float, LANES, words)
#define AS_WORDS(values) REINTERPRET(uint, LANES, values)

INLINE Codes read_spaced(local uint* from) {
#if SPACING == 1
    return WORDS_AT(from);
#elif SPACING == 2
    return (Codes)(WORDS_AT(from).even, WORDS_AT(from + LANES).even);
#else
    uint words[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) words[lane] = from[lane * SPACING];
    return (Codes)(FIRST(LANES, words));
#endif
}

INLINE void write_spaced(local uint* to, Codes words) {
#if SPACING == 1
    WORDS_AT(to) = words;
#elif SPACING == 2
    Codes low = 0, high = 0;
    low.even = words.lo, high.even = words.hi;
    WORDS_AT(to) = low, WORDS_AT(to + LANES) = high;
#else
    UNROLL for (int lane = 0; lane < LANES; lane++) to[lane * SPACING] = LANE(uint, words, lane);
#endif
}

// What an item works on. The pointers are to the start of an image, or of a channel if lanes lie along rows.
typedef struct {
    global stored_t *x, *y;
    global index_t* indices;
    local uint* line;
    // The words in a cell of a line, and in a whole one.
    long channels, pitch;
    float alpha, beta;
} Work;

// The last vector steps back to end with the row, or with the channels, and so has `repeated` lanes.
#define EACH_STEP_BACK(at, length)                                       \
    NO_UNROLL for (long next = 0, at = 0, repeated = 0; next < (length); \
                   next += LANES, at = MIN(next, (length) - LANES), repeated = next - at)
#if CHANNELS_LAST
#define EACH_VECTOR(width) NO_UNROLL for (long column = 0; column < (width); column++) EACH_STEP_BACK(channel, work.channels)
#else
enum { channel = 0 };
#define EACH_VECTOR(width) EACH_STEP_BACK(column, width)
#endif

// The vector that EACH_VECTOR is at, in a row of a tensor or in a line.
#define IN_ROW(row, tensor) ((row).tensor + (CHANNELS_LAST ? column * g.tensor.x + channel : column))
#define IN_LINE(number, cell) (work.line + (number) * work.pitch + (cell) * work.channels + channel)

// A row of x, or of y and its indices.
typedef struct {
    global stored_t *x, *y;
    global index_t* indices;
    // The code of its first cell, or going backward, of the first cell of dx's row.
    uint code;
    // One over the rows that its windows have in the image.
    float weight;
} Row;

INLINE Row row_at(Geometry g, Work work, int z, int y) {
    return (Row){work.x + z * g.x.z + y * g.x.y, work.y + z * g.y.z + y * g.y.y, work.indices + z * g.indices.z + y * g.indices.y};
}

#define EACH_ROW(first, end) \
    NO_UNROLL for (int z = (first).z; z < (DEEP ? (end).z : 1); z++) NO_UNROLL for (int y = (first).y; y < (end).y; y++)
#define EACH_SOURCE(source) NO_UNROLL for (const Row* source = sources; source < sources_end; source++)

// Where the window of each lane starts in a row of x.
INLINE Codes starts_of(Geometry g, int column) { return (column + lane_steps()) * STRIDE_x - g.pad.x; }

// The parts of an average's divisor.
INLINE float rows_in_window(Geometry g, int3 output) {
    const int3 size = INCLUSIVE ? g.size : clipped_size(g, output);
    return size.z * size.y;
}

INLINE Values columns_in_window(Geometry g, int column) {
    const VECTOR(int, LANES) start = REINTERPRET(int, LANES, starts_of(g, column));
    return INCLUSIVE ? SIZE_x : CONVERT(float, LANES, min(start + SIZE_x, g.input.x) - max(start, 0));
}

#if BACKWARD

INLINE void pool_row(Geometry g, Work work, int3 input) {
    const int3 first = max(input + g.pad - g.size + g.stride, 0) / g.stride, end = min((input + g.pad) / g.stride + 1, g.output);
    Row sources[SIZE_z * SIZE_y], *sources_end = sources;
    EACH_ROW(first, end) {
        Row row = row_at(g, work, z, y);
        row.code = code_of(g, input) - index_origin(g, window_start(g, (int3)(0, y, z)) * (int3)(0, 1, 1));
        row.weight = 1 / rows_in_window(g, (int3)(0, y, z));
        *sources_end++ = row;
    }
    EACH_VECTOR(g.output.x) {
        Values sums[LINES] = {0};
        EACH_SOURCE(source) {
            const Values gradient = LOAD(TYPE, LANES, IN_ROW(*source, y));
#if IS_MAX
            Codes named = CONVERT(uint, LANES, LOAD(INDEX_TYPE, LANES, IN_ROW(*source, indices)));
            named -= source->code + (IMAGE_INDICES ? starts_of(g, column) : 0);
            EACH_TAP sums[tap] += named == tap ? gradient : 0;
#else
            sums[0] += INCLUSIVE ? gradient : gradient * source->weight;
#endif
        }
        if (!IS_MAX) sums[0] *= 1 / (columns_in_window(g, column) * (INCLUSIVE ? rows_in_window(g, 0) : 1));
        UNROLL for (int i = 0; i < LINES; i++) write_spaced(IN_LINE(i, column * STRIDE_x + SIZE_x - 1), AS_WORDS(sums[i]));
    }
    const Row target = row_at(g, work, input.z, input.y);
    EACH_VECTOR(g.input.x) {
        Values sum = -0.0f;
        EACH_TAP sum += AS_VALUES(WORDS_AT(IN_LINE(IS_MAX ? tap : 0, column + g.pad.x + SIZE_x - 1 - tap)));
        PREFETCH_AHEAD(IN_ROW(target, x));
        BLEND_ONCE(LANES, IN_ROW(target, x), sum, repeated, work.alpha, work.beta);
    }
}

#else

INLINE void pool_row(Geometry g, Work work, int3 output) {
    const int3 start = window_start(g, output) * (int3)(0, 1, 1), first = max(start, 0), end = min(start + g.size, g.input);
    Row sources[SIZE_z * SIZE_y], *sources_end = sources;
    EACH_ROW(first, end) {
        Row row = row_at(g, work, z, y);
        row.code = code_of(g, (int3)(0, y, z));
        *sources_end++ = row;
    }
    EACH_VECTOR(g.input.x) {
        Cell cell = NO_CELL;
        EACH_SOURCE(source) {
            PREFETCH_AHEAD(IN_ROW(*source, x));
            cell = combine(cell, cell_of(LOAD_PACKED(TYPE, LANES, IN_ROW(*source, x)), source->code));
        }
        WORDS_AT(IN_LINE(0, column + g.pad.x)) = AS_WORDS(cell.value);
        if (HAS_INDICES) WORDS_AT(IN_LINE(1, column + g.pad.x)) = cell.code;
    }
    const Row target = row_at(g, work, output.z, output.y);
    EACH_VECTOR(g.output.x) {
        Values taps[SIZE_x];
        Cell cell;
        EACH_TAP {
            taps[tap] = AS_VALUES(read_spaced(IN_LINE(0, column * STRIDE_x + tap)));
            cell = tap == 0 ? (Cell){taps[0]} : combine(cell, (Cell){taps[tap]});
        }
        if (!IS_MAX) cell.value *= 1 / (rows_in_window(g, output) * columns_in_window(g, column));
        PREFETCH_AHEAD(IN_ROW(target, y));
        BLEND_ONCE(LANES, IN_ROW(target, y), cell.value, repeated, work.alpha, work.beta);
#if HAS_INDICES
        // Rows were pooled first, so of equal maxima the one with the lowest code wins, not the one furthest left.
        const Codes starts = starts_of(g, column), shift = (IMAGE_INDICES ? starts : 0) - index_origin(g, start);
        cell.code = UINT_MAX;
        EACH_TAP {
            const Codes code = read_spaced(IN_LINE(1, column * STRIDE_x + tap)) + shift + tap;
            cell.code = min(cell.code, taps[tap] == cell.value ? code : UINT_MAX);
        }
        const Codes first_tap = REINTERPRET(uint, LANES, max(-REINTERPRET(int, LANES, starts), 0));
        STORE(INDEX_TYPE, LANES, IN_ROW(target, indices), cell.value == cell.value ? cell.code : sources->code + shift + first_tap);
#endif
    }
}

#endif

kernel GROUP_SIZE(1) void pool_rows(Geometry given, Grid rows, uint rows_per_item, int channels, int pitch,
                                    local uint* restrict lines, OPERANDS) {
    Geometry g = specialised(given);
    g.size = (int3)(SIZE_x, SIZE_y, SIZE_z), g.stride = (int3)(STRIDE_x, STRIDE_y, STRIDE_z);
    for (int i = 0; i < LINES * pitch; i++) lines[i] = as_uint(NEUTRAL);
    for (uint number = get_global_id(0) * rows_per_item, end = min(number + rows_per_item, rows.count); number < end;) {
        const Place place = place_in(rows, number), origin = {place.image, place.channel};
        const Work work = {
            .x = OPEN(stored_t, x) + offset_of(origin, g.x),
            .y = OPEN(stored_t, y) + offset_of(origin, g.y),
            .indices = OPEN(index_t, indices) + offset_of(origin, g.indices),
            .line = lines,
            .channels = CHANNELS_LAST ? channels : 1,
            .pitch = pitch,
            .alpha = alpha,
            .beta = beta,
        };
        for (int y = place.at.y; y < rows.y.value && number < end; y++, number++) pool_row(g, work, (int3)(0, y, place.at.z));
    }
}
