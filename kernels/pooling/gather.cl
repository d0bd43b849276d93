// Backward pooling of large windows. An item writes one chunk of dx, from every window that meets it.

#include "pooling/lanes.cl"

#if CHANNELS_LAST
#define READ(tag, type, from) CONVERT(type, LANES, LOAD(tag, LANES, from))
#else
#define READ(tag, type, from) ((VECTOR(type, LANES))((type)LOAD(tag, 1, from)))
#endif

typedef struct {
    Divisor z, y, x;
} WindowStrides;

INLINE int3 whole_strides(int3 cells, WindowStrides strides) {
    return (int3)(quotient(cells.x, strides.x), quotient(cells.y, strides.y), DEEP ? quotient(cells.z, strides.z) : cells.z);
}

// What the window at `output` passes to the chunk that starts at `cell`.
INLINE Values share(Geometry g, Place output, int3 cell, global const stored_t* dy, global const index_t* indices) {
    int3 start = window_start(g, output.at);
    Values gradient = READ(TYPE, float, dy + offset_of(output, g.y));
    if (IS_MAX) {
        Codes wanted = code_of(g, cell) - index_origin(g, start) + lane_steps();
        gradient = READ(INDEX_TYPE, uint, indices + offset_of(output, g.indices)) == wanted ? gradient : (Values)(0);
    } else {
        gradient *= 1.0f / window_weight(g, output.at);
    }
    if (ROW_LANES == 1 || ONE_WINDOW) return gradient;
    return (uint)(cell.x - start.x) + lane_steps() < (uint)g.size.x ? gradient : (Values)(0);
}

kernel GROUP_SIZE(ITEMS) void pool_gather(Geometry given, Grid chunks, WindowStrides strides, OPERANDS) {
    if (get_global_id(0) >= chunks.count) return;
    Geometry g = specialised(given);
    if (ONE_WINDOW) chunks.y = (Divisor){1, 0, 0};
    Place input = place_in(chunks, get_global_id(0)), output = {input.image, input.channel, (int3)(0)};
    input.at.x = chunk_start(offset_of((Place){input.image, input.channel, input.at * (int3)(0, 1, 1)}, g.x), input.at.x);
    global const stored_t* dy = OPEN(stored_t, y);
    global const index_t* indices = OPEN(index_t, indices);
#if ONE_WINDOW
    Values sum = share(g, output, input.at, dy, indices);
#else
    int3 padded = input.at + g.pad, first = whole_strides(max(padded - g.size + g.stride, 0), strides);
    int3 end = min(whole_strides(padded + (int3)(ROW_LANES - 1, 0, 0), strides) + 1, g.output);
    Total total = NO_TOTAL;
    for (output.at.z = first.z; output.at.z < end.z; output.at.z++) {
        for (output.at.y = first.y; output.at.y < end.y; output.at.y++) {
            Cell row = NO_CELL;
            for (output.at.x = first.x; output.at.x < end.x; output.at.x++) {
                row.value += share(g, output, input.at, dy, indices);
            }
            total = accumulate(total, row);
        }
    }
    Values sum = total.cell.value;
#endif
    global stored_t* dx = OPEN(stored_t, x) + offset_of(input, g.x);
    if (ROW_LANES == 1 || (input.at.x >= 0 && input.at.x + LANES <= g.input.x)) {
        BLEND_ONCE(LANES, dx, sum, input.repeated, alpha, beta);
        return;
    }
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        if ((uint)(input.at.x + lane) < (uint)g.input.x) BLEND(TYPE, 1, dx + lane, LANE(float, sum, lane), alpha, beta);
    }
}
