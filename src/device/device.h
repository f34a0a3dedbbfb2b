/* Device handles. */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include <stdatomic.h>

#include <clarion/backend/opencl.h>

#include "core/op_list.h"
#include "device/error.h"
#include "device/registry.h"

/* Names a handle without keeping it alive. Never reused. */
typedef uint64_t handle_id;

struct clarion_device {
    atomic_size_t references;
    handle_id id;
    clarion_device *next; /* In its physical device's list. */
    physical_device *physical;
    const clarion_backend *backend;
    clarion_queue *queue;
    const clarion_trace_table *trace; /* NULL unless the backend traces this queue. */
    bool primitives_only;
    op_slots slots;                  /* Those that this handle may use. */
    bool general_ops[OP_LIST_COUNT]; /* Which ops the general slot takes, by their positions. */
};

/* Call an op slot, such as `activation.softmax`. One that is missing declines. */
#define CALL_SLOT(device, slot, args)                                                              \
    ((device)->slots.slot ? (device)->slots.slot((device)->queue, (args), last_error())            \
                          : CLARION_DECLINED)

/* A caller's OpenCL objects, for a handle to use in place of new ones. */
typedef struct adoption {
    const clarion_opencl_interop_table *table;
    struct _cl_context *context;
    struct _cl_command_queue *queue;
} adoption;

/* The caller holds the physical device's lock. `given` may be NULL. */
clarion_status device_open(physical_device *physical, const adoption *given,
                           const char *const *options, clarion_device **device);

/* "opencl:0 (its name)" */
short_text format_device(const clarion_device *device);

/* Refuse a dtype that is none, or that the device lacks. */
clarion_status device_check_dtype(const clarion_device *device, clarion_dtype dtype);

/* Order what `device` gets from now on after the work of another handle, if that is still open. */
clarion_status device_follow(clarion_device *device, handle_id other);

/* Whether a handle on the same physical device has this id. */
bool device_has_sibling(const clarion_device *device, handle_id id);

#endif
