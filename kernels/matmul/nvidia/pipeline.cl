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

// Branches that the compiler cannot see to be uniform would push the matrix descriptors out of uniform registers.
INLINE void await(local ulong* barrier, uint parity) {
    __asm__ volatile("{ .reg .pred p; waiting: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra.uni waiting; }"
                     ::"r"(local_address(barrier)), "r"(parity) : "memory");
}

// One lane arrives for all that the warp has done.
INLINE void arrive_as_warp(local ulong* barrier) {
    __asm__ volatile(SM_90A "{ .reg .pred p; bar.warp.sync -1; elect.sync _|p, -1; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }"
                     ::"r"(local_address(barrier)) : "memory");
}

// Arrives once this item's asynchronous copies have landed.
INLINE void arrive_after_copies(local ulong* barrier) {
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(local_address(barrier)) : "memory");
}

// One lane of the calling warp starts the copy and arrives. The barrier also waits for the bytes.
INLINE void copy_bulk(local uchar* to, global const uchar* from, uint bytes, local ulong* barrier) {
    __asm__ volatile(SM_90A "{ .reg .pred p; elect.sync _|p, -1; @p mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2; "
                            "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3]; }"
                     ::"r"(local_address(to)), "l"(from), "r"(bytes), "r"(local_address(barrier)) : "memory");
}

// Tensor cores and the copy engine see ordinary writes to local memory only after this.
INLINE void publish_writes(void) { __asm__ volatile(SM_90A "fence.proxy.async.shared::cta;" ::: "memory"); }
