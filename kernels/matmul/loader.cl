// How the LOADERS work-items of a group share the loading of a factor's tile.
//
// Neighbouring items take neighbouring vectors in the factor's direction, so that their loads coalesce. Each row
// and each k is decoded once for the group, into local memory: the rows into a table, and k into a ring of two halves,
// so that one barrier serves each. An item's loads form a grid, so it needs only a few places of each kind.

#include "matmul/tiling.cl"

typedef struct {
    global const input_t* data;
    const Factor* factor;
    Form form;
    uint rows;
    local Place* row_places;
    local Place* depth_places;
} Loader;

#define DECLARE_PLACES(name, rows) \
    local Place name##_places[(rows) + 2 * RING_HALF] __attribute__((aligned(16)))
#define OPEN_LOADER(name, form, rows) \
    ((Loader){OPEN(const input_t, name), &name, form, rows, name##_places, name##_places + (rows)})

#define STEPS_PER_HALF (RING_HALF / TILE_K)

// A barrier must fall between a decoding and the loads that use it.
INLINE void decode_rows(Loader loader, Work work, uint first_row, uint item) {
    UNROLL for (uint i = 0; i < DIVIDE_UP(loader.rows, LOADERS); i++) {
        uint row = item + i * LOADERS;
        if (row < loader.rows) loader.row_places[row] = row_place(loader.factor, loader.form, work.batch, first_row + row);
    }
}

// Fills the half of the ring that starts at `step` of the work.
INLINE void decode_depths(Loader loader, Work work, uint step, uint item) {
    if (item < RING_HALF && step < work.steps) {
        Place place = depth_place(loader.factor, loader.form, (work.first_step + step) * TILE_K + item);
        loader.depth_places[step * TILE_K % (2 * RING_HALF) + item] = place;
    }
}

INLINE uint vectors_along(Loader loader) { return (loader.form.along_rows ? loader.rows : TILE_K) / loader.form.vector; }
INLINE uint lines_across(Loader loader) { return loader.form.along_rows ? TILE_K : loader.rows; }

// The items that lie side by side, in a team. More would coalesce little better, and each would need more places.
INLINE uint lanes(Loader loader) {
    return MIN(vectors_along(loader) & -vectors_along(loader), loader.form.along_rows ? 32 : 8);
}

INLINE uint teams(Loader loader) { return LOADERS / lanes(loader); }
INLINE uint loads_per_line(Loader loader) { return vectors_along(loader) / lanes(loader); }
INLINE uint lines_per_item(Loader loader) { return DIVIDE_UP(lines_across(loader), teams(loader)); }
INLINE uint loads_per_item(Loader loader) { return loads_per_line(loader) * lines_per_item(loader); }

// Where in the tile one load starts. It is the sum of the item's first spot and the load's spot for item 0.
typedef struct {
    uint row;
    uint k;
    bool used;  // A small tile leaves some items idle.
} Spot;

INLINE Spot spot_of(Loader loader, uint item, uint load) {
    uint along = (item % lanes(loader) + load % loads_per_line(loader) * lanes(loader)) * loader.form.vector;
    uint line = item / lanes(loader) + load / loads_per_line(loader) * teams(loader);
    bool used = lines_across(loader) % teams(loader) == 0 || line < lines_across(loader);
    return loader.form.along_rows ? (Spot){along, line, used} : (Spot){line, along, used};
}

// No item has more rows than this, or more of one step of k.
#define MOST_PLACES 32

INLINE void read_places(Loader loader, local const Place* table, bool of_rows, uint item, Place* places) {
    const bool along = of_rows == loader.form.along_rows;
    UNROLL for (uint i = 0; i < (along ? loads_per_line(loader) : lines_per_item(loader)); i++) {
        Spot spot = spot_of(loader, item, along ? i : i * loads_per_line(loader));
        places[i] = table[!along && !spot.used ? 0 : of_rows ? spot.row : spot.k];
    }
}

INLINE void read_rows(Loader loader, uint item, Place* rows) { read_places(loader, loader.row_places, true, item, rows); }

INLINE void read_depths(Loader loader, uint step, uint item, Place* depths) {
    read_places(loader, loader.depth_places + step * TILE_K % (2 * RING_HALF), false, item, depths);
}

typedef struct {
    global const input_t* address;
    bool absent;
} Source;

INLINE Source source_of(Loader loader, const Place* rows, const Place* depths, uint load) {
    const uint along = load % loads_per_line(loader), across = load / loads_per_line(loader);
    const Place row = rows[loader.form.along_rows ? along : across];
    const Place depth = depths[loader.form.along_rows ? across : along];
    // Adding the offset that many loads share first leaves one instruction for each.
    global const input_t* line = ADVANCED(const input_t, loader.data, loader.form.along_rows ? row.offset : depth.offset);
    global const input_t* address = ADVANCED(const input_t, line, loader.form.along_rows ? depth.offset : row.offset);
    return (Source){address, is_absent(loader.factor, loader.form, row, depth)};
}
