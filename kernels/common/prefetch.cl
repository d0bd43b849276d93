// Asks a CPU's cache for a line of global memory. Any address will do.

// PoCL's `prefetch` does nothing.
#ifdef __clang__
#define PREFETCH(pointer) __builtin_prefetch(pointer, 0, 2)
#else
#define PREFETCH(pointer) prefetch(pointer, 1)
#endif
