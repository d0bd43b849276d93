// Reduces short sets that lie end to end, such as a few classes at every pixel. Vectors would straddle the sets, so a
// work-group copies its stretch of each tensor in whole chunks, and works on the copies an element at a time.
//
// All tensors lie alike. A work-item's share of each is at most STAGED_CHUNKS chunks.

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

INLINE void copy_out(global uchar* to, local const Chunk* from, uint bytes) {
    const uint item = get_local_id(0), chunks = bytes / sizeof(Chunk);
    UNROLL for (uint i = 0; i < STAGED_CHUNKS; i++)
        if (item + i * GROUP < chunks) ((global Chunk*)to)[item + i * GROUP] = from[item + i * GROUP];
    NO_UNROLL for (uint byte = chunks * sizeof(Chunk) + item; byte < bytes; byte += GROUP) to[byte] = ((local const uchar*)from)[byte];
}

#define STRETCH(name, tag) (global uchar*)(OPEN(STORED(tag), name) + first)
#define COPY_IN(name, tag, slot, access, form) \
    if (slot != OUTPUT_SLOT || beta != 0) copy_in(copies[slot], STRETCH(name, tag), elements * sizeof(STORED(tag)));
#define COPY_OUT(name, tag, slot, access, form) \
    if (slot == OUTPUT_SLOT) copy_out(STRETCH(name, tag), copies[slot], elements * sizeof(STORED(tag)));
#define COPY_VALUE(name, tag, slot, access, form) , (local STORED(tag)*)copies[slot]

kernel GROUP_SIZE(GROUP) void reduce_staged(CALL_PARAMETERS, Division division, uint is_reversed) {
    local float board[BOARD_SIZE];
    local Chunk copies[OPERAND_COUNT][STAGED_CHUNKS * GROUP];
    // Narrow types show the compiler that no offset wraps.
    division.visits = FIXED_TEAM_BITS || LEAST_RUN < DEPTH ? (ushort)division.visits : DEPTH;
    const uint rounds = FIXED_TEAM_BITS ? 1 : division.staged_rounds, sets = (GROUP >> FIXED_TEAM_BITS) * rounds;
    const Index first_set = (Index)group_number(is_reversed) * sets, first = first_set * (Index)division.visits;
    division.columns = min((Index)sets, (Index)division.sets - first_set);
    const uint elements = division.columns * division.visits;

    OPERANDS(COPY_IN)
    barrier(CLK_LOCAL_MEM_FENCE);
    // What the compiler knows turns most addresses into constant offsets.
    UNROLL for (int slot = 0; slot < OPERAND_COUNT; slot++) space.axis[0].stride[slot] = 1, space.axis[1].stride[slot] = division.visits;
    const Call call = {&space OPERANDS(COPY_VALUE) SCALARS(SCALAR_VALUE)};
    NO_UNROLL for (uchar round = 0; round < rounds; round++) {
        const Share share = share_of(&call, division, round);
        Progress progress = {{{0}}};
        find_constants(&call, share, &progress, board, 0);
        apply_all(&call, share, &progress, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    OPERANDS(COPY_OUT)
}
