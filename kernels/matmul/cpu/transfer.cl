// Moves blocks between any view and local memory, a vector at a time.
//
// One index of a block picks a line and the other runs along it. That one is cut once into runs that are evenly spaced
// in memory, and every line reuses them. A run is copied as a whole vector: what it writes past its end, the next
// run or line overwrites.

#include "common/prefetch.cl"
#include "matmul/cpu/lanes.cl"

#if WIDE
typedef VECTOR(ulong, LANES) __attribute__((aligned(8))) guards_t;
#else
typedef VECTOR(uint, LANES) __attribute__((aligned(4))) guards_t;
#endif

#define RUNS_AHEAD 128

// Up to LANES indices whose elements lie 1 or 2 apart.
typedef struct {
    offset_t offset;
    uint position;  // In a line of local memory.
    ushort first;
    uchar length, spacing;
} Run;

// The places of consecutive indices.
typedef struct {
    uint count, run_count;
    offset_t offsets[LONGEST_SPAN];
    guard_t guards[LONGEST_SPAN + LANES];
    Run runs[LONGEST_SPAN];
} Span;

INLINE const Edge* edges_of(const Factor* factor, int side) { return factor->guard_mask ? factor->edges[side] : 0; }

// Takes at most `count` indices from `first`. The loops are plain enough for compilers to vectorise.
OUT_OF_LINE void decode(Span* restrict span, const Axis* restrict axis, const Edge* restrict edges, uint first, uint count) {
    const Form flat = {.flat = true}, general = {.guarded = true};
    span->count = count = min(count, axis->length - first);
    if (axis->radices[0].value == axis->length) {
        NO_UNROLL for (uint i = 0; i < count; i++) span->offsets[i] = offset_along(axis, flat, first + i);
    } else {
        NO_UNROLL for (uint i = 0; i < count; i++) span->offsets[i] = offset_along(axis, general, first + i);
    }
    if (edges) {
        NO_UNROLL for (uint i = 0; i < count; i++) span->guards[i] = guard_along(axis, edges, general, first + i);
    }
}

// A line of local memory goes on `jump` elements further after every `period` indices, which is a power of two.
OUT_OF_LINE void find_runs(Span* span, uint period, uint jump) {
    const offset_t* offsets = span->offsets;
    span->run_count = 0;
    for (uint first = 0, end; first < span->count; first = end) {
        const uint within = first & (period - 1), limit = min(first + min(period - within, (uint)LANES), span->count);
        const int spacing = first + 1 < limit && offsets[first + 1] - offsets[first] == 2 ? 2 : 1;
        NO_UNROLL for (end = first + 1; end < limit && offsets[end] - offsets[end - 1] == spacing;) end++;
        span->runs[span->run_count++] = (Run){offsets[first], first / period * jump + within, first, end - first, spacing};
    }
}

typedef struct {
    global const input_t* data;
    long origin;
    long span;  // Elements from `data` on that may be read, whether they belong to the matrix or not.
    guard_t guard_bias, guard_mask;
} Source;

INLINE Source source_of(global const input_t* data, const Factor* factor, uint batch, long span) {
    return (Source){data, batch_offset(&factor->layout, batch), span, factor->guard_bias, factor->guard_mask};
}

// For the two ends of a buffer, where a whole vector would leave it.
OUT_OF_LINE void copy_run_by_elements(const Source* source, long offset, guard_t guard, const Span* along, Run run,
                                      local sum_t* target) {
    NO_UNROLL for (uint i = 0; i < run.length; i++) {
        const bool absent = source->guard_mask && (guard + along->guards[run.first + i] & source->guard_mask);
        target[i] = absent ? 0 : LOAD(INPUT, 1, source->data + offset + i * run.spacing);
    }
}

OUT_OF_LINE void copy_lines(Source source, const Span* lines, uint first, uint end, const Span* along,
                            local sum_t* target, uint pitch) {
    const Source spare = source;
    const ulong safe_starts = max(source.span - 2 * LANES + 1, 0L);
    // Lines are too short for the hardware to see what comes next.
    const uint lead = DIVIDE_UP(RUNS_AHEAD, along->run_count);
    const Run* const last = along->runs + along->run_count;
    for (uint line = first; line < end; line++, target += pitch) {
        const long start = source.origin + lines->offsets[line];
        global const input_t* ahead = source.data + (source.origin + lines->offsets[min(line + lead, lines->count - 1)]);
        const guard_t guard = source.guard_mask ? lines->guards[line] + source.guard_bias : 0;
        NO_UNROLL for (const Run* run = along->runs; run < last; run++) {
            const long offset = start + run->offset;
            PREFETCH(ahead + run->offset);
            if ((ulong)offset >= safe_starts) {
                copy_run_by_elements(&spare, offset, guard, along, *run, target + run->position);
                continue;
            }
            lanes_t values = LOAD(INPUT, LANES, source.data + offset);
            if (run->spacing == 2) values = (lanes_t)(values.even, (LOAD(INPUT, LANES, source.data + offset + LANES)).even);
            if (source.guard_mask) {
                const guards_t outside = *(const guards_t*)(along->guards + run->first) + guard & source.guard_mask;
                values = CONVERT(LANE_MASK, LANES, outside != 0) ? (lanes_t)0 : values;
            }
            LANES_AT(target + run->position) = values;
        }
    }
}

OUT_OF_LINE void store_lines(Output output, const Span* lines, uint first, uint end, const Span* along,
                             local const sum_t* sums, uint pitch) {
    for (uint line = first; line < end; line++, sums += pitch) {
        const Line start = lines->offsets[line];
        NO_UNROLL for (uint index = 0; index < along->run_count; index++) {
            const Run run = along->runs[index];
            // A fused stage takes only aligned vectors.
#ifndef HAS_STAGE
            if (run.length == LANES && run.spacing == 1) {
                const lanes_t results = LANES_AT(sums + run.first);
                BLEND(OUTPUT, LANES, output.data + (start + run.offset), results, output.alpha, output.beta);
                continue;
            }
#endif
            NO_UNROLL for (uint i = 0; i < run.length; i++)
                store_results(output, start, run.offset + i * run.spacing, sums[run.first + i]);
        }
    }
}

// Transposes squares of LANES lines until `length` elements are covered. Each side has its own step between squares.
OUT_OF_LINE void transpose_strip(local const sum_t* from, size_t from_pitch, size_t from_step, local sum_t* to,
                                 size_t to_pitch, size_t to_step, uint length) {
    NO_UNROLL for (uint done = 0; done < length; done += LANES, from += from_step, to += to_step) {
        lanes_t lines[LANES], next[LANES];
        UNROLL for (int i = 0; i < LANES; i++) lines[i] = LANES_AT(from + i * from_pitch);
        UNROLL for (int round = 1; round < LANES; round *= 2) {
            UNROLL for (int i = 0; i < LANES / 2; i++) {
                next[i] = (lanes_t)(lines[2 * i].even, lines[2 * i + 1].even);
                next[i + LANES / 2] = (lanes_t)(lines[2 * i].odd, lines[2 * i + 1].odd);
            }
            UNROLL for (int i = 0; i < LANES; i++) lines[i] = next[i];
        }
        UNROLL for (int i = 0; i < LANES; i++) LANES_AT(to + i * to_pitch) = lines[i];
    }
}
