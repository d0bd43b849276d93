// What a work-item of a reduction keeps its state in.
//
// Down columns, each lane of a vector is a set of its own, so a Tally is a vector. So it is on a CPU, where work across
// lanes is slow, unless some are MASKED. Otherwise the lanes belong to one set, and a Tally is a float that pools them
// (POOLS_LANES).

#include "elementwise/operands.cl"

// Where this holds, no test stands between a work-item's loads. Its `fetch` may then compute, and not hold the others up.
#define FETCHES_FREELY (IN_ONE_BATCH && IN_COLUMNS && WIDTH == 1)

#if POOLS_LANES

typedef float Tally;

// The elements of a vector that go into each lane of a tally.
INLINE float pooled_count(Place at) { return at.lanes - at.skipped; }

#if DEVICE_IS_CPU && WIDTH == 16

// There, lanes that are reached by number go through memory.
#define DEFINE_POOLING(name, join, neutral)                                                  \
    INLINE Tally name(Place at, Values values) {                                             \
        const uint16 lanes = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); \
        values = lanes - at.skipped < at.lanes - at.skipped ? values : neutral;              \
        const float8 eight = join(values.lo, values.hi);                                     \
        const float4 four = join(eight.lo, eight.hi);                                        \
        const float2 two = join(four.lo, four.hi);                                           \
        return join(two.x, two.y);                                                           \
    }

#else

#define DEFINE_POOLING(name, join, neutral)                                                                 \
    INLINE Tally name(Place at, Values values) {                                                            \
        Lanes all = {values};                                                                               \
        EACH_LANE(lane) if (lane < at.skipped || lane >= at.lanes) all.lane[lane] = neutral;                \
        UNROLL for (int left = WIDTH / 2; left > 0; left /= 2)                                              \
            UNROLL for (int i = 0; i < left; i++) all.lane[i] = join(all.lane[i], all.lane[i + left]);      \
        return all.lane[0];                                                                                 \
    }

#endif

#define PLUS(a, b) ((a) + (b))
DEFINE_POOLING(pooled_sum, PLUS, 0)
DEFINE_POOLING(pooled_max, fmax, -INFINITY)

#else

typedef Values Tally;

INLINE float pooled_count(Place at) { return 1; }
INLINE Tally pooled_sum(Place at, Values values) { return values; }
INLINE Tally pooled_max(Place at, Values values) { return values; }

#endif
