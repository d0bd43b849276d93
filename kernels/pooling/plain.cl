// Takes every pooling: one element at a time, with 64-bit coordinates throughout.

#include "pooling/geometry.cl"
#include "pooling/total.cl"

#define FOR_EACH(at, first, end)                     \
    for (at.z = first.z; at.z < end.z; at.z++)       \
        for (at.y = first.y; at.y < end.y; at.y++)   \
            for (at.x = first.x; at.x < end.x; at.x++)

// The part of a window that lies in the image is from `first` up to `end`.
typedef struct {
    long3 start, first, end;
} Window;

INLINE Window window_of(Geometry g, int3 output) {
    long3 start = convert_long3(output) * convert_long3(g.stride) - convert_long3(g.pad);
    return (Window){start, max(start, 0L), min(start + convert_long3(g.size), convert_long3(g.input))};
}

INLINE float weight_of(Geometry g, Window window) {
    float3 cells = INCLUSIVE ? convert_float3(g.size) : convert_float3(max(window.end - window.first, 1L));
    return cells.z * cells.y * cells.x;
}

INLINE ulong index_of(Geometry g, Window window, long3 input) {
    ulong3 cell = as_ulong3(IMAGE_INDICES ? input : input - window.start);
    ulong3 extent = convert_ulong3(IMAGE_INDICES ? g.input : g.size);
    return (cell.z * extent.y + cell.y) * extent.x + cell.x;
}

INLINE float pool(Geometry g, Place output, global const stored_t* x, global index_t* indices) {
    Window window = window_of(g, output.at);
    Total total = NO_TOTAL;
    long3 at, best = window.first;
    FOR_EACH(at, window.first, window.end) {
        Place input = {output.image, output.channel, convert_int3(at)};
        total.cell.code = 0;
        total = accumulate(total, (Cell){LOAD(TYPE, 1, x + offset_of(input, g.x)), 1});
        if (winner(total.cell, 0, 0)) best = at;
    }
    bool is_empty = any(window.end <= window.first);
    if (HAS_INDICES) indices[offset_of(output, g.indices)] = is_empty ? 0 : index_of(g, window, best);
    if (IS_MAX) return is_empty ? LOWEST : total.cell.value;
    return mean(total.cell.value, weight_of(g, window));
}

INLINE float gather(Geometry g, Place input, global const stored_t* dy, global const index_t* indices) {
    long3 cell = convert_long3(input.at), padded = cell + convert_long3(g.pad), stride = convert_long3(g.stride);
    long3 at, first = max(padded - convert_long3(g.size) + stride, 0L) / stride;
    long3 end = min(padded / stride + 1, convert_long3(g.output));
    Total total = NO_TOTAL;
    FOR_EACH(at, first, end) {
        Place output = {input.image, input.channel, convert_int3(at)};
        Window window = window_of(g, output.at);
        if (IS_MAX && indices[offset_of(output, g.indices)] != index_of(g, window, cell)) continue;
        float gradient = LOAD(TYPE, 1, dy + offset_of(output, g.y));
        total = accumulate(total, (Cell){IS_MAX ? gradient : mean(gradient, weight_of(g, window)), 0});
    }
    return total.cell.value;
}

kernel void pool_plain(Geometry g, ulong channels, ulong results, OPERANDS) {
    global stored_t *x = OPEN(stored_t, x), *y = OPEN(stored_t, y);
    ulong3 lengths = convert_ulong3(BACKWARD ? g.input : g.output);
    for (ulong result = get_global_id(0); result < results; result += get_global_size(0)) {
        ulong row = result / lengths.x, slice = row / lengths.y, plane = slice / lengths.z;
        Place place = {plane / channels, plane % channels, convert_int3((ulong3)(result, row, slice) % lengths)};
        float value = BACKWARD ? gather(g, place, y, OPEN(index_t, indices)) : pool(g, place, x, OPEN(index_t, indices));
        BLEND(TYPE, 1, BACKWARD ? x + offset_of(place, g.x) : y + offset_of(place, g.y), value, alpha, beta);
    }
}
