/* What Clarion does differently for some drivers. workarounds.c says for which, and why. */
#ifndef OPENCL_RUNTIME_WORKAROUNDS_H
#define OPENCL_RUNTIME_WORKAROUNDS_H

#include <stdbool.h>

typedef enum workaround {
    WORKAROUND_WAIT_FOR_MARKER,    /* In place of clFinish(). */
    WORKAROUND_CLEAR_ARGUMENTS,    /* A kernel's buffers, after each launch. */
    WORKAROUND_DEFER_RELEASE,      /* Of a host's memory, until a marker has passed. */
    WORKAROUND_TRUST_F16,          /* Convert with cl_khr_fp16, whatever it says of denormals. */
    WORKAROUND_PLAIN_INLINE,       /* Leave inlining to the compiler, which inlines everything. */
    WORKAROUND_FIXED_LOCAL_SIZE,   /* Give a kernel all local memory, where its need varies. */
    WORKAROUND_SPARE_MEMORY,       /* Allocate twice the size, and leave the rest untouched. */
    WORKAROUND_MASK_NULL_LOADS,    /* See cl/lib/lavapipe.cl. */
    WORKAROUND_SHORT_LOOPS,        /* Give work-items less work, and see cl/lib/loop_watch.cl. */
    WORKAROUND_NO_OPTIMISER,       /* Build with -cl-opt-disable. */
    WORKAROUND_AVOID_FLUSH,        /* Make no flush that can be done without. */
    WORKAROUND_SKIP_POCL_HEADER,   /* See cl/lib/pocl.cl. */
    WORKAROUND_DECLARE_SUB_GROUPS, /* See cl/lib/sub_group.cl. */
    WORKAROUND_IDLE_LAUNCH,        /* See cl/lib/idle_launch.cl. */
    WORKAROUND_COUNT
} workaround;

struct device_facts;

/* Whether the device's driver needs it. This reads only the device's names and versions. */
bool workaround_applies(workaround w, const struct device_facts *d);

/* The driver's fault, as a clause for the log. */
const char *workaround_reason(workaround w);

#endif
