// Copies between a stretch of a tensor and local memory, in aligned chunks. A work-item moves at most STAGED_CHUNKS.

#include "common/base.cl"

typedef uint4 Chunk;

// All loads are in flight before the first is used.
INLINE void copy_in(local Chunk* to, global const uchar* from, uint bytes) {
    const uint item = get_local_id(0), chunks = bytes / sizeof(Chunk);
    Chunk loaded[STAGED_CHUNKS];
    UNROLL for (uint i = 0; i < STAGED_CHUNKS; i++)
        if (item + i * GROUP < chunks) loaded[i] = ((global const Chunk*)from)[item + i * GROUP];
    UNROLL for (uint i = 0; i < STAGED_CHUNKS; i++)
        if (item + i * GROUP < chunks) to[item + i * GROUP] = loaded[i];
    NO_UNROLL for (uint byte = chunks * sizeof(Chunk) + item; byte < bytes; byte += GROUP) ((local uchar*)to)[byte] = from[byte];
}

// The first bytes, fewer than a chunk, are `skipped`.
INLINE void copy_out(global uchar* to, local const Chunk* from, uint skipped, uint bytes) {
    const uint item = get_local_id(0), chunks = bytes / sizeof(Chunk);
    UNROLL for (uint i = 0; i < STAGED_CHUNKS; i++)
        if (item + i * GROUP < chunks && (item + i > 0 || !skipped)) ((global Chunk*)to)[item + i * GROUP] = from[item + i * GROUP];
    const uint head = skipped && chunks ? sizeof(Chunk) : 0, tail = max(chunks * (uint)sizeof(Chunk), skipped);
    NO_UNROLL for (uint byte = skipped + item; byte < head; byte += GROUP) to[byte] = ((local const uchar*)from)[byte];
    NO_UNROLL for (uint byte = tail + item; byte < bytes; byte += GROUP) to[byte] = ((local const uchar*)from)[byte];
}
