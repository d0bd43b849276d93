// to = alpha * from + beta * to, bit for bit at alpha 1 and beta 0.

#include "elementwise/map.cl"

INLINE void apply(const Call* call, Place at) {
    Stored_from stored = fetch_from(call, at);
    if (call->alpha == 1 && call->beta == 0)
        stash_to(call, at, stored);
    else
        blend_to(call, at, widen_from(stored), call->alpha, call->beta);
}
