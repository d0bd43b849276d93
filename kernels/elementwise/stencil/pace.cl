// Work-groups that wait at barriers keep too few loads in flight to hide the memory's latency. But they move through x at
// about the pace of their numbers, so on Hopper each asks the second cache for the slice of a later one. What is in flight
// of several inputs already fills that cache.

typedef struct {
    // The 16-byte chunks of a slice, with 16 binary places.
    uint slice;
    // The work-groups from one that asks to one that reads.
    uint lead;
} Pace;

INLINE void prefetch_slice(const Call* call, Pace pace, uint is_reversed) {
#if NVIDIA_ARCH >= 90 && INPUTS == 1
    const uint group = group_number(is_reversed) + (is_reversed ? -pace.lead : pace.lead);
    if (get_local_id(0) > 0 || group >= (uint)get_num_groups(0)) return;
    const ulong start = (ulong)group * pace.slice, first = start >> 16;
    const uint chunks = (start + pace.slice >> 16) - first;
    __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((global uint4*)call->x + first), "r"(16 * chunks));
#endif
}
