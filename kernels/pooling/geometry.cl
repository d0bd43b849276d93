// Where windows lie. In an int3, x is the width, y the height and z the depth.
//
//   IMAGE_INDICES   indices count the cells of the image, not those of the window
//   INCLUSIVE       an average divides by the whole window

#include "common/base.cl"

// In elements.
typedef struct {
    long image, channel, z, y, x;
} Strides;

typedef struct {
    int3 input, output, size, pad, stride;
    Strides x, y, indices;
    // The elements from the first of x to the last.
    long x_span;
} Geometry;

// An element of a tensor.
typedef struct {
    int image, channel;
    int3 at;
    // For a vector of channels, how many of them also belong to the vector before it.
    int repeated;
} Place;

INLINE long offset_of(Place place, Strides strides) {
    return place.image * strides.image + place.channel * strides.channel + place.at.z * strides.z +
           place.at.y * strides.y + place.at.x * strides.x;
}

INLINE bool is_within(int3 at, int3 lengths) {
    return ((uint)at.x < (uint)lengths.x) & ((uint)at.y < (uint)lengths.y) & ((uint)at.z < (uint)lengths.z);
}

INLINE int3 window_start(Geometry g, int3 output) { return output * g.stride - g.pad; }

// How many of a window's cells lie in the image, along each axis.
INLINE int3 clipped_size(Geometry g, int3 output) {
    int3 start = window_start(g, output);
    return max(min(start + g.size, g.input) - max(start, 0), 0);
}

// What an average divides by.
INLINE float window_weight(Geometry g, int3 output) {
    float3 cells = convert_float3(INCLUSIVE ? g.size : max(clipped_size(g, output), 1));
    return cells.z * cells.y * cells.x;
}

// Numbers cells as indices do. It is linear, so it also turns a distance into a difference of indices.
INLINE uint code_of(Geometry g, int3 cell) {
    uint3 extent = as_uint3(IMAGE_INDICES ? g.input : g.size);
    return (cell.z * extent.y + cell.y) * extent.x + cell.x;
}

// The code of the cell that has index 0 for a window that starts at `start`.
INLINE uint index_origin(Geometry g, int3 start) { return IMAGE_INDICES ? 0 : code_of(g, start); }
