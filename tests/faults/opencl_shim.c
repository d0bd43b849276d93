/* Stands between the library and OpenCL's loader. For each thread, it counts references and can fail one call. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

/* Repeated in shim.rs. */
struct state {
    int64_t calls_until_fault, fault_code, references, compilations, launches, allocations;
    const char *only_function, *failed_function;
};

static _Thread_local struct state state;

struct state *shim_state(void) { return &state; }

static int fails(const char *function) {
    if (!state.fault_code || state.failed_function) return 0;
    if (state.only_function && strcmp(function, state.only_function)) return 0;
    if (state.calls_until_fault--) return 0;
    state.failed_function = function;
    return 1;
}

/* Every argument of these functions is an integer or a pointer, so one signature forwards them all. */
typedef intptr_t word;
#define PARAMETERS word a0, word a1, word a2, word a3, word a4, word a5, word a6, word a7, word a8
#define FORWARD(function)                           \
    static word (*real)(PARAMETERS);                \
    if (!real) real = dlsym(RTLD_NEXT, #function);  \
    word result = real(a0, a1, a2, a3, a4, a5, a6, a7, a8)

#define RETURNS_STATUS(function, on_success)           \
    int function(PARAMETERS) {                         \
        if (fails(#function)) return state.fault_code; \
        FORWARD(function);                             \
        if (!(int)result) { on_success; }              \
        return result;                                 \
    }

#define CREATES(function, status, on_success)                 \
    word function(PARAMETERS) {                               \
        if (fails(#function)) {                               \
            *(int *)status = state.fault_code;                \
            return 0;                                         \
        }                                                     \
        FORWARD(function);                                    \
        if (result) { state.references++; on_success; }       \
        return result;                                        \
    }

#define RELEASES(function)      \
    int function(PARAMETERS) {  \
        FORWARD(function);      \
        state.references--;     \
        return result;          \
    }

#define ENQUEUES(function, event) RETURNS_STATUS(function, state.references += !!event)
#define COUNTED(kind) RETURNS_STATUS(clRetain##kind, state.references++) RELEASES(clRelease##kind)

CREATES(clCreateContext, a5, )
CREATES(clCreateCommandQueue, a3, )
CREATES(clCreateBuffer, a4, state.allocations++)
CREATES(clCreateProgramWithSource, a4, state.compilations++)
CREATES(clCreateProgramWithBinary, a6, )
CREATES(clCreateKernel, a2, )

COUNTED(Context)
COUNTED(CommandQueue)
COUNTED(MemObject)
COUNTED(Program)
COUNTED(Kernel)
COUNTED(Event)

RETURNS_STATUS(clEnqueueNDRangeKernel, state.references += !!a8; state.launches++)
ENQUEUES(clEnqueueReadBuffer, a8)
ENQUEUES(clEnqueueWriteBuffer, a8)
ENQUEUES(clEnqueueCopyBuffer, a8)
ENQUEUES(clEnqueueFillBuffer, a8)
ENQUEUES(clEnqueueMarkerWithWaitList, a3)
ENQUEUES(clEnqueueBarrierWithWaitList, a3)

RETURNS_STATUS(clGetPlatformIDs, )
RETURNS_STATUS(clGetPlatformInfo, )
RETURNS_STATUS(clGetDeviceIDs, )
RETURNS_STATUS(clGetDeviceInfo, )
RETURNS_STATUS(clGetCommandQueueInfo, )
RETURNS_STATUS(clGetMemObjectInfo, )
RETURNS_STATUS(clGetProgramInfo, )
RETURNS_STATUS(clGetKernelWorkGroupInfo, )
RETURNS_STATUS(clBuildProgram, )
RETURNS_STATUS(clSetKernelArg, )

/* The library asks only for an event's status, so the fault here is that its command has failed. */
int clGetEventInfo(PARAMETERS) {
    FORWARD(clGetEventInfo);
    if (a3 && fails("clGetEventInfo")) *(int *)a3 = state.fault_code;
    return result;
}
