// What the direct kernels share. The filter slides over the source, and each position belongs to a pixel of the target:
// x and y, or for backward data dy and dx. A work-item takes a patch of the target for a block of channels, and holds
// the window of the source under it in registers, so that one load serves every tap that meets it.
//
// Along an axis, pixel p of a patch and tap t meet cell (p * UP + t * STEP + LEAD) / DOWN of the window, if that is
// whole. UP is the stride of a forward sweep and DOWN that of a backward one. LEAD aligns the window to vectors and to
// DOWN. Pixels and cells both lie GAP apart, which turns a dilated filter into a dense one.
//
// A block has SOURCE_CHANNELS and TARGET_CHANNELS of one group. Where a side's _LANES is over 1, what counts as one of
// its channels here is a vector of that many adjacent ones. With lanes on both sides, each lane is a group of its own.
// An access takes _COLUMN_RUN adjacent columns or _CHANNEL_RUN adjacent channels, _WIDTH elements in all.

#include "common/divisor.cl"
#include "common/order.cl"
#include "conv/direct/load.cl"

typedef STORED(INPUT) input_t;
typedef VECTOR(float, SOURCE_LANES) source_t;
typedef VECTOR(float, TARGET_LANES) target_t;
typedef VECTOR(float, LANES) lanes_t;

typedef union {
    lanes_t whole;
    float each[LANES];
} Lanes;

#define REACH(axis, pixel, tap) ((pixel) * axis##_UP + (tap) * axis##_STEP + axis##_LEAD)
#define MEETS(axis, pixel, tap) (REACH(axis, pixel, tap) % axis##_DOWN == 0)
#define CELL(axis, pixel, tap) (REACH(axis, pixel, tap) / axis##_DOWN)
#define FIRST_CELL(axis) DIVIDE_UP(axis##_LEAD, axis##_DOWN)
#define LAST_CELL(axis) CELL(axis, axis##_PATCH - 1, axis##_TAPS - 1)

#define WINDOW_ROWS (LAST_CELL(ROW) + 1)
#define WINDOW_COLUMNS ((LAST_CELL(COLUMN) / SOURCE_COLUMN_RUN + 1) * SOURCE_COLUMN_RUN)
#define TAPS (ROW_TAPS * COLUMN_TAPS)

#define EACH(index, count) UNROLL for (int index = 0; index < (count); index++)

#if ITEMS == 1
#define SYNCHRONIZE()
#else
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// Strides, then lengths.
typedef struct {
    long image;
    int channel, plane, row, column;
    uint planes, rows, columns, group_channels;
} Image;

// A group has `slots` blocks and `teams` patches at a time, and takes `rounds` such sets of patches. Its items are
// ordered by `adjacent` patches, then by slot, then by the other patches.
typedef struct {
    Image source, target;
    Divisor column_patches, row_patches, planes;
    Divisor adjacent, slots, block_sets, target_blocks;
    uint teams, rounds, patches, blocks;
    // Of the window for the first patch.
    int first_column, first_row;
    // Depth is not unrolled, so its terms are arguments.
    int plane_up, plane_step, plane_lead;
    Divisor plane_down;
} Sweep;

typedef struct {
    uint first_block, slot, team, patch_set;
} Seat;

INLINE Seat take_seat(const Sweep* sweep, uint is_reversed) {
    uint item = get_local_id(0), group = group_number(is_reversed);
    const uint adjacent = take_digit(&item, sweep->adjacent), slot = take_digit(&item, sweep->slots);
    const uint block_set = take_digit(&group, sweep->block_sets);
    return (Seat){block_set * sweep->slots.value, slot, item * sweep->adjacent.value + adjacent, group};
}

// The first pixel of a patch, and the first cell of its window.
typedef struct {
    bool exists;
    uint image, plane, row, column;
    int window_row, window_column;
} Patch;

#define PATCH_START(axis, index) ((index) / axis##_GAP * (axis##_PATCH * axis##_GAP) + (index) % axis##_GAP)

INLINE Patch patch_at(const Sweep* sweep, Seat seat, uint round) {
    uint index = (seat.patch_set * sweep->rounds + round) * sweep->teams + seat.team;
    const bool exists = index < sweep->patches && seat.team < sweep->teams && seat.first_block + seat.slot < sweep->blocks;
    const uint across = take_digit(&index, sweep->column_patches), down = take_digit(&index, sweep->row_patches);
    const uint plane = VOLUME ? take_digit(&index, sweep->planes) : 0;
    const uint row = PATCH_START(ROW, down), column = PATCH_START(COLUMN, across);
    return (Patch){exists, index, plane, row, column, row / ROW_DOWN * ROW_UP + sweep->first_row,
                   column / COLUMN_DOWN * COLUMN_UP + sweep->first_column};
}

// The plane of the source that a tap meets, or one past the end.
INLINE uint source_plane(const Sweep* sweep, Patch patch, uint tap) {
    if (!VOLUME) return 0;
    const int reach = patch.plane * sweep->plane_up + tap * sweep->plane_step + sweep->plane_lead;
    uint plane = max(reach, 0);
    return take_digit(&plane, sweep->plane_down) == 0 && reach >= 0 ? plane : sweep->source.planes;
}

// Offsets may lie outside the image, where they are never used.
#define COLUMN_STRIDE(NAME, image) (NAME##_COLUMNS_ADJACENT ? 1 : (image).column)
#define OFFSET(NAME, of, image_index, channel_index, plane_index, row_index, column_index)                      \
    ((image_index) * (of).image + ((int)(channel_index) * (of).channel + (int)(plane_index) * (of).plane +      \
                                   (int)(row_index) * (of).row + (int)(column_index) * COLUMN_STRIDE(NAME, of)))

// One access, seen as the values that it holds.
#define RUN(NAME)                                                       \
    union {                                                             \
        VECTOR(float, NAME##_WIDTH) whole;                              \
        VECTOR(float, NAME##_LANES) parts[NAME##_WIDTH / NAME##_LANES]; \
    }

// Defines a function that loads cells `first` to `last` of a row into values[cell * channels + channel].
#define DEFINE_ROW_LOADER(name, NAME, first, last)                                                                    \
    INLINE void name(VECTOR(float, NAME##_LANES)* values, global const input_t* row, bool has_row, int column,        \
                     const Image* image) {                                                                            \
        UNROLL for (int cell = (first) - (first) % NAME##_COLUMN_RUN; cell <= (last); cell += NAME##_COLUMN_RUN) {    \
            const bool present = has_row & (uint)(column + cell * COLUMN_GAP) < image->columns;                       \
            const int from = MAX(cell, first), to = MIN(cell + NAME##_COLUMN_RUN - 1, last);                          \
            UNROLL for (int channel = 0; channel < NAME##_CHANNELS; channel += NAME##_CHANNEL_RUN) {                  \
                global const input_t* at = row + cell * COLUMN_GAP * COLUMN_STRIDE(NAME, *image) +                    \
                                           channel * (NAME##_CHANNEL_RUN > 1 ? 1 : image->channel);                   \
                if (NAME##_COLUMN_RUN > 1 && from == to) {                                                            \
                    values[from * NAME##_CHANNELS + channel] = LOAD_IF(present, 1, at + (from - cell));               \
                    continue;                                                                                         \
                }                                                                                                     \
                const RUN(NAME) run = {LOAD_IF(present, NAME##_WIDTH, at)};                                           \
                EACH(part, NAME##_WIDTH / NAME##_LANES)                                                               \
                    values[cell * NAME##_CHANNELS + channel + part * (NAME##_COLUMN_RUN > 1 ? NAME##_CHANNELS : 1)] = \
                        run.parts[part];                                                                              \
            }                                                                                                         \
        }                                                                                                             \
    }

DEFINE_ROW_LOADER(load_source_row, SOURCE, FIRST_CELL(COLUMN), LAST_CELL(COLUMN))

// `corner` is the window's first cell.
INLINE void load_window_row(source_t* values, global const input_t* corner, const Sweep* sweep, Patch patch, int cell) {
    const bool has_row = (uint)(patch.window_row + cell * ROW_GAP) < sweep->source.rows;
    load_source_row(values, corner + cell * ROW_GAP * sweep->source.row, has_row, patch.window_column, &sweep->source);
}
