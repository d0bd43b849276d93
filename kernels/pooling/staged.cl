// Small windows over packed tensors whose rows allow no wide accesses, such as NCHW of any width.
//
// A group takes a block of tiles: some whole images, or some whole slices of one, or some whole rows of some slices.
// Its sources are therefore one run of memory, or one run in each slice. It copies them into local memory in aligned
// chunks, pools its tiles there, and copies the targets out in the same way.
//
//   global   |..##|####|####|#...|        a run keeps its place within its first chunk
//
//   CHUNK   the elements in one wide access

#include "common/async_copy.cl"
#include "pooling/grid.cl"
#include "pooling/rounds.cl"

// Not a constant, so that groups of all sizes share a program.
#define ITEMS ((int)get_local_size(0))

typedef VECTOR(float, CHUNK) ChunkValues;
typedef PACKED(TYPE, CHUNK) StoredChunk;
typedef PACKED(INDEX_TYPE, CHUNK) IndexChunk;

// How the sources, or the targets, of every block lie in local memory. Indices lie as y does.
typedef struct {
    // Equals the global stride if a block is one run. Otherwise they differ by a multiple of CHUNK.
    int slice_stride;
    // The chunks that a run may touch, if there are several runs.
    Divisor run_chunks;
} Staging;

// The sources or the targets of one block.
typedef struct {
    int3 first, strides;
    // The chunk that holds the first element, that element's place in it, and the tensor's elements from there on.
    long base;
    int lead, room;
    int runs, run_length, chunks, global_slice_stride;
    Divisor run_chunks;
} Region;

INLINE Region region_of(int image, int images, int3 first, int3 end, int3 lengths, Strides strides, long span, Staging staging) {
    first = max(first, 0);
    int3 extent = max(min(end, lengths) - first, 0);
    long start = offset_of((Place){image, 0, (int3)(0, first.y, first.z)}, strides);
    Region region = {(int3)(0, first.y, first.z), spatial(strides), start & -CHUNK, start & (CHUNK - 1)};
    region.room = min(span - region.base, (long)INT_MAX);
    region.global_slice_stride = region.strides.z;
    region.strides.z = staging.slice_stride;
    region.run_chunks = staging.run_chunks;
    region.run_length = extent.y * region.strides.y;
    if (DEEP && region.strides.z != region.global_slice_stride) {
        region.runs = extent.z;
        region.chunks = extent.z * staging.run_chunks.value;
    } else {
        region.run_length += (images - 1) * (int)strides.image + (extent.z - 1) * region.strides.z;
        region.runs = extent.y > 0 && extent.z > 0;
        region.chunks = region.runs * DIVIDE_UP((uint)(region.lead + region.run_length), CHUNK);
    }
    return region;
}

// The elements from `first` up to `end` of a chunk belong to the region. The offsets count from the region's base.
typedef struct {
    int in_global, in_local, first, end;
} Chunk;

INLINE Chunk chunk_in_run(Region region, int run, int number) {
    int start = region.lead + run * region.global_slice_stride, first = (start & (CHUNK - 1)) - number * CHUNK;
    return (Chunk){start - first, region.lead + run * region.strides.z - first, first, first + region.run_length};
}

INLINE Chunk chunk_of(Region region, uint number) {
    int run = DEEP && region.runs > 1 ? quotient(number, region.run_chunks) : 0;
    return chunk_in_run(region, run, number - run * region.run_chunks.value);
}

INLINE int local_offset(Region region, Strides strides, Place place, int3 at) {
    at -= region.first;
    return AT(region.lead + place.image * (int)strides.image + place.channel, at, region.strides);
}

INLINE void fill(Region region, local stored_t* staged, global const stored_t* sources, local index_t* staged_indices,
                 global const index_t* indices) {
    sources += region.base, indices += region.base;
    NO_UNROLL for (int number = get_local_id(0); number < region.chunks; number += ITEMS) {
        Chunk chunk = chunk_of(region, number);
        if (DEEP && chunk.end <= 0) continue;
        if (chunk.in_global <= region.room - CHUNK) {
            COPY_CHUNK(StoredChunk, staged + chunk.in_local, sources + chunk.in_global);
            if (HAS_INDICES && BACKWARD) {
                COPY_CHUNK(IndexChunk, staged_indices + chunk.in_local, indices + chunk.in_global);
            }
            continue;
        }
        // The tensor ends within this chunk.
        NO_UNROLL for (int i = 0; i < region.room - chunk.in_global; i++) {
            staged[chunk.in_local + i] = sources[chunk.in_global + i];
            if (HAS_INDICES && BACKWARD) staged_indices[chunk.in_local + i] = indices[chunk.in_global + i];
        }
    }
    END_BATCH();
    AWAIT_BATCHES(0);
}

INLINE void flush(Region region, local const float* staged, global stored_t* targets,
                  local const index_t* staged_indices, global index_t* indices, float alpha, float beta) {
    targets += region.base, indices += region.base;
    NO_UNROLL for (int number = get_local_id(0); number < region.chunks; number += ITEMS) {
        Chunk chunk = chunk_of(region, number);
        if (chunk.first > 0 || chunk.end < CHUNK) continue;
        ChunkValues values = *(local const ChunkValues*)(staged + chunk.in_local);
        BLEND(TYPE, CHUNK, targets + chunk.in_global, values, alpha, beta);
        if (HAS_INDICES && !BACKWARD) {
            *(global IndexChunk*)(indices + chunk.in_global) = *(local const IndexChunk*)(staged_indices + chunk.in_local);
        }
    }
    // Other blocks own part of a run's first and last chunks. Each element there gets an item, from the last item down.
    NO_UNROLL for (uint number = ITEMS - 1 - get_local_id(0); number < region.runs * 2 * CHUNK; number += ITEMS) {
        int run = DEEP ? number / (2 * CHUNK) : 0, lane = number % CHUNK, is_last = number & CHUNK;
        Chunk chunk = chunk_in_run(region, run, 0);
        if (is_last && chunk.end <= CHUNK) continue;
        if (is_last) chunk = chunk_in_run(region, run, (uint)(chunk.end - 1) / CHUNK);
        if (lane < chunk.first || lane >= chunk.end || (chunk.first <= 0 && chunk.end >= CHUNK)) continue;
        BLEND(TYPE, 1, targets + chunk.in_global + lane, staged[chunk.in_local + lane], alpha, beta);
        if (HAS_INDICES && !BACKWARD) indices[chunk.in_global + lane] = staged_indices[chunk.in_local + lane];
    }
}

typedef struct {
    // Blocks along y and z, and the tiles in each.
    Divisor y, z;
    Grid tiles;
    int images_each, images;
    Staging source, target;
    // In bytes. The sources come first.
    int targets_at, indices_at;
} Blocks;

kernel void pool_staged(Geometry given, Blocks blocks, local ulong8* memory, uint is_reversed, OPERANDS) {
    Geometry g = specialised(given);
    uint number = group_number(is_reversed);
    int3 tiles = (int3)(blocks.tiles.x.value, blocks.tiles.y.value, DEEP ? blocks.tiles.z.value : 1), first_tile = 0;
    first_tile.y = take_digit(&number, blocks.y) * tiles.y;
    if (DEEP) first_tile.z = take_digit(&number, blocks.z) * tiles.z;
    int image = number * blocks.images_each, images = min(blocks.images_each, blocks.images - image);
    int3 first = first_tile * BY_AXIS(STEPS), end = first + tiles * BY_AXIS(STEPS);

    global stored_t *x = OPEN(stored_t, x), *y = OPEN(stored_t, y);
    local stored_t* sources = (local stored_t*)memory;
    local float* targets = (local float*)((local char*)memory + blocks.targets_at);
    local index_t* indices = (local index_t*)((local char*)memory + blocks.indices_at);

    Region source = region_of(image, images, first_source(g, first), first_source(g, end - BY_AXIS(STEPS)) + BY_AXIS(SOURCES),
                              g.SOURCE_LENGTHS, g.SOURCE_SIDE, blocks.images * g.SOURCE_SIDE.image, blocks.source);
    fill(source, sources, SOURCE_SIDE, indices, OPEN(index_t, indices));
    Region target = region_of(image, images, first_target(g, first), first_target(g, end),
                              g.TARGET_LENGTHS, g.TARGET_SIDE, 0, blocks.target);
    barrier(CLK_LOCAL_MEM_FENCE);

    NO_UNROLL for (uint item = get_local_id(0); item < images * blocks.tiles.count; item += ITEMS) {
        Place place = place_in(blocks.tiles, item);
        int3 step = first + place.at * BY_AXIS(STEPS);
        Tile tile = {first_source(g, step), first_target(g, step)};
        int source_offset = local_offset(source, g.SOURCE_SIDE, place, tile.first_source);
        int target_offset = local_offset(target, g.TARGET_SIDE, place, tile.first_target);
        tile.sources = sources + source_offset;
        tile.targets = targets + target_offset;
        tile.indices = indices + (BACKWARD ? source_offset : target_offset);
        tile.source_strides = source.strides;
        tile.target_strides = target.strides;
        tile.index_strides = BACKWARD ? source.strides : target.strides;
        pool_tile(g, tile);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    flush(target, targets, TARGET_SIDE, indices, OPEN(index_t, indices), alpha, beta);
}
