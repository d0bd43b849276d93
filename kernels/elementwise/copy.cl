// to = alpha * from + beta * to, bit for bit at alpha 1 and beta 0.

#define Result Stored_from
#include "elementwise/map.cl"

INLINE Result compute(const Call* call, Place at) { return fetch_from(call, at); }

INLINE void store(const Call* call, Place at, Result stored) {
    if (call->alpha == 1 && call->beta == 0)
        stash_to(call, at, stored);
    else
        blend_to(call, at, widen_from(stored), call->alpha, call->beta);
}
