// Copies a factor's tile from global into local memory, asynchronously wherever the hardware can.
//
// A tile keeps the direction that it has in global memory, so it is a stack of lines, and a step of k is always 128
// bytes. Chunks of each line are permuted by the line's number, so that reads across lines fall on different banks.
// 16-bit tiles are permuted as tensor cores expect; wider ones to suit the loads that fill their registers.

#include "matmul/loader.cl"
#include "matmul/nvidia/swizzle.cl"

#define STAGED_BYTES(rows) ((rows) * 128)

// Small enough that addresses stay in registers, large enough that loads overlap.
#ifndef BATCH
#define BATCH 8
#endif
#define SYNCHRONOUS_BATCH 32

INLINE uint local_address(local const void* pointer) { return (uint)(ulong)pointer; }

// 16-bit lines are cut into slabs of at most 128 bytes.
INLINE uint slab_bytes(bool along_rows, uint rows) { return along_rows ? MIN(2 * (rows & -rows), 128) : 128; }

// In bytes.
INLINE uint staged_offset(bool along_rows, uint rows, uint row, uint k) {
    const uint size = sizeof(input_t), width = slab_bytes(along_rows, rows);
    if (size == 2 && along_rows) return 2 * row / width * (TILE_K * width) + in_slab(width, k, 2 * row % width);
    if (size == 2) return in_slab(width, row, 2 * k);
    if (along_rows) return k * rows * size + (row * size ^ (rows * size % 128 == 0 ? k * size / 8 % 4 * 32 : 0));
    return row * 128 + (k * size ^ (row % 4 * 32 + row / 4 % 2 * 16));
}

#define READ_STAGED(type, tile, along_rows, rows, row, k) (*(local const type*)((tile) + staged_offset(along_rows, rows, row, k)))

#ifndef HINT
#define HINT ".L2::128B"
#endif
#ifndef LEVEL
#define LEVEL "cg"
#endif
#ifndef SYNC_BELOW
#define SYNC_BELOW 4
#endif
#define COPY_ASYNC(level, bytes)                                                                             \
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; cp.async." level ".shared.global" HINT " [%0], [%1], " \
                     #bytes ", p; }" ::"r"(to), "l"(from), "r"((uint)absent))

// Writes zeros, and reads nothing, if the source is absent.
INLINE void copy_async(uint to, global const void* from, uint bytes, bool absent) {
    if (bytes == 16) COPY_ASYNC(LEVEL, 16);
    if (bytes == 8) COPY_ASYNC("ca", 8);
    if (bytes == 4) COPY_ASYNC("ca", 4);
}

// Lone 16-bit elements are too small for an asynchronous copy.
INLINE bool is_synchronous(Form form) { return form.vector * sizeof(input_t) < SYNC_BELOW; }

INLINE void stage_tile(Loader loader, Work work, uint step, uint item, local uchar* tile) {
    const uint loads = loads_per_item(loader), batch = is_synchronous(loader.form) ? SYNCHRONOUS_BATCH : BATCH;
    UNROLL for (uint first = 0; first < loads; first += batch) {
        Source sources[SYNCHRONOUS_BATCH];
        input_t values[SYNCHRONOUS_BATCH];
        UNROLL for (uint i = 0; i < MIN(batch, loads - first); i++) {
            sources[i] = source_of(loader, step, spot_of(loader, item, first + i));
            if (is_synchronous(loader.form)) values[i] = sources[i].absent ? 0 : *sources[i].address;
        }
        UNROLL for (uint i = 0; i < MIN(batch, loads - first); i++) {
            Spot spot = spot_of(loader, item, first + i);
            local uchar* to = tile + staged_offset(loader.form.along_rows, loader.rows, spot.row, spot.k);
            if (!spot.used) continue;
            if (is_synchronous(loader.form)) *(local input_t*)to = values[i];
            else copy_async(local_address(to), sources[i].address, loader.form.vector * sizeof(input_t), sources[i].absent);
        }
    }
    decode_ahead(loader, work, step, item);
}
