// The element-wise mechanism for operations that also need a sum over each element's neighbours. The window reaches
// BEFORE and AFTER cells along each of one or two axes.

#include "elementwise/operands.cl"

// The same term, of one cell and of a vector.
INLINE REAL term(const Call* call, Offsets at);
INLINE Values terms(const Call* call, Place at);
INLINE void apply(const Call* call, Place at, Values sums);
// Prefetches what `apply` reads and `terms` does not.
INLINE void expect(const Call* call, Place at);

#if BEFORE + AFTER <= 16
#define EACH_STEP(step, first, last) UNROLL for (int step = first; step <= last; step++)
#else
#define EACH_STEP(step, first, last) for (int step = first; step <= last; step++)
#endif

#if FLAT
#include "elementwise/stencil/flat.cl"
#else
#include "elementwise/stencil/lines.cl"
#endif
