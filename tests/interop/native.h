/* The OpenCL objects of a host that uses OpenCL itself. All last until the test ends. */
#ifndef TESTS_INTEROP_NATIVE_H
#define TESTS_INTEROP_NATIVE_H

#include <CL/cl.h>
#include <clarion/opencl.h>

#include "harness/support.h"

#define ASSERT_CL(call) ck_assert_int_eq(call, CL_SUCCESS)

/* A context of the host's own on the device under test, a queue, and a handle on that queue. */
typedef struct native {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    clarion_device *device;
} native;

extern native host;

/* A test case whose tests all find `host` open. */
TCase *native_case_add(Suite *suite, const char *name);

cl_context native_context(void);
cl_command_queue native_queue(cl_context context, cl_command_queue_properties properties);
clarion_device *native_handle(cl_command_queue queue);

/* In `host.context`. It copies `data`, unless that is NULL or `flags` say to use it. */
cl_mem native_buffer(cl_mem_flags flags, void *data, size_t bytes);
cl_mem native_sub_buffer(cl_mem whole, size_t offset, size_t bytes);

/* Hold back what the queue gets next for a tenth of a second, in which other work could overtake
 * it. */
void native_pause(cl_command_queue queue);
bool native_is_paused(void);

/* The buffer starts with these f32 values, once the work in `host.queue` has ended. */
#define ASSERT_FLOATS(memory, ...)                                                                 \
    assert_floats(memory, (const float[]){__VA_ARGS__}, COUNT_OF(((float[]){__VA_ARGS__})))

void assert_floats(cl_mem memory, const float *wanted, size_t count);

#endif
