// What the roles of a group share: see multiply.cl.

#define USES_PTX
#define RING_HALF 128

#include "matmul/nvidia/band.cl"
#include "matmul/nvidia/tensor_map.cl"

#define MULTIPLIERS (TILE_M / BAND / BANDS)
#define HAS_SPLITTER (PIECES == 3 && !B_PACKED)

#define LOADER_BARRIER 1
#define BAND_BARRIER(multiplier) (2 + (multiplier))

#define A_BYTES STAGED_BYTES(TILE_M)
#define B_PIECE_BYTES (PIECES == 3 ? TILE_N * LINE_BYTES : STAGED_BYTES(TILE_N))

typedef struct {
    // Swizzled tiles must start on a multiple of 1024 bytes, so they come first.
    uchar b[STAGES][PIECES * B_PIECE_BYTES];
    uchar a[STAGES][A_BYTES];
    uchar b_staged[STAGES][HAS_SPLITTER ? STAGED_BYTES(TILE_N) : 16];
    TensorMap drafts[2];
    BandStorage bands[MULTIPLIERS];
    ulong loaded[STAGES];
    ulong split[STAGES];
    ulong emptied[STAGES];
} Shared;

#define FOR_EACH_ITEM(item) for (uint item = get_group_id(0); item < tiling.items; item += get_num_groups(0))

INLINE void await_stage(local Shared* shared, Turn turn) {
    await(HAS_SPLITTER ? &shared->split[turn.stage] : &shared->loaded[turn.stage], turn.parity);
}

// A factor is packed, mapped, or loaded a vector at a time.
#define IS_LOADED(name) (!name##_PACKED && !name##_MAPPED)

// Lone 16-bit elements pass through registers, and Hopper has an engine for whole tiles. All else is an asynchronous copy.
#define IS_SYNCHRONOUS(name) (IS_LOADED(name) && is_synchronous(FORM(name)))
#define IS_ASYNCHRONOUS(name) (IS_LOADED(name) ? !is_synchronous(FORM(name)) : !IS_HOPPER)
#define ANY_SYNCHRONOUS (IS_SYNCHRONOUS(A) || IS_SYNCHRONOUS(B))
#define ANY_ASYNCHRONOUS (IS_ASYNCHRONOUS(A) || IS_ASYNCHRONOUS(B))
