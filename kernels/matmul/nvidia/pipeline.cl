// A ring of stages in local memory that Hopper's warps pass to one another through barriers in memory.

#include "matmul/nvidia/staging.cl"

// The host uncomments these lines once the OpenCL compiler, which stops at sm_90, has passed them through.
#define SM_90A "//sm_90a "

// The driver also assembles the PTX before it is retargeted. This makes the rest of a kernel dead code for that pass.
#define SKIP_UNTIL_RETARGETED __asm__ volatile("exit; //not_sm_90a")

typedef struct {
    uint stage;
    uint parity;
} Turn;

INLINE Turn next_turn(Turn turn) {
    bool wraps = turn.stage == STAGES - 1;
    return (Turn){wraps ? 0 : turn.stage + 1, turn.parity ^ wraps};
}

INLINE void set_arrivals(local ulong* barrier, uint count) {
    __asm__ volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(local_address(barrier)), "r"(count) : "memory");
}

INLINE void await(local ulong* barrier, uint parity) {
    for (uint done = 0; !done;) {
        __asm__ volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(done) : "r"(local_address(barrier)), "r"(parity) : "memory");
    }
}

INLINE void arrive(local ulong* barrier) {
    __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(local_address(barrier)) : "memory");
}

INLINE void arrive_as_warp(local ulong* barrier, uint item) {
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
    if (item % 32 == 0) arrive(barrier);
}

// Arrives once this item's asynchronous copies have landed.
INLINE void arrive_after_copies(local ulong* barrier) {
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(local_address(barrier)) : "memory");
}

// Arrives, but holds the barrier until bulk copies have brought this many bytes.
INLINE void arrive_expecting(local ulong* barrier, uint bytes) {
    __asm__ volatile(SM_90A "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(local_address(barrier)), "r"(bytes)
                     : "memory");
}

INLINE void copy_bulk(local uchar* to, global const uchar* from, uint bytes, local ulong* barrier) {
    __asm__ volatile(SM_90A "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(local_address(to)), "l"(from), "r"(bytes), "r"(local_address(barrier)) : "memory");
}

// Tensor cores and the copy engine see ordinary writes to local memory only after this.
INLINE void publish_writes(void) { __asm__ volatile(SM_90A "fence.proxy.async.shared::cta;" ::: "memory"); }
