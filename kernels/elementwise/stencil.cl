// The element-wise mechanism for operations that also need a sum over each element's neighbours. The window reaches
// BEFORE and AFTER cells along each of one or two axes. A work-item finishes RUN vectors.
//
// An operation has an input `x` and the scalars `alpha` and `beta`. It defines the following, and then includes this file:
//
//   term(call, offsets), terms(call, at)              what is summed, of one cell and of a vector
//   is_tame(call)                                     whether the scalars let `compute` take a short cut
//   Result, compute(call, at, x, sums, is_tame), store(call, at, result)

#include "elementwise/stencil/pace.cl"

#if BEFORE + AFTER <= 16
#define EACH_STEP(step, first, last) UNROLL for (int step = first; step <= last; step++)
#else
#define EACH_STEP(step, first, last) for (int step = first; step <= last; step++)
#endif

#define EACH_VECTOR(i) UNROLL for (int i = 0; i < RUN; i++)

// One that is not wanted still has a place that may be read.
typedef struct {
    Place at;
    bool is_wanted;
    // Leading lanes that are not wanted.
    uint skipped;
    // With HOLDS_X. Where the terms read x too, the compiler makes one load of both.
    Stored_x x;
} Target;

INLINE Result result_of(const Call* call, Target target, Lanes sums, bool is_tame) {
    return compute(call, target.at, widen_x(HOLDS_X ? target.x : fetch_x(call, target.at)), sums.vector, is_tame);
}

INLINE void keep(const Call* call, Target target, Result result) {
    target.at.skipped = target.skipped;
    if (target.is_wanted) store(call, target.at, result);
}

// The usual scalars have code with no tests, and with no store between its loads. With FLAT, it needs whole vectors.
INLINE void finish(const Call* call, Target* targets, const Lanes* sums, bool may_hurry) {
    if (may_hurry && call->alpha == 1 && call->beta == 0 && is_tame(call)) {
        Call usual = *call;
        usual.alpha = 1, usual.beta = 0;
        Result results[RUN];
        EACH_VECTOR(i) {
            if (FLAT) targets[i].at = whole(targets[i].at);
            results[i] = result_of(&usual, targets[i], sums[i], true);
        }
        EACH_VECTOR(i) keep(&usual, targets[i], results[i]);
    } else {
        EACH_VECTOR(i) keep(call, targets[i], result_of(call, targets[i], sums[i], false));
    }
}

#if FLAT
#include "elementwise/stencil/flat.cl"
#else
#include "elementwise/stencil/lines.cl"
#endif
