// The stage as a kernel of its own.

#include "elementwise/map.cl"

#define stage_t Values
#define STAGE_CONTEXT const Call *call, Place at
#define TENSOR(name) get_##name(call, at)
#define SCALAR(name) call->name
#include "fusion/stage.cl"

INLINE Values compute(const Call* call, Place at) { return run_stage(call, at, get_x(call, at)); }
INLINE void store(const Call* call, Place at, Values y) { blend_y(call, at, y, call->alpha, call->beta); }
