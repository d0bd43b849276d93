// Merges the states of the work-items that share a set.

#include "elementwise/reduce/share.cl"

#define EACH_STATE(i) UNROLL for (int i = 0; i < STATE; i++)

#ifndef MERGES
#define START {0}
INLINE void merge(float* state, float count, const float* other, float other_count) {
    EACH_STATE(i) state[i] += other[i];
}
#endif

#ifndef ORDER_MATTERS
#define ORDER_MATTERS 0
#endif

typedef struct {
    float states[SETS_PER_ITEM][STATE];
    float count;
} Summary;

// The board holds a summary for each work-item of a group: all counts, and then each float of each state.
// Where shelves leave it little room, a work-item's sets take turns on it, POSTED_SETS at a time.
#define BOARD_SIZE ((1 + POSTED_SETS * STATE) * GROUP)
#define ON_BOARD(set, i, group) ((1 + (set) * STATE + (i)) * (group))

#define EACH_MERGED(set) EACH_SET(set) if (set < sets)

INLINE void post(const Summary* own, int first, int sets, local float* board, uint group) {
    board += get_local_id(0);
    *board = own->count;
    EACH_MERGED(set) EACH_STATE(i) board[ON_BOARD(set, i, group)] = own->states[first + set][i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Adds the state of one set to a summary's first.
INLINE void absorb(Summary* total, const float* state, float count) {
    merge(total->states[0], total->count, state, count);
    total->count += count;
}

INLINE void absorb_posted(Summary* total, local const float* board, uint item, uint set) {
    float state[STATE];
    EACH_STATE(i) state[i] = board[ON_BOARD(set, i, GROUP) + item];
    absorb(total, state, board[item]);
}

#if NVIDIA_ARCH
INLINE float from_warp_partner(float value, uint distance) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(distance));
    return value;
}
#endif

// Leaves the team's total with every member.
INLINE void merge_team(Summary* own, int sets, uint team, uint step, local float* board, uint group) {
    uint item = get_local_id(0);
    for (uint distance = step; distance < step * team; distance *= 2) {
        float others[SETS_PER_ITEM][STATE], other_count;
#if NVIDIA_ARCH
        if (distance < 32) {
            other_count = from_warp_partner(own->count, distance);
            EACH_MERGED(set) EACH_STATE(i) others[set][i] = from_warp_partner(own->states[set][i], distance);
        } else
#endif
        {
            post(own, 0, sets, board, group);
            local const float* partner = board + (item ^ distance);
            other_count = *partner;
            EACH_MERGED(set) EACH_STATE(i) others[set][i] = partner[ON_BOARD(set, i, group)];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        // Partners must agree to the last bit.
        bool is_upper = ORDER_MATTERS && item & distance;
        EACH_MERGED(set) {
            float upper[STATE];
            EACH_STATE(i) {
                upper[i] = is_upper ? own->states[set][i] : others[set][i];
                own->states[set][i] = is_upper ? others[set][i] : own->states[set][i];
            }
            merge(own->states[set], is_upper ? other_count : own->count, upper, is_upper ? own->count : other_count);
        }
        own->count += other_count;
    }
}
