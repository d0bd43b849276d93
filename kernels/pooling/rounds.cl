// Takes a tile through its rounds. Exactly one of the included files defines `Partials` and what is done to them.

#include "pooling/offers.cl"
#include "pooling/separable.cl"

INLINE void write_round(Geometry g, Tile tile, const Partials* partials) {
    EACH_TARGET(TARGETS(OUTER)) write_target(g, tile, CELL(o, m, x), result_at(partials, o, m, x));
}

#if SLIDING

// The rounds before the first, which only gather what it keeps.
#define RUN_UP DIVIDE_UP(KEPT_SOURCES, FRESH_SOURCES)

INLINE Tile advanced(Tile tile, int rounds) {
    int sources = rounds * FRESH_SOURCES, targets = rounds * TARGETS(OUTER);
    tile.first_source.OUTER += sources;
    tile.first_target.OUTER += targets;
    tile.sources += sources * (long)tile.source_strides.OUTER;
    tile.targets += targets * (long)tile.target_strides.OUTER;
    tile.indices += (BACKWARD ? sources : targets) * (long)tile.index_strides.OUTER;
    return tile;
}

INLINE void pool_tile(Geometry g, Tile tile) {
    int first_target = tile.first_target.OUTER;
    int end_target = min(first_target + tile.rounds * TARGETS(OUTER), g.TARGET_LENGTHS.OUTER);
    int first_source = max(tile.first_source.OUTER, 0);
    int end_source = min(tile.first_source.OUTER + KEPT_SOURCES + tile.rounds * FRESH_SOURCES, g.SOURCE_LENGTHS.OUTER);
    uint sources = max(end_source - first_source, 0);
#define IS_NEEDED(tile, o) ((uint)(tile.first_source.OUTER + KEPT_SOURCES + o - first_source) < sources)

    Layer layers[FRESH_SOURCES];
    Partials partials;
    clear_partials(&partials);
    tile = advanced(tile, -RUN_UP);
    EACH(o, FRESH_SOURCES) {
        clear_layer(layers + o);
        if (IS_NEEDED(tile, o)) read_layer(g, tile, KEPT_SOURCES + o, layers + o);
    }
    NO_UNROLL while (tile.first_target.OUTER < end_target) {
        Tile next = advanced(tile, 1);
        EACH(o, FRESH_SOURCES) {
            if (IS_NEEDED(tile, o)) pool_layer(g, tile, KEPT_SOURCES + o, layers + o, &partials);
            else skip_layer(KEPT_SOURCES + o, &partials);
            // The next round's loads are in flight while this one finishes.
            if (IS_NEEDED(next, o)) read_layer(g, next, KEPT_SOURCES + o, layers + o);
        }
        if (tile.first_target.OUTER >= first_target) write_round(g, tile, &partials);
        keep_overlap(g, &partials);
        tile = next;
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
