// What the parts of a set tell each other through global memory.

#include "elementwise/reduce/team.cl"

// A state, then its count. It travels as one vector, because a scattered access costs the same at any width.
typedef struct {
    float floats[PARTIAL_FLOATS];
} Partial;

typedef union {
    Partial partial;
    VECTOR(float, PARTIAL_FLOATS) vector;
} Parcel;

INLINE void hand_in(global Partial* partial, const Summary* summary) {
    Parcel parcel = {.vector = 0};
    EACH_STATE(i) parcel.partial.floats[i] = summary->states[0][i];
    parcel.partial.floats[STATE] = summary->count;
    STORE_STORED(f32, PARTIAL_FLOATS, partial, parcel.vector);
}

// Those whose loads are in flight together. Work-items that hold inputs for a second pass have few registers to spare.
#define COLLECTED (TOGETHER && APPLIES ? 4 : 8)
#define EACH_COLLECTED(i) UNROLL for (uint i = 0; i < COLLECTED; i++) if (first + i * team < parts)

// The total of one member's share of the partials, which lie `spacing` apart.
INLINE Summary collect(global const Partial* partials, uint spacing, uint parts, uint member, uint team) {
    Summary total = {{START}, 0};
    NO_UNROLL for (uint first = member; first < parts; first += COLLECTED * team) {
        Parcel parcels[COLLECTED];
        EACH_COLLECTED(i) parcels[i].vector = LOAD_STORED(f32, PARTIAL_FLOATS, partials + (first + i * team) * spacing);
        EACH_COLLECTED(i) absorb(&total, parcels[i].partial.floats, parcels[i].partial.floats[STATE]);
    }
    return total;
}

// The first pass has driven a set's parameters from the cache, and `finish` would wait for them one after another.
INLINE void expect_parameters(const Call* call, Offsets set) {
#if NVIDIA_ARCH
#define EXPECT(name, tag, slot, access, form) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(call->name + set.offset[slot]));
    OPERANDS(EXPECT)
#endif
}
