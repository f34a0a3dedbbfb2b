/* Tensors: making them, describing them, and moving their elements to and from the host. */
#ifndef CLARION_TENSOR_H
#define CLARION_TENSOR_H

#include <clarion/device.h>

CLARION_BEGIN_DECLS

/**
 * A reference-counted, strided view of a buffer on a device. Its dtype, shape and strides never
 * change. Offsets and strides count elements, and a stride may be zero or negative.
 *
 * Two kinds of tensor have no buffer: a host scalar and a placeholder.
 */
typedef struct clarion_tensor clarion_tensor;

/** The highest rank that a tensor may have: 12 at present. */
CLARION_API size_t clarion_max_rank(void);

/** Make a row-major tensor with unspecified contents. `shape` may be NULL at rank 0. */
CLARION_API clarion_status clarion_tensor_create(clarion_device *device, clarion_dtype dtype,
                                                 const int64_t *shape, size_t rank,
                                                 clarion_tensor **tensor);

/** Make a row-major tensor from a copy of `data`, which is free again when the call returns. */
CLARION_API clarion_status clarion_tensor_from_host(clarion_device *device, clarion_dtype dtype,
                                                    const int64_t *shape, size_t rank,
                                                    const void *data, size_t bytes,
                                                    clarion_tensor **tensor);

/**
 * Make a row-major tensor whose buffer is the `bytes` at `data`, aligned for `dtype`.
 *
 * Nothing is copied on a device with CLARION_FEATURE_HOST_MEMORY. From now on, touch the memory
 * only while the tensor is mapped, and wrap no part of it again if either tensor will be written.
 * The memory may be read-only if the tensor is never written, nor mapped for writing.
 * `release`, if not NULL, is called once the tensor, its views and their work are all gone; it is
 * not called if this call fails.
 */
CLARION_API clarion_status clarion_tensor_wrap(clarion_device *device, clarion_dtype dtype,
                                               const int64_t *shape, size_t rank, void *data,
                                               size_t bytes, clarion_release_fn release, void *user,
                                               clarion_tensor **tensor);

/**
 * Make a host scalar: a number that can stand for an input of an elementwise op or an expression,
 * on any device. It takes its precision from the tensors that it meets, as Python's numbers do.
 */
CLARION_API clarion_status clarion_tensor_from_scalar(clarion_scalar value,
                                                      clarion_tensor **tensor);

/** Make a placeholder: a dtype and a shape without elements, for clarion_call_infer(). */
CLARION_API clarion_status clarion_tensor_placeholder(clarion_dtype dtype, const int64_t *shape,
                                                      size_t rank, clarion_tensor **tensor);

/**
 * Make another view of the buffer behind `base`, with its dtype. `offset` counts from the start
 * of the buffer, and NULL `strides` are row-major.
 *
 * @retval CLARION_ERR_SHAPE The view would reach outside the buffer, or a stride is past 2^56.
 */
CLARION_API clarion_status clarion_tensor_view(clarion_tensor *base, const int64_t *shape,
                                               const int64_t *strides, size_t rank, int64_t offset,
                                               clarion_tensor **view);

/**
 * The same, but with the buffer's bytes read as `dtype`, which `offset` and `strides` count.
 * Nothing is converted. The buffer must be aligned for `dtype`, as any is that Clarion has made.
 */
CLARION_API clarion_status clarion_tensor_view_as(clarion_tensor *base, clarion_dtype dtype,
                                                  const int64_t *shape, const int64_t *strides,
                                                  size_t rank, int64_t offset,
                                                  clarion_tensor **view);

/** Take one more reference, and return `tensor`. */
CLARION_API clarion_tensor *clarion_tensor_retain(clarion_tensor *tensor);

/**
 * Drop a reference; NULL is allowed. Safe while work on the tensor is in flight. It blocks only if
 * it ends a DLPack import, or closes a handle.
 */
CLARION_API void clarion_tensor_release(clarion_tensor *tensor);

/** The handle that made the buffer, without a new reference; NULL if there is no buffer. */
CLARION_API clarion_device *clarion_tensor_device(const clarion_tensor *tensor);
CLARION_API clarion_dtype clarion_tensor_dtype(const clarion_tensor *tensor);
CLARION_API size_t clarion_tensor_ndim(const clarion_tensor *tensor);
/** The sizes of the axes. This array and that of the strides last as the tensor does. */
CLARION_API const int64_t *clarion_tensor_shape(const clarion_tensor *tensor);
CLARION_API const int64_t *clarion_tensor_strides(const clarion_tensor *tensor);
CLARION_API int64_t clarion_tensor_offset(const clarion_tensor *tensor);
/** The number of elements: 1 at rank 0. */
CLARION_API int64_t clarion_tensor_numel(const clarion_tensor *tensor);
/** Bytes in one element. */
CLARION_API size_t clarion_tensor_itemsize(const clarion_tensor *tensor);
/** Whether the elements lie in row-major order without gaps. */
CLARION_API bool clarion_tensor_is_contiguous(const clarion_tensor *tensor);
/**
 * Whether its buffer is a read-only DLPack import or cl_mem. Every write to it, or to any view of
 * it, is then refused with CLARION_ERR_VALUE. A clarion_clone() is writable.
 */
CLARION_API bool clarion_tensor_is_read_only(const clarion_tensor *tensor);
/** Whether both are views of one buffer. */
CLARION_API bool clarion_tensor_shares_buffer(const clarion_tensor *a, const clarion_tensor *b);

/*
 * In the four transfers, `data` is dense, row-major and in the tensor's dtype, whatever the
 * tensor's strides, and `bytes` must be numel times itemsize.
 */

/**
 * Set the elements from `data`, which is free again when the call returns. The write itself may
 * still be queued then, as an op is.
 */
CLARION_API clarion_status clarion_tensor_write(clarion_device *device, clarion_tensor *tensor,
                                                const void *data, size_t bytes);

/** Queue that write. Keep `data` unchanged until a wait has passed it. */
CLARION_API clarion_status clarion_tensor_write_async(clarion_device *device,
                                                      clarion_tensor *tensor, const void *data,
                                                      size_t bytes);

/** Wait, and copy the elements to `data`. It is filled even if a deferred error is reported. */
CLARION_API clarion_status clarion_tensor_read(clarion_device *device, clarion_tensor *tensor,
                                               void *data, size_t bytes);

/** Queue that read. Leave `data` alone until a wait has passed it. */
CLARION_API clarion_status clarion_tensor_read_async(clarion_device *device, clarion_tensor *tensor,
                                                     void *data, size_t bytes);

/**
 * Wait, and give the host the address of the element at index zero; the others follow the strides.
 * An empty tensor gives NULL. Until it is unmapped, all other use of the buffer is refused.
 * After any error, a deferred one too, the tensor is not mapped.
 */
CLARION_API clarion_status clarion_tensor_map(clarion_device *device, clarion_tensor *tensor,
                                              clarion_access access, void **data);

/** End the mapping. Releasing the buffer's last tensor ends it too. */
CLARION_API clarion_status clarion_tensor_unmap(clarion_device *device, clarion_tensor *tensor);

CLARION_END_DECLS

#endif
