/* A queue as the engines see it: the facts that they plan their launches by. */
#ifndef OPENCL_RUNTIME_QUEUE_H
#define OPENCL_RUNTIME_QUEUE_H

#include "opencl/runtime/devices.h"
#include "opencl/runtime/profile.h"

/* Whether work is divided for a CPU's few wide cores, or for a GPU's many threads. */
typedef enum schedule { SCHEDULE_CPU, SCHEDULE_GPU } schedule;

/*
 * The numbers that `clarion tune` may change. An engine keeps its own default for each, and asks
 * knob_or() for it. Every op must be right with every value that tuning/knobs.c lists.
 */
typedef enum knob_number {
    KNOB_VECTOR_BYTES,
    KNOB_GROUP_SIZE,
    KNOB_ITEMS_PER_UNIT,
    KNOB_ITEM_VECTORS,
    KNOB_TILE_ROWS, /* These two are set together. */
    KNOB_TILE_COLUMNS,
    KNOB_TILE_DEPTH,
    KNOB_NUMBER_COUNT
} knob_number;

typedef struct knobs {
    uint16_t numbers[KNOB_NUMBER_COUNT]; /* 0 leaves the default. */
} knobs;

static inline int64_t knob_or(const knobs *k, knob_number which, int64_t preset)
{
    return k->numbers[which] ? k->numbers[which] : preset;
}

/* setup.c fills it in, and nothing changes it afterwards. */
struct clarion_queue {
    const device_facts *device;
    schedule schedule;
    const gpu_profile *profile;
    knobs knobs;
    bool is_dry; /* Its kernels are compiled, but not run. */

    /* Opaque to the engines. */
    clarion_context *context;      /* runtime/context.h */
    struct queue_runtime *runtime; /* runtime/context.h */
    struct queue_jit *jit;         /* jit/state.h */
    struct queue_gemm *gemm;       /* ops/gemm/option.h */
};

#endif
