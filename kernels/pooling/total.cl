// Pooling of windows that are too large to unroll.

#include "pooling/cells.cl"

// Pools any number of cells in order. A sum keeps what rounding took from it, so that its error does not grow.
typedef struct {
    Cell cell;
    Values lost;
} Total;

#define NO_TOTAL ((Total){NO_CELL, (Values)(0)})

INLINE Total accumulate(Total total, Cell next) {
    if (!FINDS_MAX) next.value += total.lost;
    Cell cell = combine(total.cell, next);
    Values lost = (total.cell.value - cell.value) + next.value;
    return (Total){cell, fabs(lost) < INFINITY ? lost : (Values)(0)};
}

// OpenCL's division may be off by 2.5 ulp. One Newton step makes the mean of equal values equal to them.
INLINE float mean(float sum, float count) {
    float rough = sum / count, excess = fma(rough, count, -sum);
    return fabs(excess) < INFINITY ? rough - excess / count : rough;
}
