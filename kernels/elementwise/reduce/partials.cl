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

// The total of one member's share of the partials, which lie `spacing` apart.
INLINE Summary collect(global const Partial* partials, uint spacing, uint parts, uint member, uint team) {
    Summary total = {{START}, 0};
    _Pragma("unroll 4") for (uint part = member; part < parts; part += team) {
        const Partial partial = partials[part * spacing];
        absorb(&total, partial.state, partial.count);
    }
    return total;
}
