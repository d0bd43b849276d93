// Small windows, straight from global memory: one tile to an item. The caches serve the overlap between tiles.

#include "pooling/grid.cl"
#include "pooling/rounds.cl"

kernel GROUP_SIZE(ITEMS) void pool_direct(Geometry given, Grid tiles, int rounds, uint is_reversed, OPERANDS) {
    const uint number = group_number(is_reversed) * ITEMS + get_local_id(0);
    if (number >= tiles.count) return;
    Geometry g = specialised(given);
    Place source = place_in(tiles, number), target = source;
    int3 step = source.at * BY_AXIS(STEPS) * CELL(SLIDING ? rounds : 1, 1, 1);
    source.at = first_source(g, step);
    target.at = first_target(g, step);
    global stored_t *x = OPEN(stored_t, x), *y = OPEN(stored_t, y);
    Tile tile = {
        .first_source = source.at,
        .first_target = target.at,
        .sources = SOURCE_SIDE + offset_of(source, g.SOURCE_SIDE),
        .targets = TARGET_SIDE + offset_of(target, g.TARGET_SIDE),
        .indices = OPEN(index_t, indices) + (BACKWARD ? offset_of(source, g.indices) : offset_of(target, g.indices)),
        .source_strides = spatial(g.SOURCE_SIDE),
        .target_strides = spatial(g.TARGET_SIDE),
        .index_strides = spatial(g.indices),
        .rounds = rounds,
        .repeated = target.repeated,
        .alpha = alpha,
        .beta = beta,
    };
    pool_tile(g, tile);
}
