/*
 * How one run's inputs enter the device, and its outputs leave it.
 *
 * Where it can, the device works in ONNX Runtime's own memory: in a device value, or in host memory
 * that it shares. Anything else is copied. Nothing here waits, unless the host needs the elements
 * of a device value, or is about to overwrite an input.
 */
#ifndef ONNXRUNTIME_IO_BOUNDARY_H
#define ONNXRUNTIME_IO_BOUNDARY_H

#include "onnxruntime/graph/graph.h"
#include "onnxruntime/io/device_memory.h"
#include "onnxruntime/io/host_cache.h"

/* How a session reaches ONNX Runtime's memory. */
typedef struct memory_access {
    size_t shared_alignment; /* Host memory must have it to be shared. If 0, none is. */
    device_memory *device;   /* NULL unless the session's values are on the device. */
} memory_access;

/* An input that is no constant, or an output. */
typedef struct port {
    const value *value;
    bool has_array; /* An output has none until its shape is known. */
    host_array array;
    bool is_on_device;
    clarion_tensor *tensor; /* NULL, or a view of the array itself. */
    staged_cache staged;    /* If it has a tensor, that stands for the output. */
} port;

typedef struct boundary {
    OrtKernelContext *context;
    const memory_access *access;
    clarion_device *device;
    port *ports; /* The outputs in their order, and then the inputs. */
    size_t output_count, count;
} boundary;

/* Whatever the outcome, wait for the device in the end, and then close the boundary. */
clarion_status boundary_open(boundary *b, const graph *g, OrtKernelContext *context,
                             const memory_access *access, clarion_device *device);

/* The outputs are complete only after this, and only if `status`, the run's, is no failure. */
void boundary_close(boundary *b, clarion_status status);

/* NULL if `v` has none, or is NULL. */
port *boundary_port(const boundary *b, const value *v);

/* An input's elements on `device`, which may be the host's. They must not be written. */
clarion_status boundary_take(boundary *b, port *input, clarion_device *device,
                             clarion_tensor **tensor);

/* Have ONNX Runtime provide an output's array, unless it has done so. */
clarion_status boundary_allocate(boundary *b, port *output, const shape *s);

/* Whether the port's array overlaps none of those known so far. `except` may be NULL. */
bool boundary_is_apart(const boundary *b, const port *p, const port *except);

/* Give the port its `tensor`, if the device can work in its array. That must be apart. */
clarion_status boundary_share(boundary *b, port *p);

/* The same, if the array is apart and sharing it is worth the cost. */
clarion_status boundary_try_to_share(boundary *b, port *p);

/* Whether `result` may be a view of an input's array, which an output may overwrite. */
bool boundary_is_at_risk(const boundary *b, const port *output, const clarion_tensor *result);

/* Queue the move of `result`, which is on `device` and has the output's dtype, to the output. */
clarion_status boundary_give(boundary *b, port *output, clarion_device *device,
                             clarion_tensor *result);

#endif
