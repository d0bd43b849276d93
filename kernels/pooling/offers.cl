// Pools a tile of the gradient of a maximum. Each gradient is offered to every target in its window, and taken by the
// one that its index names.

#include "pooling/tile.cl"

#if IS_MAX && BACKWARD

// A round's windows also reach the first targets of later rounds.
#define LAYERS (TARGETS(OUTER) + KEPT)

typedef struct {
    Values at[LAYERS][TARGETS(MIDDLE)][TARGETS(x)];
} Partials;

// Paired codes fill half of the lanes, two to each.
INLINE Codes codes_of(LoadedIndices indices) {
#if LANES == 1
    return indices;
#elif PAIRED_CODES
    Codes codes = 0;
    EACH(pair, LANES / 2) {
        uint word = LANE(uint, indices, pair / 2), bytes = pair % 2 ? 0x4342 : 0x4140;
        __asm__("prmt.b32 %0, %1, 0, %2;" : "=r"(LANE(uint, codes, pair)) : "r"(word), "r"(bytes));
    }
    return codes;
#else
    return CONVERT(uint, LANES, UNPACK(INDEX_TYPE, LANES, indices));
#endif
}

// Adds the gradient in the lanes that have the wanted code. Left to itself, NVIDIA's compiler adds and then selects.
INLINE Values taken(Values sum, Values gradient, Codes code, uint wanted) {
#if PAIRED_CODES
    EACH(pair, LANES / 2) {
        __asm__("{ .reg .pred a, b; setp.eq.f16x2 a|b, %4, %5; @a add.f32 %0, %0, %2; @b add.f32 %1, %1, %3; }"
                : "+f"(LANE(float, sum, 2 * pair)), "+f"(LANE(float, sum, 2 * pair + 1))
                : "f"(LANE(float, gradient, 2 * pair)), "f"(LANE(float, gradient, 2 * pair + 1)),
                  "r"(LANE(uint, code, pair)), "r"(wanted * 0x10001));
    }
#elif NVIDIA_ARCH
    EACH(lane, LANES) {
        __asm__("{ .reg .pred named; setp.eq.u32 named, %2, %3; @named add.f32 %0, %0, %1; }"
                : "+f"(LANE(float, sum, lane))
                : "f"(LANE(float, gradient, lane)), "r"(LANE(uint, code, lane)), "r"(wanted));
    }
#else
    sum = code == wanted ? sum + gradient : sum;
#endif
    return sum;
}

#define IS_IN_WINDOW(axis, target) ((uint)((target) - start.axis) < SIZE(axis))

INLINE void offer(Geometry g, Tile tile, int3 at, Source source, Partials* partials) {
    int3 start = (at - (BY_AXIS(REACH) - 1)) * g.stride;
    Values gradient = unpacked(source.values);
    Codes code = codes_of(source.indices);
    if (IMAGE_INDICES) code -= code_of(g, tile.first_target);
    EACH_TARGET(LAYERS) {
        if (!IS_IN_WINDOW(OUTER, o) || !IS_IN_WINDOW(MIDDLE, m) || !IS_IN_WINDOW(x, x)) continue;
        uint wanted = code_of(g, CELL(o, m, x)) - index_origin(g, start);
        partials->at[o][m][x] = taken(partials->at[o][m][x], gradient, code, wanted);
    }
}

INLINE void skip_layer(int layer, Partials* partials) {}

INLINE void clear_partials(Partials* partials) { EACH_TARGET(LAYERS) partials->at[o][m][x] = 0; }

INLINE void pool_layer(Geometry g, Tile tile, int layer, const Layer* sources, Partials* partials) {
    EACH_SOURCE offer(g, tile, CELL(layer, m, x), sources->at[m][x], partials);
}

INLINE Cell result_at(const Partials* partials, int o, int m, int x) { return (Cell){partials->at[o][m][x], (Codes)(0)}; }

INLINE void keep_overlap(Geometry g, Partials* partials) {
    EACH_TARGET(KEPT) partials->at[o][m][x] = partials->at[o + 1][m][x];
    EACH_TARGET(1) partials->at[KEPT][m][x] = 0;
}

#endif
