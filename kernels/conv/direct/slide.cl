// Forward and backward data. The host flips the filter for the latter.
//
// A term is one channel of the source with one plane of the filter. A group stages as many terms' weights as fit in
// local memory, as [term][slot][row tap][column tap][target channel][lane].

#include "conv/direct/patch.cl"

#define STAGE_WIDTH TARGET_WIDTH
#include "fusion/epilogue.cl"

// Weights are read four at a time, or a block's lanes at a time.
#if LANES == 1
#define BUNDLE 4
#else
#define BUNDLE LANES
#endif
typedef VECTOR(float, BUNDLE) bundle_t;
#define SLOT_WEIGHTS (TAPS * TARGET_CHANNELS * LANES)

typedef struct {
    int origin, lane, group, target_channel, source_channel, plane, row, column;  // Strides.
    uint terms, staged_terms;
    Divisor source_channels;
} Filter;

// The weight at a position in the staged order.
INLINE float load_weight(global const input_t* weights, const Filter* filter, const Sweep* sweep, Seat seat,
                         uint first_term, uint position) {
    const uint line = position / SLOT_WEIGHTS, within = position % SLOT_WEIGHTS, tap = within / (TARGET_CHANNELS * LANES);
    uint term = line;
    uint group = min(seat.first_block + (ONE_TERM ? line : take_digit(&term, sweep->slots)), sweep->blocks - 1);
    term = ONE_TERM ? 0 : term + first_term;
    const uint target = take_digit(&group, sweep->target_blocks) * TARGET_CHANNELS + within / LANES % TARGET_CHANNELS;
    const uint source = VOLUME ? take_digit(&term, filter->source_channels) : term;
    const int offset = filter->origin + within % LANES * filter->lane + group * filter->group +
                       target * filter->target_channel + source * filter->source_channel +
                       (VOLUME ? term : 0) * filter->plane + tap / COLUMN_TAPS * filter->row +
                       tap % COLUMN_TAPS * filter->column;
    return LOAD(INPUT, 1, weights + offset);
}

// An item has STAGING_LOADS loads in flight at a time.
INLINE void stage_weights(local bundle_t* staged, global const input_t* weights, const Filter* filter,
                          const Sweep* sweep, Seat seat, uint first_term, uint terms) {
    const uint count = terms * sweep->slots.value * SLOT_WEIGHTS;
    NO_UNROLL for (uint first = get_local_id(0); first < count; first += STAGING_LOADS * ITEMS) {
        float loaded[STAGING_LOADS];
        EACH(i, STAGING_LOADS) loaded[i] = load_weight(weights, filter, sweep, seat, first_term, min(first + i * ITEMS, count - 1));
        EACH(i, STAGING_LOADS) {
            const uint position = first + i * ITEMS;
            if (position < count) ((local float*)(staged + position / SLOT_WEIGHTS * SLOT_PITCH))[position % SLOT_WEIGHTS] = loaded[i];
        }
    }
}

INLINE lanes_t weight_at(local const bundle_t* slot, int index) {
#if LANES == 1
    const float4 bundle = slot[index / 4];
    return index % 4 == 0 ? bundle.x : index % 4 == 1 ? bundle.y : index % 4 == 2 ? bundle.z : bundle.w;
#else
    return slot[index];
#endif
}

#define SUMS (ROW_PATCH * COLUMN_PATCH * TARGET_CHANNELS)
#define SUM(row, column, channel) sums[((row) * COLUMN_PATCH + (column)) * TARGET_CHANNELS + (channel)]

// Adds SOURCE_CHANNELS terms. A row of the window is loaded when the first tap meets it.
INLINE void add_terms(lanes_t* sums, global const input_t* corner, local const bundle_t* weights, const Sweep* sweep,
                      Patch patch) {
    source_t window[WINDOW_ROWS][WINDOW_COLUMNS * SOURCE_CHANNELS];
    EACH(row_tap, ROW_TAPS) {
        EACH(row, ROW_PATCH) {
            if (MEETS(ROW, row, row_tap) && (row_tap < ROW_UP || row + ROW_STEP >= ROW_PATCH))
                load_window_row(window[CELL(ROW, row, row_tap)], corner, sweep, patch, CELL(ROW, row, row_tap));
        }
        EACH(source, SOURCE_CHANNELS) EACH(column_tap, COLUMN_TAPS) EACH(target, TARGET_CHANNELS) {
            const lanes_t weight = weight_at(weights + source * sweep->slots.value * SLOT_PITCH,
                                             (row_tap * COLUMN_TAPS + column_tap) * TARGET_CHANNELS + target);
            EACH(row, ROW_PATCH) EACH(column, COLUMN_PATCH) {
                if (MEETS(ROW, row, row_tap) && MEETS(COLUMN, column, column_tap))
                    SUM(row, column, target) +=
                        window[CELL(ROW, row, row_tap)][CELL(COLUMN, column, column_tap) * SOURCE_CHANNELS + source] * weight;
            }
        }
    }
}

INLINE target_t total_of(lanes_t sum) {
#if TARGET_LANES == LANES
    return sum;
#else
    Lanes lanes = {sum};
    UNROLL for (int rest = LANES / 2; rest > 0; rest /= 2) EACH(lane, rest) lanes.each[lane] += lanes.each[rest + lane];
    return lanes.each[0];
#endif
}

INLINE void store_patch(const lanes_t* sums, global input_t* data, uint first_channel, const Image* target, Patch patch,
                        float alpha, float beta, FusedStage stage) {
    global input_t* corner = data + OFFSET(TARGET, *target, patch.image, first_channel, patch.plane, patch.row, patch.column);
    EACH(row, ROW_PATCH) UNROLL for (int column = 0; column < COLUMN_PATCH; column += TARGET_COLUMN_RUN) {
        if (patch.row + row * ROW_GAP >= target->rows | patch.column + column * COLUMN_GAP >= target->columns) continue;
        UNROLL for (int channel = 0; channel < TARGET_CHANNELS; channel += TARGET_CHANNEL_RUN) {
            global input_t* at = corner + row * ROW_GAP * target->row + column * COLUMN_GAP * COLUMN_STRIDE(TARGET, *target) +
                                 channel * (TARGET_CHANNEL_RUN > 1 ? 1 : target->channel);
            RUN(TARGET) run;
            EACH(part, TARGET_WIDTH / TARGET_LANES)
                run.parts[part] = total_of(TARGET_COLUMN_RUN > 1 ? SUM(row, column + part, channel) : SUM(row, column, channel + part));
            const VECTOR(float, TARGET_WIDTH) results = run_stage(stage, at - data, run.whole);
            BLEND(INPUT, TARGET_WIDTH, at, results, alpha, beta);
        }
    }
}

kernel GROUP_SIZE(ITEMS) void slide(BUFFER(source), BUFFER(weights), BUFFER(target), Sweep sweep, uint is_reversed,
                                    Filter filter, local bundle_t* staged, float alpha, float beta STAGE_PARAMETERS) {
    const Seat seat = take_seat(&sweep, is_reversed);
    const uint block = seat.first_block + seat.slot, terms = ONE_TERM ? 1 : filter.terms;
    const uint first_source = quotient(block, sweep.target_blocks) * sweep.source.group_channels;

    NO_UNROLL for (uint round = 0; round < sweep.rounds; round++) {
        const Patch patch = patch_at(&sweep, seat, round);
        // A long sum is added up in runs of RUN_PASSES, which keeps its rounding errors small.
        lanes_t sums[SUMS], totals[SUMS];
        EACH(i, SUMS) sums[i] = totals[i] = 0;
        uint passes = 0;
        NO_UNROLL for (uint first = 0, count; first < terms; first += count) {
            count = ONE_TERM ? 1 : min(filter.staged_terms, terms - first);
            if (round == 0 || count < terms) {
                if (!ONE_TERM) SYNCHRONIZE();
                stage_weights(staged, OPEN(const input_t, weights), &filter, &sweep, seat, first, count);
                SYNCHRONIZE();
            }
            NO_UNROLL for (uint term = 0; patch.exists && term < count; term += SOURCE_CHANNELS) {
                uint plane_tap = first + term;
                const uint channel = first_source + (VOLUME ? take_digit(&plane_tap, filter.source_channels) : plane_tap);
                const uint plane = source_plane(&sweep, patch, plane_tap);
                if (VOLUME && plane >= sweep.source.planes) continue;
                const long corner = OFFSET(SOURCE, sweep.source, patch.image, channel, plane, patch.window_row, patch.window_column);
                add_terms(sums, OPEN(const input_t, source) + corner, staged + (term * sweep.slots.value + seat.slot) * SLOT_PITCH, &sweep, patch);
                if (RUN_PASSES == 0 || ++passes < RUN_PASSES) continue;
                EACH(i, SUMS) totals[i] += sums[i], sums[i] = 0;
                passes = 0;
            }
        }
        if (!patch.exists) continue;
        if (RUN_PASSES > 0) EACH(i, SUMS) sums[i] += totals[i];
        global input_t* data = OPEN(input_t, target);
        const uint first_target = block * TARGET_CHANNELS;
        // A GPU would otherwise issue the blend's instructions for every store, only to skip them.
        if (!DEVICE_IS_CPU && beta == 0) store_patch(sums, data, first_target, &sweep.target, patch, alpha, 0, (FusedStage)OPEN_STAGE);
        else store_patch(sums, data, first_target, &sweep.target, patch, alpha, beta, (FusedStage)OPEN_STAGE);
    }
}
