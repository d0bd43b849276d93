// Asks the cache for a piece of global memory. On a CPU, any address will do.

#if NVIDIA_ARCH
#define PREFETCH(pointer) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(pointer))
#elif defined(__clang__)
// PoCL's `prefetch` does nothing.
#define PREFETCH(pointer) __builtin_prefetch(pointer, 0, 2)
#else
#define PREFETCH(pointer) prefetch(pointer, 1)
#endif
