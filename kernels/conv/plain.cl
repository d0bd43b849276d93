// One work-item for each element of the output, at any strides. A grid of fixed size strides over them.

#include "common/types.cl"

#define FORWARD 0
#define BACKWARD_DATA 1
#define BACKWARD_WEIGHTS 2

// Output o and tap t meet input o * stride + t * dilation - pad.
typedef struct {
    long input, taps, output, pad, stride, dilation;
} SpatialAxis;

// The factors are the two tensors that are read, in the order x, w, y.
typedef struct {
    long strides[3][5];  // Of x, w and y.
    long result_lengths[5];
    SpatialAxis axes[3];
    long batch, group_channels, group_filters;
} Shape;

#define RESULT (DIRECTION == FORWARD ? 2 : DIRECTION == BACKWARD_DATA ? 0 : 1)
#define LEFT (RESULT == 0 ? 1 : 0)
#define RIGHT (RESULT == 2 ? 1 : 2)

#if INTEGERS
typedef long Sum;
INLINE void add_product(Sum* sum, int a, int b) { *sum += a * b; }
INLINE long total(Sum sum) { return sum; }
#else
// The second half hands what one term lost to rounding on to the next, so the error does not grow with the length.
typedef float2 Sum;
INLINE void add_product(Sum* sum, float a, float b) {
    const float term = fma(a, b, sum->y), rounded = sum->x + term, lost = (sum->x - rounded) + term;
    *sum = (Sum)(rounded, isfinite(lost) ? lost : 0);
}
INLINE float total(Sum sum) { return sum.x; }
#endif

// Element offsets in the two factors.
INLINE long2 offsets(const Shape* shape, int axis, long in_x, long in_w, long in_y) {
    const long at[3] = {in_x, in_w, in_y};
    return (long2)(at[LEFT] * shape->strides[LEFT][axis], at[RIGHT] * shape->strides[RIGHT][axis]);
}

INLINE long terms_along(const Shape* shape, int axis) {
    return DIRECTION == BACKWARD_WEIGHTS ? shape->axes[axis].output : shape->axes[axis].taps;
}

// Moves `at` to one of the terms along a spatial axis, and says whether that term exists.
INLINE bool meet(const Shape* shape, int axis, const long* result, long term, long2* at) {
    const SpatialAxis along = shape->axes[axis];
    const long position = result[2 + axis], tap = DIRECTION == BACKWARD_WEIGHTS ? position : term;
    const long shift = tap * along.dilation - along.pad;
    // Positions are below 2^31, and the narrow division is far cheaper.
    const long output = DIRECTION == FORWARD         ? position
                        : DIRECTION == BACKWARD_DATA ? (uint)max(position - shift, 0L) / (uint)along.stride
                                                     : term;
    const long input = output * along.stride + shift;
    *at += offsets(shape, 2 + axis, input, tap, output);
    return DIRECTION == BACKWARD_DATA ? input == position && output < along.output : input >= 0 && input < along.input;
}

// The offsets of a result's first term on the two leading axes, and the step to its next.
INLINE long2 first_term(const Shape* shape, const long* result, long2* step) {
    const long channels = shape->group_channels, filters = shape->group_filters;
    if (DIRECTION == FORWARD) {
        *step = offsets(shape, 1, 1, 1, 0);
        return offsets(shape, 0, result[0], result[1], 0) + offsets(shape, 1, result[1] / filters * channels, 0, 0);
    }
    if (DIRECTION == BACKWARD_DATA) {
        const long filter = result[1] / channels * filters;
        *step = offsets(shape, 0, 0, 1, 0) + offsets(shape, 1, 0, 0, 1);
        return offsets(shape, 0, 0, filter, result[0]) + offsets(shape, 1, 0, result[1] % channels, filter);
    }
    *step = offsets(shape, 0, 1, 0, 1);
    return offsets(shape, 1, result[0] / filters * channels + result[1], 0, result[0]);
}

INLINE Sum sum_for(const Shape* shape, const long* result, global const STORED(INPUT)* left,
                   global const STORED(INPUT)* right) {
    const long count = DIRECTION == FORWARD         ? shape->group_channels
                       : DIRECTION == BACKWARD_DATA ? shape->group_filters
                                                    : shape->batch;
    long2 step, first = first_term(shape, result, &step);
    Sum sum = 0;
    NO_UNROLL for (long d = 0; d < terms_along(shape, 0); d++) {
        long2 plane = first;
        if (!meet(shape, 0, result, d, &plane)) continue;
        NO_UNROLL for (long h = 0; h < terms_along(shape, 1); h++) {
            long2 row = plane;
            if (!meet(shape, 1, result, h, &row)) continue;
            NO_UNROLL for (long w = 0; w < terms_along(shape, 2); w++) {
                long2 at = row;
                if (!meet(shape, 2, result, w, &at)) continue;
                NO_UNROLL for (long i = 0; i < count; i++, at += step)
                    add_product(&sum, LOAD(INPUT, 1, left + at.x), LOAD(INPUT, 1, right + at.y));
            }
        }
    }
    return sum;
}

kernel void convolve(BUFFER(left), BUFFER(right), BUFFER(results), Shape shape, long count, float alpha, float beta) {
    for (long i = get_global_id(0); i < count; i += get_global_size(0)) {
        long result[5], rest = i;
        global STORED(OUTPUT)* target = OPEN(STORED(OUTPUT), results);
        UNROLL for (int axis = 4; axis >= 0; axis--) {
            result[axis] = rest % shape.result_lengths[axis];
            rest /= shape.result_lengths[axis];
            target += result[axis] * shape.strides[RESULT][axis];
        }
        const Sum sum = sum_for(&shape, result, OPEN(const STORED(INPUT), left), OPEN(const STORED(INPUT), right));
        // A float cannot hold every integer sum.
        if (INTEGERS && alpha == 1 && beta == 0)
            STORE(OUTPUT, 1, target, total(sum));
        else
            BLEND(OUTPUT, 1, target, (float)total(sum), alpha, beta);
    }
}
