// What warps can do beyond OpenCL C, and hints to NVIDIA's compiler.

#include "common/base.cl"

INLINE float from_lane(float value, uint lane) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(lane));
    return value;
}

INLINE bool any_lane(bool condition) {
    uint any;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
                     : "=r"(any) : "r"((uint)condition));
    return any;
}

// A barrier for some of a group's warps. Number 0 is the whole group's.
INLINE void meet(uint number, uint items) { __asm__ volatile("bar.sync %0, %1;" ::"r"(number), "r"(items) : "memory"); }

// Tells the compiler that a warp agrees on a value, which can then live in uniform registers.
INLINE uint uniform(uint value) { return as_uint(from_lane(as_float(value), 0)); }
