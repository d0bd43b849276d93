// The stage as a kernel of its own.

#include "elementwise/map.cl"

#define stage_t Values
#define STAGE_CONTEXT const Call *call, Place at
#define TENSOR(name) get_##name(call, at)
#define SCALAR(name) call->name
#include "fusion/stage.cl"

INLINE void apply(const Call* call, Place at) {
    blend_y(call, at, run_stage(call, at, get_x(call, at)), call->alpha, call->beta);
}
