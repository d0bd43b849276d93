// Hopper's copy engine can bring in a 16-bit tile by itself, swizzled and with zeros past the edges, if the factor has
// no windows. It is told where the factor lies by a tensor map. OpenCL keeps addresses from the host, so each group
// makes its own maps.

#include "matmul/nvidia/barriers.cl"

typedef struct __attribute__((aligned(128))) {
    uint words[32];
} TensorMap;

#define REPLACE(field, size, operands) SM_90A "tensormap.replace.tile." field ".shared::cta.b1024." size " [%0], " operands ";"
#define SET_FIELD(field, operands) __asm__ volatile(REPLACE(field, "b32", operands) ::"r"(local_address(draft)) : "memory")
#define SET_32(field, operands, value) __asm__ volatile(REPLACE(field, "b32", operands) ::"r"(local_address(draft)), "r"(value) : "memory")
#define SET_64(field, operands, value) __asm__ volatile(REPLACE(field, "b64", operands) ::"r"(local_address(draft)), "l"(value) : "memory")

#define SET_DIMENSION(number, length, box)        \
    SET_32("global_dim", #number ", %1", length); \
    SET_32("box_dim", #number ", %1", box);       \
    SET_FIELD("element_stride", #number ", 1")

// The first dimension has no stride.
#define SET_STRIDE(number, length, elements) SET_64("global_stride", #number ", %1", (length) > 1 ? 2 * (elements) : 16)

// One copy takes a slab of the tile.
INLINE uint slab_rows(Loader loader) { return loader.form.along_rows ? slab_bytes(true, loader.rows) / 2 : loader.rows; }

INLINE const Axis* leading_axis(Loader loader) { return &loader.factor->layout.axes[loader.form.along_rows ? ROWS : COLUMNS]; }

// The dimensions are the first digit in the factor's direction, the other index, the second digit, and the batch.
INLINE void draft_map(local TensorMap* draft, Loader loader, uint batches) {
    const Layout* layout = &loader.factor->layout;
    const bool along_rows = loader.form.along_rows;
    const Axis *along = leading_axis(loader), *across = &layout->axes[along_rows ? COLUMNS : ROWS];
    SET_64("global_address", "%1", loader.data + layout->origin);
    SET_FIELD("rank", "3");
    SET_FIELD("elemtype", "1");  // Any 16 bits.
    SET_DIMENSION(0, along->radices[0].value, along_rows ? slab_rows(loader) : TILE_K);
    SET_DIMENSION(1, across->length, along_rows ? TILE_K : loader.rows);
    SET_DIMENSION(2, along->radices[1].value, 1);
    SET_DIMENSION(3, batches, 1);
    SET_STRIDE(0, across->length, across->strides[0]);
    SET_STRIDE(1, along->radices[1].value, along->strides[1]);
    SET_STRIDE(2, batches, layout->batch_stride);
    const uint width = slab_bytes(along_rows, loader.rows);
    if (width == 32) SET_FIELD("swizzle_mode", "1");
    if (width == 64) SET_FIELD("swizzle_mode", "2");
    if (width == 128) SET_FIELD("swizzle_mode", "3");
}

// A whole warp calls it. The engine reads maps only from global memory.
INLINE void make_map(global TensorMap* map, local TensorMap* draft, Loader loader, uint batches, uint lane) {
    draft->words[lane] = 0;
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
    if (lane == 0) draft_map(draft, loader, batches);
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
    __asm__ volatile(SM_90A "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128; "
                            "fence.proxy.tensormap::generic.acquire.gpu [%0], 128; bar.warp.sync -1;"
                     ::"l"(map), "r"(local_address(draft)) : "memory");
}

// One lane of the calling warp starts the copies and arrives. The barrier also waits for the bytes.
INLINE void copy_mapped(local uchar* to, global const TensorMap* map, Loader loader, uint first_row, uint k, uint batch,
                        local ulong* barrier) {
    __asm__ volatile(SM_90A "{ .reg .pred p; elect.sync _|p, -1; @p mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1; }"
                     ::"r"(local_address(barrier)), "r"(STAGED_BYTES(loader.rows)) : "memory");
    UNROLL for (uint row = 0; row < loader.rows; row += slab_rows(loader)) {
        uint outer = loader.form.along_rows ? first_row + row : k;
        // A slab past the end is all zeros wherever it starts, but the engine faults unless it starts on 16 bytes.
        const uint inner = take_digit(&outer, leading_axis(loader)->radices[0]) & ~7u;
        const uint across = loader.form.along_rows ? k : first_row;
        __asm__ volatile(SM_90A "{ .reg .pred p; elect.sync _|p, -1; @p cp.async.bulk.tensor.4d.shared::cluster.global."
                                "mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6]; }"
                         ::"r"(local_address(to + STAGED_BYTES(row))), "l"(map), "r"(inner), "r"(across), "r"(outer), "r"(batch),
                           "r"(local_address(barrier)) : "memory");
    }
}
