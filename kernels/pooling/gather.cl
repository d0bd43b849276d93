// Backward pooling of large windows. An item writes some chunks of one row of dx, each from every window that meets it.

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

// The gradient of a window, which for an average is that of each of its cells.
INLINE Cell gradient_of(Geometry g, Place output, global const stored_t* dy, global const index_t* indices) {
    Values gradient = READ(TYPE, float, dy + offset_of(output, g.y));
    if (IS_MAX) return (Cell){gradient, READ(INDEX_TYPE, uint, indices + offset_of(output, g.indices))};
    return (Cell){gradient * (1.0f / window_weight(g, output.at)), (Codes)(0)};
}

// What the window at `output` passes to the chunk that starts at `cell`.
INLINE Values share(Geometry g, int3 output, Cell gradient, int3 cell) {
    int3 start = window_start(g, output);
    Codes wanted = code_of(g, cell) - index_origin(g, start) + lane_steps();
    if (IS_MAX) gradient.value = gradient.code == wanted ? gradient.value : (Values)(0);
    if (ROW_LANES == 1 || ONE_WINDOW) return gradient.value;
    return (uint)(cell.x - start.x) + lane_steps() < (uint)g.size.x ? gradient.value : (Values)(0);
}

INLINE Values gathered(Geometry g, WindowStrides strides, Place input, global const stored_t* dy, global const index_t* indices) {
    int3 padded = input.at + g.pad, first = whole_strides(max(padded - g.size + g.stride, 0), strides);
    int3 end = min(whole_strides(padded + (int3)(ROW_LANES - 1, 0, 0), strides) + 1, g.output);
    Place output = input;
    Total total = NO_TOTAL;
    for (output.at.z = first.z; output.at.z < end.z; output.at.z++) {
        for (output.at.y = first.y; output.at.y < end.y; output.at.y++) {
            Cell row = NO_CELL;
            for (output.at.x = first.x; output.at.x < end.x; output.at.x++) {
                row.value += share(g, output.at, gradient_of(g, output, dy, indices), input.at);
            }
            total = accumulate(total, row);
        }
    }
    return total.cell.value;
}

INLINE void write_chunk(Geometry g, Place input, global stored_t* dx, Values sum, float alpha, float beta) {
    if (ROW_LANES == 1 || (input.at.x >= 0 && input.at.x + LANES <= g.input.x)) {
        BLEND_ONCE(LANES, dx, sum, input.repeated, alpha, beta);
        return;
    }
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        if ((uint)(input.at.x + lane) < (uint)g.input.x) BLEND(TYPE, 1, dx + lane, LANE(float, sum, lane), alpha, beta);
    }
}

// The items of a row take its chunks in turn.
kernel GROUP_SIZE(ITEMS) void pool_gather(Geometry given, Grid items, WindowStrides strides, uint is_reversed, OPERANDS) {
    const uint number = group_number(is_reversed) * ITEMS + get_local_id(0);
    if (number >= items.count) return;
    Geometry g = specialised(given);
    if (ONE_WINDOW) items.y = (Divisor){1, 0, 0};
    Place input = place_in(items, number);
    long row = offset_of((Place){input.image, input.channel, input.at * (int3)(0, 1, 1)}, g.x);
    global const stored_t* dy = OPEN(stored_t, y);
    global const index_t* indices = OPEN(index_t, indices);
    Cell only = ONE_WINDOW ? gradient_of(g, (Place){input.image, input.channel}, dy, indices) : NO_CELL;
    NO_UNROLL for (input.at.x = chunk_start(row, input.at.x); input.at.x < g.input.x; input.at.x += items.x.value * ROW_LANES) {
        Values sum = ONE_WINDOW ? share(g, 0, only, input.at) : gathered(g, strides, input, dy, indices);
        write_chunk(g, input, OPEN(stored_t, x) + row + input.at.x * g.x.x, sum, alpha, beta);
    }
}
