// A work-item's two passes over its share.

#include "elementwise/reduce/team.cl"

#define EACH_CONSTANT(i) UNROLL for (int i = 0; i < CONSTANTS; i++)
#define EACH_TURN(turn) UNROLL for (int turn = 0; turn < DEPTH; turn++)

#ifndef SEEKS_PEAK
INLINE Tally peak_of(Place at, Inputs inputs) { return 0; }
INLINE void expect_peak(Tally peak, Tally* state) {}
#endif

typedef struct {
    float constants[SETS_PER_ITEM][CONSTANTS];
    Summary own;
    // Those of the last batch, and the first visit after it.
    Inputs inputs[DEPTH];
    Index after_batch;
} Progress;

// DEPTH visits, of which the first few are known to exist.
typedef struct {
    Index first;
    int certain;
} Batch;

// Testing each visit costs much where it is a single element, so full batches then have code of their own.
#define HAS_LONE_VISITS (WIDTH == 1 && DEPTH > 1)
#define WITH_BATCH(visit, statement)                                         \
    if (HAS_LONE_VISITS && (visit) + (DEPTH - 1) * share.team < share.end) { \
        const Batch batch = {visit, DEPTH};                                  \
        statement;                                                           \
    } else {                                                                 \
        const Batch batch = {visit, 1};                                      \
        statement;                                                           \
    }

// With IN_ONE_BATCH, the longest run in a team is from LEAST_RUN to DEPTH, and no other is shorter by more than one.
INLINE Batch only_batch(Share share) { return (Batch){share.first, MAX(LEAST_RUN - (FIXED_TEAM_BITS > 0), 1)}; }

#define IS_VISIT(turn) (turn < batch.certain || batch.first + turn * share.team < share.end)
#define EACH_VISIT(turn) EACH_TURN(turn) if (IS_VISIT(turn))

INLINE Place visited(const Call* call, Share share, Batch batch, int turn) {
    return place_of(call, share, batch.first + turn * share.team);
}

// All loads are in flight before the first is used.
INLINE void fetch_batch(const Call* call, Share share, Batch batch, Inputs* inputs) {
#if FETCHES_FREELY
    EACH_TURN(turn) inputs[turn] = fetch(call, visited(call, share, batch, IS_VISIT(turn) ? turn : 0));
#else
    EACH_VISIT(turn) {
        Place at = visited(call, share, batch, turn);
        if (MASKED) at = whole(at);
        if (ENDS_IN_VECTOR) at.lanes = min(share.span - at.first.offset[0], (Index)WIDTH);
        inputs[turn] = fetch(call, at);
    }
#endif
}

#define SHELF_SIZE MAX(SHELVES * DEPTH * GROUP, 1)

// Where a visit of one of the first SHELVES batches waits.
INLINE uint shelf_index(Share share, Index visit, int turn) {
    uint shelf = 0;
    UNROLL for (uint batch = 1; batch < SHELVES; batch++) shelf += visit - share.first >= batch * share.batch_step;
    return (shelf * DEPTH + turn) * GROUP + (uint)get_local_id(0);
}

INLINE bool is_shelved(Share share, Index visit) {
    return SHELVES > 0 && visit - share.first < SHELVES * share.batch_step;
}

INLINE void spread(const Progress* progress, Values* vectors) {
    EACH_CONSTANT(i) {
        Lanes lanes;
        UNROLL for (int lane = 0; lane < WIDTH; lane++) lanes.lane[lane] = progress->constants[lane % SETS_PER_ITEM][i];
        vectors[i] = lanes.vector;
    }
}

// Turns tallies into one state for each set.
INLINE void summarise(const Tally* state, float count, Summary* summary) {
    float lanes[WIDTH][STATE];
    EACH_STATE(i) {
        Lanes vector = {(Values)state[i]};
        UNROLL for (int lane = 0; lane < WIDTH; lane++) lanes[lane][i] = vector.lane[lane];
    }
    UNROLL for (int left = POOLS_LANES ? 0 : WIDTH / 2; left >= SETS_PER_ITEM; left /= 2, count *= 2) {
        UNROLL for (int lane = 0; lane < left; lane++) merge(lanes[lane], count, lanes[lane + left], count);
    }
    EACH_SET(set) EACH_STATE(i) summary->states[set][i] = lanes[set][i];
    summary->count = count;
}

typedef struct {
    Tally state[STATE];
    float count;
} Tallies;

INLINE Tallies no_tallies(void) {
    const float start[STATE] = START;
    Tallies tallies = {.count = 0};
    EACH_STATE(i) tallies.state[i] = start[i];
    return tallies;
}

// The spare lanes of a RAGGED vector are tallied like sets, and dropped at the end.
INLINE bool is_unmasked(Place at) { return !MASKED || is_whole(at); }

INLINE void tally_batch(const Call* call, Share share, Batch batch, const Values* constants, Inputs* inputs, Tallies* tallies,
                        local Inputs* shelves) {
    fetch_batch(call, share, batch, inputs);
    Tally peak = -INFINITY;
    EACH_VISIT(turn) {
        const Place at = visited(call, share, batch, turn);
        peak = fmax(peak, is_unmasked(at) ? peak_of(whole(at), inputs[turn]) : peak_of(at, inputs[turn]));
    }
    expect_peak(peak, tallies->state);
    EACH_VISIT(turn) {
        const Place at = visited(call, share, batch, turn);
        if (is_unmasked(at)) accumulate(call, whole(at), inputs[turn], constants, tallies->state, tallies->count);
        else if (at.lanes > 0) accumulate(call, at, inputs[turn], constants, tallies->state, tallies->count);
        tallies->count += pooled_count(at);
        if (is_shelved(share, batch.first)) shelves[shelf_index(share, batch.first, turn)] = inputs[turn];
    }
}

INLINE void condense(const Call* call, Share share, Progress* progress, local Inputs* shelves) {
    Values constants[CONSTANTS];
    EACH_SET(set) prepare(call, set_origin(call, share, set), progress->constants[set]);
    spread(progress, constants);
    Tallies tallies = no_tallies();
#if IN_ONE_BATCH
    if (share.first < share.end) tally_batch(call, share, only_batch(share), constants, progress->inputs, &tallies, shelves);
#else
    Index visit = share.first;
    NO_UNROLL for (; visit < share.end; visit += share.batch_step) {
        WITH_BATCH(visit, tally_batch(call, share, batch, constants, progress->inputs, &tallies, shelves))
    }
    progress->after_batch = visit;
#endif
    summarise(tallies.state, tallies.count, &progress->own);
}

#if APPLIES
INLINE void apply_batch(const Call* call, Share share, Batch batch, const Values* constants, const Inputs* inputs) {
    EACH_VISIT(turn) {
        const Place at = visited(call, share, batch, turn);
        if (at.lanes > 0 && owns(call, share, at)) apply(call, at, inputs[turn], constants);
    }
}

INLINE void recall_batch(const Call* call, Share share, Batch batch, Inputs* inputs, local Inputs* shelves) {
    if (is_shelved(share, batch.first)) EACH_TURN(turn) inputs[turn] = shelves[shelf_index(share, batch.first, turn)];
    else fetch_batch(call, share, batch, inputs);
}

// It walks backwards, because what was read last is the likeliest to be at hand.
INLINE void walk_back(const Call* call, Share share, Progress* progress, local Inputs* shelves) {
    Values constants[CONSTANTS];
    spread(progress, constants);
#if IN_ONE_BATCH
    if (share.first < share.end) apply_batch(call, share, only_batch(share), constants, progress->inputs);
#else
    NO_UNROLL for (Index visit = progress->after_batch; visit > share.first;) {
        const bool is_held = visit == progress->after_batch;
        visit -= share.batch_step;
        WITH_BATCH(visit, if (!is_held) recall_batch(call, share, batch, progress->inputs, shelves);
                   apply_batch(call, share, batch, constants, progress->inputs))
    }
#endif
}

// Follows `condense`. With SKIPS_BLENDING, the usual scalars have code of their own.
INLINE void apply_all(const Call* call, Share share, Progress* progress, local Inputs* shelves) {
    Call usual = *call;
    usual.alpha = 1, usual.beta = 0;
    if (SKIPS_BLENDING && call->alpha == 1 && call->beta == 0) walk_back(&usual, share, progress, shelves);
    else walk_back(call, share, progress, shelves);
}

// For a share of which nothing is at hand.
INLINE void apply_afresh(const Call* call, Share share, Progress* progress) {
    Values constants[CONSTANTS];
    spread(progress, constants);
    NO_UNROLL for (Index visit = share.first; visit < share.end; visit += share.batch_step) {
        WITH_BATCH(visit, fetch_batch(call, share, batch, progress->inputs);
                   apply_batch(call, share, batch, constants, progress->inputs))
    }
}
#endif
