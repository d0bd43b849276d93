// Backward weights. A work-item keeps a block's gradients in registers over many patches, then its group adds them up
// in a fixed order. Each set of patches has a dw of its own.
//
// Blocks are ordered by source channels, target channels, group, rows of the filter and planes of the filter.

#include "conv/direct/patch.cl"

#define SUMS (TARGET_CHANNELS * SOURCE_CHANNELS * TAPS)
#define SUM(target, source, tap) sums[((target) * SOURCE_CHANNELS + (source)) * TAPS + (tap)]

typedef struct {
    long patch_set;
    int lane, filter, channel, plane, row, column;  // Strides.
    int row_dilation;
    Divisor source_blocks, groups, row_blocks;
} Gradient;

typedef struct {
    uint channel, filter, group, row_tap, plane_tap;
} Block;

INLINE Block block_at(const Sweep* sweep, const Gradient* gradient, uint index) {
    const uint channel = take_digit(&index, gradient->source_blocks) * SOURCE_CHANNELS;
    const uint filter = take_digit(&index, sweep->target_blocks) * TARGET_CHANNELS;
    const uint group = take_digit(&index, gradient->groups);
    const uint row_tap = take_digit(&index, gradient->row_blocks) * ROW_TAPS;
    return (Block){channel, group * sweep->target.group_channels + filter, group, row_tap, index};
}

DEFINE_ROW_LOADER(load_target_row, TARGET, 0, COLUMN_PATCH - 1)

INLINE void add_patch(lanes_t* sums, global const input_t* corner, global const input_t* pixels, const Sweep* sweep,
                      Patch patch) {
    source_t window[WINDOW_ROWS][WINDOW_COLUMNS * SOURCE_CHANNELS];
    target_t lines[ROW_PATCH][COLUMN_PATCH * TARGET_CHANNELS];
    EACH(row, ROW_PATCH) {
        EACH(row_tap, ROW_TAPS) {
            if (row < ROW_STEP || row_tap + ROW_UP >= ROW_TAPS)
                load_window_row(window[CELL(ROW, row, row_tap)], corner, sweep, patch, CELL(ROW, row, row_tap));
        }
        const bool has_row = patch.row + row * ROW_GAP < sweep->target.rows;
        load_target_row(lines[row], pixels + row * ROW_GAP * sweep->target.row, has_row, patch.column, &sweep->target);
    }
    EACH(row, ROW_PATCH) EACH(column, COLUMN_PATCH) EACH(target, TARGET_CHANNELS) EACH(source, SOURCE_CHANNELS) {
        EACH(row_tap, ROW_TAPS) EACH(column_tap, COLUMN_TAPS)
            SUM(target, source, row_tap * COLUMN_TAPS + column_tap) +=
                window[CELL(ROW, row, row_tap)][CELL(COLUMN, column, column_tap) * SOURCE_CHANNELS + source] *
                lines[row][column * TARGET_CHANNELS + target];
    }
}

// Adds up and stores `count` of every slot's sums, which the teams have left in `shares` as [sum][team][slot].
INLINE void store_sums(global STORED(OUTPUT)* dw, local const float* shares, uint first, uint count, const Sweep* sweep,
                       const Gradient* gradient, Seat seat, float alpha, float beta) {
    const uint slots = sweep->slots.value;
    NO_UNROLL for (uint i = get_local_id(0); i < count * slots; i += ITEMS) {
        uint which = i;
        const uint slot = take_digit(&which, sweep->slots);
        if (seat.first_block + slot >= sweep->blocks) continue;
        local const float* share = shares + which * (ITEMS + 1) + slot;
        float total = 0;
        _Pragma("unroll 8") for (uint team = 0; team < sweep->teams; team++) total += share[team * slots];

        const Block block = block_at(sweep, gradient, seat.first_block + slot);
        const uint lane = (first + which) % LANES, sum = (first + which) / LANES, tap = sum % TAPS;
        const int offset = lane * gradient->lane + (block.filter + sum / (TAPS * SOURCE_CHANNELS)) * gradient->filter +
                           (block.channel + sum / TAPS % SOURCE_CHANNELS) * gradient->channel + block.plane_tap * gradient->plane +
                           (block.row_tap + tap / COLUMN_TAPS) * gradient->row + tap % COLUMN_TAPS * gradient->column;
        BLEND(OUTPUT, 1, dw + offset, total, alpha, beta);
    }
}

kernel GROUP_SIZE(ITEMS) void correlate(BUFFER(source), BUFFER(target), BUFFER(dw), Sweep sweep, uint is_reversed,
                                        Gradient gradient, float alpha, float beta) {
    local float shares[SHARED_SUMS * (ITEMS + 1)];
    const Seat seat = take_seat(&sweep, is_reversed);
    const Block block = block_at(&sweep, &gradient, seat.first_block + seat.slot);
    const uint channel = block.group * sweep.source.group_channels + block.channel;

    lanes_t sums[SUMS];
    EACH(i, SUMS) sums[i] = 0;
    NO_UNROLL for (uint round = 0; round < sweep.rounds; round++) {
        Patch patch = patch_at(&sweep, seat, round);
        if (!patch.exists) break;
        const uint plane = source_plane(&sweep, patch, block.plane_tap);
        if (VOLUME && plane >= sweep.source.planes) continue;
        patch.window_row += block.row_tap * gradient.row_dilation;
        const long corner = OFFSET(SOURCE, sweep.source, patch.image, channel, plane, patch.window_row, patch.window_column);
        const long pixels = OFFSET(TARGET, sweep.target, patch.image, block.filter, patch.plane, patch.row, patch.column);
        add_patch(sums, OPEN(const input_t, source) + corner, OPEN(const input_t, target) + pixels, &sweep, patch);
    }

    global STORED(OUTPUT)* dw = OPEN(STORED(OUTPUT), dw) + seat.patch_set * gradient.patch_set;
    UNROLL for (int first = 0; first < SUMS * LANES; first += SHARED_SUMS) {
        if (first > 0) SYNCHRONIZE();
        EACH(i, SHARED_SUMS / LANES) {
            if (first / LANES + i >= SUMS || seat.team >= sweep.teams) continue;
            const Lanes sum = {sums[first / LANES + i]};
            EACH(lane, LANES) shares[(i * LANES + lane) * (ITEMS + 1) + seat.team * sweep.slots.value + seat.slot] = sum.each[lane];
        }
        SYNCHRONIZE();
        store_sums(dw, shares, first, MIN(SHARED_SUMS, SUMS * LANES - first), &sweep, &gradient, seat, alpha, beta);
    }
}
