// Takes a tile through its rounds. Exactly one of the included files defines `Partials` and what is done to them.

#include "pooling/offers.cl"
#include "pooling/separable.cl"

INLINE void write_round(Geometry g, Tile tile, const Partials* partials) {
    EACH_TARGET(TARGETS(OUTER)) {
        if (x % RUN > 0) continue;
        Cell cells[RUN];
        EACH(i, RUN) cells[i] = result_at(partials, o, m, x + i);
        write_targets(g, tile, CELL(o, m, x), cells);
    }
}

#if SLIDING

INLINE Tile advanced(Tile tile, int layers) {
    tile.first_source.OUTER += layers;
    tile.first_target.OUTER += layers;
    tile.sources += layers * (long)tile.source_strides.OUTER;
    tile.targets += layers * (long)tile.target_strides.OUTER;
    tile.indices += layers * (long)tile.index_strides.OUTER;
    return tile;
}

// Whether the last layer of a round's sources, which is the one that it reads, lies between 0 and `end`.
INLINE bool has_layer(Tile tile, int end) { return (uint)(tile.first_source.OUTER + KEPT) < (uint)max(end, 0); }

INLINE void read_round(Geometry g, Tile tile, int end, Layer* layer) {
    if (has_layer(tile, end)) read_layer(g, tile, KEPT, has_layer(tile, end - 1), layer);
}

INLINE void pool_tile(Geometry g, Tile tile) {
    int first_target = tile.first_target.OUTER, end_target = min(first_target + tile.rounds, g.TARGET_LENGTHS.OUTER);
    int end_source = min(tile.first_source.OUTER + KEPT + tile.rounds, g.SOURCE_LENGTHS.OUTER);
    Layer layer;
    Partials partials;
    clear_layer(&layer);
    clear_partials(&partials);
    // The rounds before the first only gather what it keeps.
    tile = advanced(tile, -KEPT);
    read_round(g, tile, end_source, &layer);
    NO_UNROLL while (tile.first_target.OUTER < end_target) {
        if (has_layer(tile, end_source)) pool_layer(g, tile, KEPT, &layer, &partials);
        else skip_layer(KEPT, &partials);
        // The next round's loads are in flight while this one finishes.
        Tile next = advanced(tile, 1);
        read_round(g, next, end_source, &layer);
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
        read_layer(g, tile, o, false, &layer);
        pool_layer(g, tile, o, &layer, &partials);
    }
    write_round(g, tile, &partials);
}

#endif
