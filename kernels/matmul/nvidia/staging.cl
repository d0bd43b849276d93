// Copies a factor's tile from global into local memory, asynchronously wherever the hardware can.
//
// A tile keeps the direction that it has in global memory, so it is a stack of lines, and a step of k is always 128
// bytes. Chunks of each line are permuted by the line's number, so that reads across lines fall on different banks.
// 16-bit tiles are permuted as tensor cores expect; wider ones to suit the loads that fill their registers.

#include "matmul/loader.cl"
#include "matmul/nvidia/swizzle.cl"
#include "matmul/nvidia/warp.cl"

#define STAGED_BYTES(rows) ((rows) * 128)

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

// The staged offset of a sum of two spots that share no bits. With the second known at compile time, this leaves few
// distinct registers, and the rest goes into the instructions' own offsets.
INLINE uint staged_beyond(uint first, bool along_rows, uint rows, uint row, uint k) {
    const uint second = staged_offset(along_rows, rows, row, k);
    const bool is_permuted = sizeof(input_t) == 2 || !along_rows || rows * sizeof(input_t) % 128 == 0;
    return is_permuted ? (first ^ second % 128) + second / 128 * 128 : first + second;
}

#define COPY_ASYNC(level, bytes)                                                                             \
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; cp.async." level ".shared.global.L2::128B [%0], [%1], " \
                     #bytes ", p; }" ::"r"(to), "l"(from), "r"((uint)absent))

// Writes zeros, and reads nothing, if the source is absent.
INLINE void copy_async(uint to, global const void* from, uint bytes, bool absent) {
    if (bytes == 16) COPY_ASYNC("cg", 16);
    if (bytes == 8) COPY_ASYNC("ca", 8);
    if (bytes == 4) COPY_ASYNC("ca", 4);
}

// Lone 16-bit elements are too small for an asynchronous copy.
INLINE bool is_synchronous(Form form) { return form.vector * sizeof(input_t) < 4; }

// Where an item's first load lands in a tile.
INLINE uint landing_offset(Loader loader, uint item) {
    const Spot first = spot_of(loader, item, 0);
    return pinned(staged_offset(loader.form.along_rows, loader.rows, first.row, first.k));
}

// Synchronous loads overlap in batches of as many as registers allow.
#define BATCH 32

// `landing` is the tile's start plus the item's landing offset. The tile's alignment carries it through the permutation.
INLINE void stage_tile(Loader loader, const Place* rows, const Place* depths, uint item, local uchar* landing) {
    const uint loads = loads_per_item(loader), start = local_address(landing);
    UNROLL for (uint first = 0; first < loads; first += BATCH) {
        ushort values[BATCH];
        UNROLL for (uint i = 0; i < MIN(BATCH, loads - first) * is_synchronous(loader.form); i++) {
            Source source = source_of(loader, rows, depths, first + i);
            values[i] = source.absent ? 0 : *(global const ushort*)source.address;
        }
        UNROLL for (uint i = 0; i < MIN(BATCH, loads - first); i++) {
            const Source source = source_of(loader, rows, depths, first + i);
            const Spot spot = spot_of(loader, 0, first + i);
            const uint to = staged_beyond(start, loader.form.along_rows, loader.rows, spot.row, spot.k);
            if (!spot_of(loader, item, first + i).used) continue;
            if (is_synchronous(loader.form)) __asm__ volatile("st.shared.b16 [%0], %1;" ::"r"(to), "h"(values[i]));
            else copy_async(to, source.address, loader.form.vector * sizeof(input_t), source.absent);
        }
    }
}
