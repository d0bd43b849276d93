// Pools a tile of sums or maxima one axis at a time: along x, the middle axis and then the outer one.

#include "pooling/tile.cl"

#if !(IS_MAX && BACKWARD)

// Pools the cells from `first` up to `end`, at most `reach`, in pairs that start at odd places. Overlapping windows
// then repeat each other's partial results, which the compiler computes once.
INLINE Cell pool_line(const Cell* line, int first, int end, int reach) {
    int odd = first | 1, pairs = (end - odd) / 2;
    if (end - first < 3) return end == first ? NO_CELL : end - first == 1 ? line[first] : combine(line[first], line[first + 1]);
    Cell cell;
    EACH(k, reach / 2) {
        if (k >= pairs) continue;
        Cell pair = combine(line[odd + 2 * k], line[odd + 2 * k + 1]);
        cell = k == 0 ? pair : combine(cell, pair);
    }
    if (first < odd) cell = combine(line[first], cell);
    return odd + 2 * pairs < end ? combine(cell, line[end - 1]) : cell;
}

#define POOL_LINE(axis, target, line) pool_line(line, FIRST_SOURCE(axis, target), END_SOURCE(axis, target), REACH(axis))

// For each target of a layer, what every layer of sources gives it.
typedef struct {
    Cell at[TARGETS(MIDDLE)][TARGETS(x)][SOURCES(OUTER)];
} Partials;

INLINE void skip_layer(int layer, Partials* partials) { EACH_TARGET(1) partials->at[m][x][layer] = NO_CELL; }

INLINE void clear_partials(Partials* partials) { EACH(layer, KEPT) skip_layer(layer, partials); }

INLINE void pool_layer(Geometry g, Tile tile, int layer, const Layer* sources, Partials* partials) {
    Cell columns[TARGETS(x)][SOURCES(MIDDLE)];
    EACH(m, SOURCES(MIDDLE)) {
        Cell row[SOURCES(x)];
        EACH(x, SOURCES(x)) {
            row[x] = cell_of(sources->at[m][x].values, code_of(g, CELL(layer, m, x)));
#if BACKWARD
            row[x].value *= 1.0f / window_weight(g, tile.first_source + CELL(layer, m, x));
#endif
        }
        EACH(x, TARGETS(x)) columns[x][m] = POOL_LINE(x, x, row);
    }
    EACH_TARGET(1) partials->at[m][x][layer] = POOL_LINE(MIDDLE, m, columns[x]);
}

INLINE Cell result_at(const Partials* partials, int o, int m, int x) { return POOL_LINE(OUTER, o, partials->at[m][x]); }

INLINE void keep_overlap(Geometry g, Partials* partials) {
    EACH_TARGET(KEPT) partials->at[m][x][o] = recoded(partials->at[m][x][o + 1], code_of(g, CELL(1, 0, 0)));
}

#endif
