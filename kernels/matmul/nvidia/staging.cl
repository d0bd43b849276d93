// Copies a factor's tile from global into local memory, asynchronously wherever the hardware can.
//
// A tile keeps the direction that it has in global memory, so it is a stack of lines. There are two arrangements:
//
//   padded     for tiles read into registers: each line is followed by `pad` spare elements
//   swizzled   for 16-bit tiles read by tensor cores: lines are cut into slabs of at most 128 bytes, and within a
//              slab each line's 16-byte chunks are permuted by the line's number

#include "matmul/loader.cl"
#include "matmul/nvidia/swizzle.cl"

#define SWIZZLED 0

// Small enough that addresses stay in registers, large enough that loads overlap.
#define BATCH 8
#define SYNCHRONOUS_BATCH 32

INLINE uint local_address(local const void* pointer) { return (uint)(ulong)pointer; }

#define PADDED_BYTES(along_rows, rows, pad) \
    (((along_rows) ? TILE_K * ((rows) + (pad)) : (rows) * (TILE_K + (pad))) * sizeof(input_t))

// In elements.
INLINE uint padded_offset(bool along_rows, uint rows, uint pad, uint row, uint k) {
    return along_rows ? k * (rows + pad) + row : row * (TILE_K + pad) + k;
}

INLINE uint slab_bytes(bool along_rows, uint rows) { return along_rows ? MIN(2 * (rows & -rows), 128) : 2 * TILE_K; }

// In bytes.
INLINE uint swizzled_offset(bool along_rows, uint rows, uint row, uint k) {
    uint width = slab_bytes(along_rows, rows);
    return along_rows ? 2 * row / width * (TILE_K * width) + in_slab(width, k, 2 * row % width) : in_slab(width, row, 2 * k);
}

INLINE uint staged_offset(Loader loader, uint pad, Spot spot) {
    return pad == SWIZZLED ? swizzled_offset(loader.form.along_rows, loader.rows, spot.row, spot.k)
                           : padded_offset(loader.form.along_rows, loader.rows, pad, spot.row, spot.k) * sizeof(input_t);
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

INLINE void stage_tile(Loader loader, uint pad, Work work, uint step, uint item, local uchar* tile) {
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
            local uchar* to = tile + staged_offset(loader, pad, spot);
            if (!spot.used) continue;
            if (is_synchronous(loader.form)) *(local input_t*)to = values[i];
            else copy_async(local_address(to), sources[i].address, loader.form.vector * sizeof(input_t), sources[i].absent);
        }
    }
    decode_ahead(loader, work, step, item);
}
