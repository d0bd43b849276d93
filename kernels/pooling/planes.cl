// The gradient of a maximum on a CPU, for f32 with packed channels. An item owns one channel of dx, which stays in its
// cache: it starts that as beta * dx and adds each gradient where its index points. No two items share an element.

#include "common/divisor.cl"
#include "pooling/cells.cl"
#include "pooling/geometry.cl"

// Finding the places of so many gradients at once is a loop that the compiler can vectorise.
#define BATCH 256

typedef struct {
    Divisor y, x;
} Extent;

// Scalars, because that compiler leaves loops over int3 alone.
typedef struct {
    int z, y, x;
} Position;

INLINE Position position_in(Extent extent, uint number) {
    uint x = take_digit(&number, extent.x), y = DEEP ? take_digit(&number, extent.y) : number;
    return (Position){DEEP ? number : 0, y, x};
}

// Along one axis, the input that `cell` names for the window of `output`. It clears `is_valid` if there is none.
#define INPUT_ALONG(axis)                                                                        \
    int start_##axis = output.axis * g.stride.axis - g.pad.axis;                                 \
    int axis = cell.axis + (IMAGE_INDICES ? 0 : start_##axis);                                   \
    is_valid &= ((uint)axis < (uint)g.input.axis) & ((uint)(axis - start_##axis) < (uint)g.size.axis)

// The offset in the channel, or -1.
INLINE int destination(Geometry g, Position output, Position cell) {
    bool is_valid = true;
    INPUT_ALONG(z);
    INPUT_ALONG(y);
    INPUT_ALONG(x);
    return is_valid ? ((uint)z * g.input.y + y) * g.input.x + x : -1;
}

kernel GROUP_SIZE(1) void pool_planes(Geometry g, Extent outputs, Extent cells, OPERANDS) {
    global float* dx = OPEN(float, x) + get_global_id(0) * g.x.image;
    global const float* dy = OPEN(float, y) + get_global_id(0) * g.y.image;
    global const index_t* indices = OPEN(index_t, indices) + get_global_id(0) * g.indices.image;
    int inputs = g.input.z * g.input.y * g.input.x, gradients = g.output.z * g.output.y * g.output.x, i = 0;
    for (; i + 16 <= inputs; i += 16) BLEND(f32, 16, dx + i, (float16)(0), alpha, beta);
    for (; i < inputs; i++) BLEND(f32, 1, dx + i, 0.0f, alpha, beta);
    for (int first = 0; first < gradients; first += BATCH) {
        int offsets[BATCH], count = min(BATCH, gradients - first);
        for (int k = 0; k < count; k++) {
            uint index = MIN(indices[first + k], (ulong)INT_MAX);
            offsets[k] = destination(g, position_in(outputs, first + k), position_in(cells, index));
        }
        for (int k = 0; k < count; k++) {
            if (offsets[k] >= 0) dx[offsets[k]] += alpha * dy[first + k];
        }
    }
}
