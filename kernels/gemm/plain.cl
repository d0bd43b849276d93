// One work-item for each element of C, at any strides. A grid of fixed size strides over them.

#include "common/types.cl"

typedef COMPUTED(TYPE) sum_t;

typedef struct {
    ulong batch;
    ulong row;
    ulong column;
} Triple;

INLINE ulong offset_of(Triple strides, ulong batch, ulong row, ulong column) {
    return batch * strides.batch + row * strides.row + column * strides.column;
}

kernel void multiply(BUFFER(a), Triple a_strides, BUFFER(b), Triple b_strides, BUFFER(c), Triple c_strides,
                     Triple lengths, ulong depth, sum_t alpha, sum_t beta) {
    for (ulong i = get_global_id(0); i < lengths.batch * lengths.row * lengths.column; i += get_global_size(0)) {
        ulong row = i % lengths.row, column = i / lengths.row % lengths.column, batch = i / lengths.row / lengths.column;
        sum_t sum = 0;
        for (ulong k = 0; k < depth; k++) {
            sum_t left = LOAD(TYPE, 1, OPEN(STORED(TYPE), a) + offset_of(a_strides, batch, row, k));
            sum = fma(left, LOAD(TYPE, 1, OPEN(STORED(TYPE), b) + offset_of(b_strides, batch, k, column)), sum);
        }
        // An empty sum stays out of the result even when alpha is not finite.
        sum_t scale = depth == 0 ? 0 : alpha;
        BLEND(TYPE, 1, OPEN(STORED(TYPE), c) + offset_of(c_strides, batch, row, column), sum, scale, beta);
    }
}
