// How the LOADERS work-items of a group share the loading of a factor's tile.
//
// Neighbouring items take neighbouring vectors in the factor's direction, so that their loads coalesce. Places come
// from two tables in local memory: one for the tile's rows, and a ring of two halves that runs ahead along k.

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

// Fills the half of the ring that starts at `step` of the work.
INLINE void decode_depths(Loader loader, Work work, uint step, uint item) {
    if (item < RING_HALF && step < work.steps) {
        Place place = depth_place(loader.factor, loader.form, (work.first_step + step) * TILE_K + item);
        loader.depth_places[step * TILE_K % (2 * RING_HALF) + item] = place;
    }
}

// A barrier must follow before the first load.
INLINE void begin_loading(Loader loader, Work work, uint first_row, uint item) {
    UNROLL for (uint i = 0; i < DIVIDE_UP(loader.rows, LOADERS); i++) {
        uint row = item + i * LOADERS;
        if (row < loader.rows) loader.row_places[row] = row_place(loader.factor, loader.form, work.batch, first_row + row);
    }
    decode_depths(loader, work, 0, item);
}

// Call it with every step's loads. A barrier must fall between one half's loads and the next's.
INLINE void decode_ahead(Loader loader, Work work, uint step, uint item) {
    if (step % STEPS_PER_HALF == 0) decode_depths(loader, work, step + STEPS_PER_HALF, item);
}

INLINE uint vectors_along(Loader loader) { return (loader.form.along_rows ? loader.rows : TILE_K) / loader.form.vector; }
INLINE uint lines_across(Loader loader) { return loader.form.along_rows ? TILE_K : loader.rows; }

// The items that lie side by side. More than 32 would not coalesce better, and each would need more places.
INLINE uint lanes(Loader loader) { return MIN(vectors_along(loader) & -vectors_along(loader), 32); }

INLINE uint lines_per_item(Loader loader) { return DIVIDE_UP(lines_across(loader), LOADERS / lanes(loader)); }
INLINE uint loads_per_item(Loader loader) { return vectors_along(loader) / lanes(loader) * lines_per_item(loader); }

// Where in the tile one load starts.
typedef struct {
    uint row;
    uint k;
    bool used;  // A small tile leaves some items idle.
} Spot;

INLINE Spot spot_of(Loader loader, uint item, uint load) {
    uint per_line = vectors_along(loader) / lanes(loader), teams = LOADERS / lanes(loader), team = item / lanes(loader);
    uint along = (item % lanes(loader) + load % per_line * lanes(loader)) * loader.form.vector;
    // Scalar loads are many, and adjacent lines let one wide read fetch several places.
    uint line = loader.form.vector == 1 ? team * lines_per_item(loader) + load / per_line : team + load / per_line * teams;
    bool used = lines_across(loader) % teams == 0 || line < lines_across(loader);
    line = used ? line : 0;
    return loader.form.along_rows ? (Spot){along, line, used} : (Spot){line, along, used};
}

typedef struct {
    global const input_t* address;
    bool absent;
} Source;

INLINE Source source_of(Loader loader, uint step, Spot spot) {
    Place row = loader.row_places[spot.row], depth = (loader.depth_places + step * TILE_K % (2 * RING_HALF))[spot.k];
    return (Source){loader.data + (row.offset + depth.offset), is_absent(loader.factor, loader.form, row, depth)};
}
