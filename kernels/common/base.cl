// What every kernel file starts from.

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define QUOTE_NOW(text) #text
#define QUOTE(text) QUOTE_NOW(text)

// Register arrays stay in registers only if every helper is inlined and every loop over them is unrolled.
#define INLINE static inline __attribute__((always_inline))
#ifndef UNROLL
#define UNROLL _Pragma("unroll")
#endif
#define NO_UNROLL _Pragma("unroll 1")

#define GROUP_SIZE(items) __attribute__((reqd_work_group_size(items, 1, 1)))

// A buffer parameter is a cl_mem and a byte offset, because OpenCL has no pointer into the middle of one.
#define BUFFER(name) global char* name##_buffer, ulong name##_offset
#define OPEN(type, name) ((global type*)(name##_buffer + name##_offset))

#define DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Hides how a value was made, or NVIDIA's compiler would make it again inside every loop that uses it.
INLINE uint pinned(uint value) {
#if NVIDIA_ARCH
    __asm__ volatile("mov.u32 %0, %0;" : "+r"(value));
#endif
    return value;
}
