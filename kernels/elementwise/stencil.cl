// The element-wise mechanism for operations that also need a sum over each element's neighbours. The window reaches
// BEFORE and AFTER cells along each of one or two axes. A work-item finishes RUN vectors at a time.
//
// An operation has an input `x` and the scalars `alpha` and `beta`. It defines the following, and then includes this file:
//
//   Inputs, fetch(call, at)                           the loads for a vector's terms, from INPUTS tensors
//   terms(inputs), term(call, offsets)                what is summed, of a vector and of one cell
//   centre(call, inputs)                              what a result needs of its own inputs
//   is_tame(call)                                     whether the scalars let `compute` take a short cut
//   Result, compute(call, x, centre, sums, is_tame), store(call, at, result)

#include "elementwise/stencil/pace.cl"

#if BEFORE + AFTER <= 16
#define EACH_STEP(step, first, last) UNROLL for (int step = first; step <= last; step++)
#else
#define EACH_STEP(step, first, last) for (int step = first; step <= last; step++)
#endif

#define EACH_VECTOR(i) UNROLL for (int i = 0; i < RUN; i++)

// A vector to finish.
typedef struct {
    Place at;
    bool is_wanted;
    Stored_x x;
    Values centre;
} Target;

// One that is not wanted still has a place that may be read.
INLINE Target target_at(const Call* call, Place at, bool is_wanted) {
    return (Target){at, is_wanted, fetch_x(call, at), centre(call, fetch(call, at))};
}

// In a packed space, where all tensors lie alike.
INLINE Place packed_place(Index index, uint lanes) {
    Place at = {{{0}}, index, lanes};
    UNROLL for (int slot = 0; slot < OPERAND_COUNT; slot++) at.first.offset[slot] = index;
    return at;
}

// The usual scalars have code with no tests.
INLINE bool is_usual(const Call* call) { return call->alpha == 1 && call->beta == 0 && is_tame(call); }

INLINE void finish_as(const Call* call, const Target* targets, const Lanes* sums, bool is_usual) {
    Call known = *call;
    if (is_usual) known.alpha = 1, known.beta = 0;
    Result results[RUN];
    EACH_VECTOR(i) results[i] = compute(&known, widen_x(targets[i].x), targets[i].centre, sums[i].vector, is_usual);
    EACH_VECTOR(i) if (targets[i].is_wanted) store(&known, targets[i].at, results[i]);
}

INLINE void finish(const Call* call, const Target* targets, const Lanes* sums, bool is_usual) {
    if (is_usual) finish_as(call, targets, sums, true);
    else finish_as(call, targets, sums, false);
}

#if defined(FLAT)
#include "elementwise/stencil/flat.cl"
#elif defined(LINES)
#include "elementwise/stencil/lines.cl"
#elif defined(MARCH)
#include "elementwise/stencil/march.cl"
#endif
