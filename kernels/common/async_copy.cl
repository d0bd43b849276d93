// Copies from global to local memory that need no registers on Ampere and later. Elsewhere they are done at once.
//
//   COPY_CHUNK(type, to, from)     starts one
//   END_BATCH()                    makes a batch of those started since the last
//   AWAIT_BATCHES(left)            waits for all but the latest `left` batches of this work-item

#include "common/base.cl"

#if NVIDIA_ARCH >= 80

#define COPY_ASYNC(level, bytes, to, from) \
    __asm__ volatile("cp.async." level ".shared.global [%0], [%1], " #bytes ";" ::"r"((uint)(ulong)(to)), "l"(from) : "memory")
#define COPY_CHUNK(type, to, from)                                                \
    do {                                                                          \
        if (sizeof(type) == 4) COPY_ASYNC("ca", 4, to, from);                     \
        if (sizeof(type) == 8) COPY_ASYNC("ca", 8, to, from);                     \
        UNROLL for (int part = 0; part < (int)sizeof(type) / 16; part++)          \
            COPY_ASYNC("cg", 16, (local uint4*)(to) + part, (global const uint4*)(from) + part); \
    } while (0)
#define END_BATCH() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_BATCHES(left) __asm__ volatile("cp.async.wait_group %0;" ::"n"(left) : "memory")

#else

#define COPY_CHUNK(type, to, from) *(local type*)(to) = *(global const type*)(from)
#define END_BATCH()
#define AWAIT_BATCHES(left)

#endif
