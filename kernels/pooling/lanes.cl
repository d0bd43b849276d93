// What a vector's lanes are in the kernels for large windows: channels, or else neighbours in a row.
// A row is cut into chunks that are aligned in memory, so its first and last chunks may reach beyond it.

#include "pooling/grid.cl"
#include "pooling/total.cl"

#define ROW_LANES (CHANNELS_LAST ? 1 : LANES)

// How far along the row each lane lies.
INLINE Codes lane_steps(void) {
    const uint steps[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return CHANNELS_LAST ? (Codes)(0) : (Codes)(FIRST(LANES, steps));
}

// Where chunk `number` starts, relative to the element at `offset`, which lies in chunk 0.
INLINE int chunk_start(long offset, int number) { return number * ROW_LANES - ((int)offset & (ROW_LANES - 1)); }

// Puts what is known at compile time in place of the arguments. ONE_WINDOW: the image is one row, pooled whole.
INLINE Geometry specialised(Geometry g) {
    if (!DEEP) g.input.z = g.output.z = g.size.z = g.stride.z = 1, g.pad.z = 0;
    if (ONE_WINDOW) g.input = g.size = (int3)(g.input.x, 1, 1), g.output = g.stride = 1, g.pad = 0;
    if (ROW_LANES > 1) g.x.x = 1;
    return g;
}
