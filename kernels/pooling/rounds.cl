// Takes a tile through its rounds. Exactly one of the included files defines `Partials` and what is done to them.

#include "pooling/offers.cl"
#include "pooling/separable.cl"

INLINE void write_round(Geometry g, Tile tile, const Partials* partials) {
    EACH_TARGET(TARGETS(OUTER)) write_target(g, tile, CELL(o, m, x), result_at(partials, o, m, x));
}

#if SLIDING

// The rounds before the first, which only gather what it keeps.
#define RUN_UP DIVIDE_UP(KEPT, STEPS(OUTER))

INLINE Tile advanced(Tile tile, int rounds) {
    int layers = rounds * STEPS(OUTER);
    tile.first_source.OUTER += layers;
    tile.first_target.OUTER += layers;
    tile.sources += layers * (long)tile.source_strides.OUTER;
    tile.targets += layers * (long)tile.target_strides.OUTER;
    tile.indices += layers * (long)tile.index_strides.OUTER;
    return tile;
}

// The layers from `first` up to `end`.
typedef struct {
    int first, end;
} Span;

// Whether the `o`th layer that a round does not keep from the last is among `sources`.
INLINE bool is_needed(Span sources, Tile tile, int o) {
    return (uint)(tile.first_source.OUTER + KEPT + o - sources.first) < (uint)max(sources.end - sources.first, 0);
}

INLINE void read_round(Geometry g, Tile tile, Span sources, Layer* layers) {
    EACH(o, STEPS(OUTER)) if (is_needed(sources, tile, o)) read_layer(g, tile, KEPT + o, layers + o);
}

INLINE void pool_tile(Geometry g, Tile tile) {
    int length = tile.rounds * STEPS(OUTER);
    Span sources = {max(tile.first_source.OUTER, 0), min(tile.first_source.OUTER + KEPT + length, g.SOURCE_LENGTHS.OUTER)};
    Span targets = {tile.first_target.OUTER, min(tile.first_target.OUTER + length, g.TARGET_LENGTHS.OUTER)};
    Layer layers[STEPS(OUTER)];
    Partials partials;
    clear_partials(&partials);
    EACH(o, STEPS(OUTER)) clear_layer(layers + o);
    tile = advanced(tile, -RUN_UP);
    read_round(g, tile, sources, layers);
    NO_UNROLL for (; tile.first_target.OUTER < targets.end; tile = advanced(tile, 1)) {
        EACH(o, STEPS(OUTER)) {
            if (is_needed(sources, tile, o)) pool_layer(g, tile, KEPT + o, layers + o, &partials);
            else skip_layer(KEPT + o, &partials);
        }
        // The next round's loads are in flight while this one finishes.
        read_round(g, advanced(tile, 1), sources, layers);
        if (tile.first_target.OUTER >= targets.first) write_round(g, tile, &partials);
        keep_overlap(g, &partials);
    }
}

#else

INLINE void pool_tile(Geometry g, Tile tile) {
    Partials partials;
    clear_partials(&partials);
    EACH(o, SOURCES(OUTER)) {
        Layer layer;
        clear_layer(&layer);
        read_layer(g, tile, o, &layer);
        pool_layer(g, tile, o, &layer, &partials);
    }
    write_round(g, tile, &partials);
}

#endif
