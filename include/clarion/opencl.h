/*
 * For hosts of the "opencl" backend: sharing queues and buffers with OpenCL code of their own, as
 * docs/interop.md describes, and the backend's extensions.
 *
 * It needs no OpenCL header or library. The structs below are those that cl_context, cl_device_id,
 * cl_command_queue and cl_mem point to, so those types pass without a cast.
 */
#ifndef CLARION_OPENCL_H
#define CLARION_OPENCL_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;

/**
 * Open a handle whose work goes into the caller's queue, in order with the caller's own commands.
 * `options` are as for clarion_device_open(). The call may wait for the queue.
 *
 * The handle retains the queue and its context, and finishes the queue when it is closed. Handles
 * share tensors if they have the same OpenCL context and device.
 *
 * @retval CLARION_ERR_UNSUPPORTED The queue is out of order, or on a sub-device.
 * @retval CLARION_ERR_NO_DEVICE   Its device is unusable; the message says why.
 */
CLARION_API clarion_status clarion_opencl_device_open(struct _cl_command_queue *queue,
                                                      const char *const *options,
                                                      clarion_device **device);

/**
 * The OpenCL objects behind any handle of this backend, without new references. A NULL pointer
 * means that this one is not wanted. The caller may enqueue commands on the queue.
 *
 * @retval CLARION_ERR_UNSUPPORTED The handle is another backend's.
 */
CLARION_API clarion_status clarion_opencl_device_get_queue(const clarion_device *device,
                                                           struct _cl_context **context,
                                                           struct _cl_device_id **id,
                                                           struct _cl_command_queue **queue);

/**
 * Make a tensor whose buffer is all of `memory`, a buffer or sub-buffer of the handle's context.
 * The view is as for clarion_tensor_view(). `memory` may be NULL if the tensor is empty.
 *
 * Nothing is copied. The buffer is retained until the tensor, its views and their work are gone,
 * and is never pooled. What fills it must be in the handle's queue already, or have ended.
 * Writing to a tensor on a CL_MEM_READ_ONLY buffer is refused.
 *
 * @retval CLARION_ERR_VALUE       It is of another context, or no buffer, or misaligned.
 * @retval CLARION_ERR_SHAPE       The view would reach outside it.
 * @retval CLARION_ERR_UNSUPPORTED It is CL_MEM_WRITE_ONLY.
 */
CLARION_API clarion_status clarion_opencl_tensor_wrap(clarion_device *device, clarion_dtype dtype,
                                                      const int64_t *shape, const int64_t *strides,
                                                      size_t rank, int64_t offset,
                                                      struct _cl_mem *memory,
                                                      clarion_tensor **tensor);

/**
 * The buffer behind a tensor, in which its offset and strides count; NULL if it has no bytes.
 *
 * It does not wait. Commands that the caller puts into the handle's queue next, to use the buffer
 * as `access` says, run after the work of all handles on it, and before their later work. Ask again
 * once another handle has used the tensor.
 *
 * There is no new reference: retain the buffer to keep it past the tensor and its views. Clarion
 * never reuses it for another tensor.
 */
CLARION_API clarion_status clarion_opencl_tensor_get_buffer(clarion_device *device,
                                                            clarion_tensor *tensor,
                                                            clarion_access access,
                                                            struct _cl_mem **memory);

/* Ask for the tables below with clarion_extension_find("opencl", ...). */

/** The name of the extension whose table is a clarion_opencl_cache_table. */
#define CLARION_OPENCL_CACHE "program-cache"

/** The state of the disk cache. Set `size` before asking. Grows at its end. */
typedef struct clarion_opencl_cache_usage {
    size_t size;
    uint64_t entries;
    uint64_t bytes;
    uint64_t limit_bytes;
    char folder[4096];  /**< Empty if no folder is named. */
    char disabled[256]; /**< Why the cache is not in use; empty if it is. */
} clarion_opencl_cache_usage;

/** The disk cache of compiled programs. It needs no device. `options` are a device's, or NULL. */
typedef struct clarion_opencl_cache_table {
    size_t size;
    clarion_status (*inspect)(const char *const *options, clarion_opencl_cache_usage *usage,
                              clarion_message *error);
    /** Delete the cache's own files, and no others. */
    clarion_status (*clear)(const char *const *options, clarion_message *error);
} clarion_opencl_cache_table;

/** The name of the extension whose table is a clarion_opencl_compiler_table. */
#define CLARION_OPENCL_COMPILER "compiler"

/** What tells a host that a slow call was compiling. */
typedef struct clarion_opencl_compiler_table {
    size_t size;
    /** The programs that this process has begun to compile, without those found in the cache. */
    uint64_t (*count_programs)(void);
    /** Those that a cache could not store, as on a full disk, or has evicted since their use. */
    uint64_t (*count_unkept)(void);
} clarion_opencl_compiler_table;

/** The name of the extension whose table is a clarion_opencl_tuning_table. */
#define CLARION_OPENCL_TUNING "tuning"

/**
 * A choice that changes how fast kernels run, and not whether they are right. The option `tuning`
 * takes "name:value,name:value". A later release may have more knobs and values. Grows at its end.
 */
typedef struct clarion_opencl_knob {
    size_t size;
    const char *name;
    const char *schedule; /**< "cpu" or "gpu". */
    const char *work;     /**< What shows its effect: "products", or "vectors" for other ops. */
    const char *meaning;
    const char *const *values; /**< And then NULL. */
} clarion_opencl_knob;

/** What `clarion tune` searches, and where it keeps the winners. */
typedef struct clarion_opencl_tuning_table {
    size_t size;
    /** One of the knobs, or NULL past the last. It lasts as the library does. */
    const clarion_opencl_knob *(*knob)(size_t index);
    /**
     * Make `tuning` the default of the handles that are opened from now on, in any process, on this
     * device and driver in this schedule ("cpu" or "gpu"). "off" deletes what was saved. `options`
     * are a device's, or NULL, and name the cache folder.
     *
     * @retval CLARION_ERR_VALUE The device, the schedule or the tuning is not this backend's.
     * @retval CLARION_ERR_IO    The cache is off, or cannot be written. What was saved stays.
     */
    clarion_status (*save)(const clarion_device_info *device, const char *schedule,
                           const char *tuning, const char *const *options, clarion_message *error);
} clarion_opencl_tuning_table;

CLARION_END_DECLS

#endif
