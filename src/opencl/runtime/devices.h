/* The devices of all OpenCL platforms, and what each can do. */
#ifndef OPENCL_RUNTIME_DEVICES_H
#define OPENCL_RUNTIME_DEVICES_H

#include "opencl/runtime/cl_error.h"
#include "opencl/runtime/workarounds.h"

typedef struct device_facts {
    clarion_device_info info;
    cl_platform_id platform_id;
    cl_device_id id;
    uint32_t vendor_id;

    bool runs_natively;   /* A CPU whose work-items are plain functions, with a thread's stack. */
    bool converts_f16;    /* See cl/lib/prelude.cl. */
    bool has_sub_groups;  /* With all that cl/lib/sub_group.cl calls. */
    bool has_integer_dot; /* An instruction for cl/lib/integer_dot.cl. */
    bool needs[WORKAROUND_COUNT];

    int64_t max_group_size;        /* In one dimension. A kernel's own limit may be lower. */
    int64_t native_sub_group_size; /* If kernels should ask for it, and otherwise 0. */
    int64_t local_memory_bytes;    /* For one work-group. */
    int64_t cache_bytes;           /* The last level before global memory. */
    int64_t native_vector_bytes;   /* Of one SIMD register, on a CPU. */
    int64_t max_parameter_bytes;   /* All of a kernel's arguments together. */
    int64_t buffer_alignment;      /* In bytes, of the buffers that the driver allocates. */

    /* The text that `info` points to. */
    char id_text[32];
    char name[256];
    char vendor[256];
    char platform[512];
    char driver[256];
    char version[256];
} device_facts;

clarion_status devices_count(const clarion_host *host, size_t *count, clarion_message *error);

/* For an index that was counted. */
const device_facts *devices_get(size_t index);

#endif
