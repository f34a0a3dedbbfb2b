/*
 * An OpenCL layer that makes a real device look like another one. For tests only:
 *
 *   OPENCL_LAYERS=tests/layer/.libs/imitation.so TEST_IMITATION=no-roots clarion devices
 *
 * If TEST_CALL_LOG names a file, the calls in call_log.c each add a line to it. TEST_BYTE_LOG
 * is the same for byte_log.c.
 * A new imitation is a file that defines one of the structs below, and a row in layer.c.
 */
#ifndef TESTS_LAYER_H
#define TESTS_LAYER_H

#include <stdbool.h>

#include <CL/cl_layer.h>

#define EXPORTED __attribute__((visibility("default")))

/* For an imitated GPU of no family. PoCL gives its CPU's vendor, which would choose a profile. */
enum { NO_VENDOR = 0 };

typedef struct imitation {
    const char *name;   /* Joins the driver's version, so that caches keep the devices apart. */
    const char *prefix; /* OpenCL C that goes before each program's source, or NULL. */
    const char *word;   /* If set, only sources with this word get it: the rest stay cached. */
    /* Replaces calls, or is NULL. The table is full, so a copy of it is where they go on to. */
    void (*intercept)(cl_icd_dispatch *table);
} imitation;

/* The real driver. */
extern const cl_icd_dispatch *driver;

extern const imitation no_roots, rough_roots, big_gpu;
extern const imitation groups_of_64, groups_of_1, heavy_kernels, small_local, small_buffers;
extern const imitation no_fp64, no_int64, discrete, copying, broken_first, several_gpus, faulty;
extern const imitation no_nearest, no_nan, no_clock, slow_compiler, runs_nothing, returns_zeros;
extern const imitation flushing, few_constants, strict_sub_buffers, takes_signals;
extern const imitation rdna3, renoir, polaris, gen9, xe_lp, dg2, battlemage, adreno_740, mali_g610;
extern const imitation a100;

typedef void(CL_CALLBACK *context_notify)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *program_notify)(cl_program, void *);
typedef void(CL_CALLBACK *buffer_notify)(cl_mem, void *);
typedef void(CL_CALLBACK *event_notify)(cl_event, cl_int, void *);

/* Answer a query in the way of clGetDeviceInfo() and its kin. */
cl_int answer(const void *value, size_t size, size_t capacity, void *out, size_t *size_out);
cl_int answer_text(const char *text, size_t capacity, void *out, size_t *size_out);
#define ANSWER(type, value, ...) answer(&(type){value}, sizeof(type), __VA_ARGS__)

/* End a call that makes an object. `status` may be NULL. */
void *give_object(void *object, cl_int *status);
void *refuse_object(cl_int code, cl_int *status);

/* The driver's clCreateBuffer(), but a buffer without contents is full of NaN. */
cl_mem create_dirty_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                           cl_int *status);

/* The code with which a device that has these limits would refuse a launch, or CL_SUCCESS. */
cl_int check_launch(const cl_icd_dispatch *below, cl_command_queue queue, cl_kernel kernel,
                    cl_uint rank, const size_t *local, size_t max_items, cl_ulong max_local_bytes);

/* It ends the process if there is no memory. */
void *must_allocate(size_t bytes);

/* See record.c. */
void record_instead_of_running(cl_icd_dispatch *table);

void log_calls(cl_icd_dispatch *table);
void log_bytes(cl_icd_dispatch *table);

/* See recycle.c. The second must come before the first context. */
void recycle_programs(cl_icd_dispatch *table);
void stop_recycling(void);

#endif
