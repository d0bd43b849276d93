// Stands in for the few built-ins that libclc emulates in software, and that a GPU's own compiler does in one instruction.
#define fma(a, b, c) __builtin_elementwise_fma(a, b, c)
#ifdef __NVPTX__
#define barrier(flags) __syncthreads()
#endif
