// The main loop for any GPU.
//
// Local memory holds two steps of each factor as [k][row]; the next step waits in registers while this one is
// multiplied. An item keeps a PATCH_M x PATCH_N patch of C, made of 4 x 4 blocks spread evenly over the tile, so that
// neighbouring items read neighbouring 16 bytes. SHARERS items may share a patch, each taking a part of every step.

#define ITEMS_M (TILE_M / PATCH_M)
#define ITEMS_N (TILE_N / PATCH_N)
#define PATCHES (ITEMS_M * ITEMS_N)
#define LOADERS (PATCHES * SHARERS)
#define RING_HALF 64

#include "matmul/loader.cl"

typedef VECTOR(COMPUTED(INPUT), 4) quad_t;

// In quads. The spare one keeps transposing writes off each other's banks.
#define PITCH(rows) ((rows) / 4 + 1)

// A CPU gains nothing from the longer code, and takes many seconds to compile it.
#if DEVICE_IS_CPU
#define UNROLL_ON_GPU NO_UNROLL
#else
#define UNROLL_ON_GPU UNROLL
#endif

#define EACH_RESULT(j, i) UNROLL for (uint j = 0; j < PATCH_N; j++) UNROLL for (uint i = 0; i < PATCH_M; i++)

// Adding a long sum up in runs keeps its rounding errors small, but takes twice the registers.
#define SUMS_IN_RUNS (PATCH_M * PATCH_N <= 16 && sizeof(input_t) == 4)

// No item fetches more of a tile than this.
#define SHARE(rows) MAX(DIVIDE_UP((rows) * TILE_K, LOADERS), 4)

INLINE void fetch(Loader loader, Work work, uint step, uint item, sum_t* values) {
    Place rows[MOST_PLACES], depths[MOST_PLACES];
    read_rows(loader, item, rows);
    read_depths(loader, step, item, depths);
    UNROLL for (uint load = 0; load < loads_per_item(loader); load++) {
        Source source = source_of(loader, rows, depths, load);
        quad_t quad = 0;
        if (!source.absent) {
            if (loader.form.vector == 4) quad = LOAD(INPUT, 4, source.address);
            if (loader.form.vector == 2) quad.lo = LOAD(INPUT, 2, source.address);
            if (loader.form.vector == 1) quad.x = LOAD(INPUT, 1, source.address);
        }
        sum_t parts[4] = {quad.x, quad.y, quad.z, quad.w};
        UNROLL for (uint i = 0; i < loader.form.vector; i++) values[load * loader.form.vector + i] = parts[i];
    }
    if (step % STEPS_PER_HALF == 0) decode_depths(loader, work, step + STEPS_PER_HALF, item);
}

INLINE void deposit(Loader loader, uint item, const sum_t* values, local quad_t* tile) {
    uint pitch = 4 * PITCH(loader.rows);
    UNROLL for (uint load = 0; load < loads_per_item(loader); load++, values += loader.form.vector) {
        Spot spot = spot_of(loader, item, load);
        local sum_t* first = (local sum_t*)tile + spot.k * pitch + spot.row;
        if (!spot.used) continue;
        if (loader.form.along_rows && loader.form.vector == 4) {
            *(local quad_t*)first = (quad_t)(FIRST(4, values));
        } else {
            UNROLL for (uint i = 0; i < loader.form.vector; i++) first[loader.form.along_rows ? i : i * pitch] = values[i];
        }
    }
}

INLINE void read_patch(local const quad_t* first, uint stride, uint count, sum_t* values) {
    UNROLL for (uint i = 0; i < count; i += 4) {
        quad_t quad = first[i / 4 * stride];
        values[i] = quad.x, values[i + 1] = quad.y, values[i + 2] = quad.z, values[i + 3] = quad.w;
    }
}

// Leaves each patch's total with its first sharer.
INLINE void add_shares(local sum_t* shares, uint item, sum_t* sums) {
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint i = 0; i < PATCH_M * PATCH_N; i++) shares[i * LOADERS + item] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= PATCHES) return;
    UNROLL for (uint i = 0; i < PATCH_M * PATCH_N; i++)
        UNROLL for (uint other = PATCHES; other < LOADERS; other += PATCHES) sums[i] += shares[i * LOADERS + other + item];
}

INLINE void store_patch(Output output, Work work, uint item_m, uint item_n, sum_t sums[PATCH_N][PATCH_M]) {
    const uint step_m = C_ALONG_ROWS ? C_VECTOR : 1, step_n = C_ALONG_ROWS ? 1 : C_VECTOR;
    Line rows[PATCH_M];
    UNROLL for (uint i = 0; i < PATCH_M; i += step_m)
        rows[i] = output_row(output, work.batch, work.row + (item_m + i / 4 * ITEMS_M) * 4 + i % 4);
    UNROLL for (uint j = 0; j < PATCH_N; j += step_n) {
        Line column = output_column(output, work.column + (item_n + j / 4 * ITEMS_N) * 4 + j % 4);
        UNROLL for (uint i = 0; i < PATCH_M; i += step_m) {
            sum_t run[C_VECTOR];
            UNROLL for (uint v = 0; v < C_VECTOR; v++) run[v] = C_ALONG_ROWS ? sums[j][i + v] : sums[j + v][i];
            store_results(output, rows[i], column, (results_t)(FIRST(C_VECTOR, run)));
        }
    }
}

kernel GROUP_SIZE(LOADERS) void multiply(PRODUCT_PARAMETERS) {
    local quad_t a_tiles[2][TILE_K * PITCH(TILE_M)], b_tiles[2][TILE_K * PITCH(TILE_N)];
    DECLARE_PLACES(a, TILE_M);
    DECLARE_PLACES(b, TILE_N);
    const Loader a_loader = OPEN_LOADER(a, FORM(A), TILE_M), b_loader = OPEN_LOADER(b, FORM(B), TILE_N);
    const uint item = get_local_id(0) % LOADERS;
    const Work work = work_item(tiling, get_group_id(0));
    const uint patch = item % PATCHES, sharer = item / PATCHES, first_k = sharer * (TILE_K / SHARERS);
    // Runs of 8 x 4 items read the fewest distinct values.
    const uint item_m = patch % 8 + patch / 32 % (ITEMS_M / 8) * 8, item_n = patch / 8 % 4 + patch / (4 * ITEMS_M) * 4;

    decode_rows(a_loader, work, work.row, item);
    decode_depths(a_loader, work, 0, item);
    decode_rows(b_loader, work, work.column, item);
    decode_depths(b_loader, work, 0, item);
    barrier(CLK_LOCAL_MEM_FENCE);
    sum_t a_next[SHARE(TILE_M)], b_next[SHARE(TILE_N)], sums[PATCH_N][PATCH_M] = {{0}}, totals[PATCH_N][PATCH_M] = {{0}};
    fetch(a_loader, work, 0, item, a_next);
    fetch(b_loader, work, 0, item, b_next);

    for (uint step = 0; step < work.steps; step++) {
        local quad_t *a_tile = a_tiles[step % 2], *b_tile = b_tiles[step % 2];
        deposit(a_loader, item, a_next, a_tile);
        deposit(b_loader, item, b_next, b_tile);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + 1 < work.steps) {
            fetch(a_loader, work, step + 1, item, a_next);
            fetch(b_loader, work, step + 1, item, b_next);
        }
        UNROLL_ON_GPU for (uint k = 0; k < TILE_K / SHARERS; k++) {
            sum_t a_values[PATCH_M], b_values[PATCH_N];
            read_patch(a_tile + (first_k + k) * PITCH(TILE_M) + item_m, ITEMS_M, PATCH_M, a_values);
            read_patch(b_tile + (first_k + k) * PITCH(TILE_N) + item_n, ITEMS_N, PATCH_N, b_values);
            EACH_RESULT(j, i) sums[j][i] = fma(a_values[i], b_values[j], sums[j][i]);
        }
        if (SUMS_IN_RUNS && (step + 1) % STEPS_PER_HALF == 0) EACH_RESULT(j, i) totals[j][i] += sums[j][i], sums[j][i] = 0;
    }
    if (SUMS_IN_RUNS) EACH_RESULT(j, i) sums[j][i] += totals[j][i];
    if (SHARERS > 1) add_shares((local sum_t*)a_tiles, item, &sums[0][0]);
    if (sharer == 0) store_patch(output_for(OPEN_OUTPUT, tiling, work), work, item_m, item_n, sums);
}
