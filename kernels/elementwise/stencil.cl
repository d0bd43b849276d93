// The element-wise mechanism for operations that also need a sum over each element's neighbours. The window reaches
// BEFORE and AFTER cells along each of one or two axes.
//
// An operation has an input `x` and the scalars `alpha` and `beta`. It defines the following, and then includes this file:
//
//   term(call, offsets), terms(call, at)               what is summed, of one cell and of a vector
//   expect_terms(call, at), expect_rest(call, at)      prefetches of what those read, and of the other inputs
//   is_tame(call)                                      whether the scalars let `compute` take a short cut
//   Result, compute(call, at, x, sums, is_tame), store(call, at, result)

#if BEFORE + AFTER <= 16
#define EACH_STEP(step, first, last) UNROLL for (int step = first; step <= last; step++)
#else
#define EACH_STEP(step, first, last) for (int step = first; step <= last; step++)
#endif

#define EACH_CELL(cell) UNROLL for (int cell = 0; cell < RUN; cell++)

// Steps back wrap around, which leaves offsets right and puts coordinates out of range.
INLINE Place moved(const Call* call, Place at, int axis, int step) {
    at.first = advance(at.first, call->space, axis, axis + 1, step);
    return at;
}

INLINE void apply(const Call* call, Place at, Values sums) {
    store(call, at, compute(call, at, get_x(call, at), sums, is_tame(call)));
}

#if defined(FLAT)
#include "elementwise/stencil/flat.cl"
#elif defined(STRIPS)
#include "elementwise/stencil/strips.cl"
#else
#include "elementwise/stencil/lines.cl"
#endif
