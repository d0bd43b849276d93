/* Loads the library at argv[1] several times, and leaves it with live objects: in a thread, and at exit. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <miopen/miopen.h>
#include <miopengemm/gemm.h>
#include <pthread.h>
#include <stdlib.h>

#define CALL(function) ((__typeof__(function) *)dlsym(library, #function))

static void *library;
static miopenHandle_t handle;

static void *use_and_unload(void *path) {
    assert((library = dlopen(path, RTLD_NOW)));
    cl_command_queue queue;
    cl_context context;
    assert(!CALL(miopenCreate)(&handle) && !CALL(miopenGetStream)(handle, &queue));
    assert(!clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    float value = 3;
    cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    cl_mem c = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof value, NULL, NULL);
    assert(CALL(miopengemmGemm0)(miopenFloat, 1, 0, 0, 1, 1, 1, 1, a, 0, 1, a, 0, 1, 0, c, 0, 1, &queue, 0, 0, 0).success);
    /* A failure leaves a message in the thread's storage, whose destructor runs after the unloading. */
    assert(CALL(miopenGetStream)(NULL, NULL) == miopenStatusBadParm);
    assert(!dlclose(library));
    assert(!clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL) && value == 9);
    return NULL;
}

static char *path;

static void destroy_the_last_handle(void) {
    library = dlopen(path, RTLD_NOW);
    if (CALL(miopenDestroy)(handle)) abort();
}

int main(int count, char **arguments) {
    assert(count == 2);
    path = arguments[1];
    /* As the destructor of a C++ global would, this runs after the OpenCL driver's own exit handlers. */
    atexit(destroy_the_last_handle);
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        assert(!pthread_create(&thread, NULL, use_and_unload, path) && !pthread_join(thread, NULL));
    }
}
