// A CPU's vector register.

#include "matmul/tiling.cl"

// PoCL emits a kernel's body three times over, but a function that stays out of line only once. Without the
// width, LLVM splits 512-bit vectors in two.
#define OUT_OF_LINE static __attribute__((noinline, min_vector_width(512)))

#define PANEL (PANEL_VECTORS * LANES)

typedef VECTOR(COMPUTED(INPUT), LANES) lanes_t;

#define LANES_AT(pointer) UNALIGNED(local, lanes_t, pointer)
