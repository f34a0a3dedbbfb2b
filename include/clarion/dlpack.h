/*
 * Exchanging tensors with other libraries through DLPack, without a copy. docs/interop.md has
 * examples. Include <dlpack/dlpack.h> only if you look inside the structs.
 *
 * Prefer the versioned functions. The others serve libraries that predate DLPack 1.0, whose struct
 * cannot say that memory is read-only.
 *
 * A library that was built without DLPack refuses every call with CLARION_ERR_UNSUPPORTED.
 */
#ifndef CLARION_DLPACK_H
#define CLARION_DLPACK_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/** Where an exported tensor's `data` is. The values are those of DLDeviceType. */
typedef enum clarion_dlpack_memory {
    CLARION_DLPACK_CPU = 1,   /**< At a host address. */
    CLARION_DLPACK_OPENCL = 4 /**< In a cl_mem of the handle's context. */
} clarion_dlpack_memory;

/** What an export can be asked for. The values are those of the struct's own `flags`. */
enum clarion_dlpack_flag {
    CLARION_DLPACK_READ_ONLY = 1, /**< The consumer must not write. */
    CLARION_DLPACK_COPY = 2       /**< A row-major copy, which is the consumer's alone. */
};

/**
 * Make a tensor of the memory that `managed` describes, and take `managed` over. It may be of any
 * version 1.x. If it is flagged read-only, so are the tensor and its views: see
 * clarion_tensor_is_read_only().
 *
 * Host memory goes to any device, by the rules of clarion_tensor_wrap(). A cl_mem follows those of
 * clarion_opencl_tensor_wrap(), and its `device_id` is ignored.
 *
 * Releasing the last tensor on this memory blocks until the queued work has ended and the memory
 * holds what was written. It then calls the deleter, on the same thread.
 *
 * @retval CLARION_ERR_UNSUPPORTED The major version, a flag or the kind of memory is unknown, or
 *                                 the device lacks the dtype.
 * @retval CLARION_ERR_DTYPE       Clarion has no such dtype.
 * After any error, `managed` is still the caller's, and its deleter has not been called.
 */
CLARION_API clarion_status clarion_dlpack_import_versioned(clarion_device *device,
                                                           struct DLManagedTensorVersioned *managed,
                                                           clarion_tensor **tensor);

/**
 * Wait, and describe the tensor's memory, which then lasts until the deleter is called. Any thread
 * may call that, once the consumer's own work on the memory has ended. The struct is of version
 * 1.0, which every consumer of 1.x takes.
 *
 * `flags` is 0 or a union of clarion_dlpack_flag, and the struct carries them. It is also flagged
 * read-only if the tensor is, unless it is a copy.
 *
 * CLARION_DLPACK_CPU maps the tensor, so all other use of its buffer is refused until the deleter
 * is called. CLARION_DLPACK_OPENCL shares it as clarion_opencl_tensor_get_buffer() does. A copy
 * leaves the tensor free.
 *
 * @retval CLARION_ERR_VALUE `memory` or a flag is unknown.
 * After any error, a deferred one too, nothing is exported.
 */
CLARION_API clarion_status clarion_dlpack_export_versioned(
    clarion_device *device, clarion_tensor *tensor, clarion_dlpack_memory memory, uint64_t flags,
    struct DLManagedTensorVersioned **managed);

/** As clarion_dlpack_import_versioned() with no flag set. */
CLARION_API clarion_status clarion_dlpack_import(clarion_device *device,
                                                 struct DLManagedTensor *managed,
                                                 clarion_tensor **tensor);

/**
 * As clarion_dlpack_export_versioned() with no flag asked for.
 *
 * @retval CLARION_ERR_VALUE The tensor is read-only, which the struct cannot say. A wrapped cl_mem
 *                           with CL_MEM_READ_ONLY says so itself, and passes as a cl_mem.
 */
CLARION_API clarion_status clarion_dlpack_export(clarion_device *device, clarion_tensor *tensor,
                                                 clarion_dlpack_memory memory,
                                                 struct DLManagedTensor **managed);

CLARION_END_DECLS

#endif
