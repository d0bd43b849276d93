// What the parts of a set tell each other through global memory.

#include "elementwise/reduce/team.cl"

typedef struct {
    float state[STATE];
    float count;
} Partial;

INLINE void hand_in(global Partial* partial, const Summary* summary) {
    EACH_STATE(i) partial->state[i] = summary->states[0][i];
    partial->count = summary->count;
}

// Those whose loads are in flight together. Work-items that hold inputs for a second pass have few registers to spare.
#define COLLECTED (TOGETHER && APPLIES ? 4 : 8)
#define EACH_COLLECTED(i) UNROLL for (uint i = 0; i < COLLECTED; i++) if (first + i * team < parts)

// The total of one member's share of the partials, which lie `spacing` apart.
INLINE Summary collect(global const Partial* partials, uint spacing, uint parts, uint member, uint team) {
    Summary total = {{START}, 0};
    NO_UNROLL for (uint first = member; first < parts; first += COLLECTED * team) {
        Partial loaded[COLLECTED];
        EACH_COLLECTED(i) loaded[i] = partials[(first + i * team) * spacing];
        EACH_COLLECTED(i) absorb(&total, loaded[i].state, loaded[i].count);
    }
    return total;
}
