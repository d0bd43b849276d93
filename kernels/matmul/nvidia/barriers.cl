// Barriers in local memory, through which warps pass the stages of a ring to one another.
//
//   IS_HOPPER   the program is retargeted to sm_90a. Without it, every instruction is one that Ampere has

#include "matmul/nvidia/staging.cl"

// The host uncomments these lines once the OpenCL compiler, which stops at sm_90, has passed them through.
#define SM_90A "//sm_90a "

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

#if IS_HOPPER
#define TRY_WAIT "mbarrier.try_wait.parity.shared.b64 p, [%0], %1; "
#define ELECT SM_90A "elect.sync _|p, -1; "
#else
#define TRY_WAIT "mbarrier.test_wait.parity.shared.b64 p, [%0], %1; @!p nanosleep.u32 20; "
#define ELECT ".reg .u32 lane; mov.u32 lane, %%laneid; setp.eq.u32 p, lane, 0; "
#endif

// Branches that the compiler cannot see to be uniform would push the matrix descriptors out of uniform registers.
INLINE void await(local ulong* barrier, uint parity) {
    __asm__ volatile("{ .reg .pred p; waiting: " TRY_WAIT "@!p bra.uni waiting; }" ::"r"(local_address(barrier)), "r"(parity) : "memory");
}

// One lane arrives for all that the warp has done.
INLINE void arrive_as_warp(local ulong* barrier) {
    __asm__ volatile("{ .reg .pred p; .reg .b64 state; bar.warp.sync -1;\n" ELECT "@p mbarrier.arrive.shared.b64 state, [%0];\n}"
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

// `wgmma` and the copy engine see ordinary writes to local memory only after this.
INLINE void publish_writes(void) { __asm__ volatile(SM_90A "fence.proxy.async.shared::cta;" ::: "memory"); }
