/* Tensors, from the inside. These functions trust their arguments. */
#ifndef DEVICE_TENSOR_H
#define DEVICE_TENSOR_H

#include "core/layout.h"
#include "device/storage.h"

typedef enum tensor_kind {
    TENSOR_STORED,
    TENSOR_PLACEHOLDER,
    TENSOR_HOST_SCALAR,
    TENSOR_TYPED_SCALAR /* A host scalar that keeps its dtype, as a rank-0 tensor does. */
} tensor_kind;

struct clarion_tensor {
    atomic_size_t references;
    tensor_kind kind;
    clarion_dtype dtype;
    layout layout;
    storage *storage;      /* Of a STORED tensor. */
    clarion_scalar scalar; /* Of either kind of scalar. */
};

static inline bool tensor_is_scalar(const clarion_tensor *t)
{
    return t->kind >= TENSOR_HOST_SCALAR;
}

static inline const shape *tensor_shape(const clarion_tensor *t)
{
    return &t->layout.shape;
}

static inline bool tensor_is_empty(const clarion_tensor *t)
{
    return shape_count(tensor_shape(t)) == 0;
}

/* A stored tensor for a slot. The view borrows from the tensor. */
static inline clarion_view tensor_as_view(const clarion_tensor *t)
{
    return view_of_layout(&t->layout, t->storage->buffer, t->dtype);
}

/* A host scalar by value, to pass as an input. Nothing may keep it. */
clarion_tensor tensor_of_scalar(clarion_scalar value);

clarion_status tensor_create(clarion_device *device, clarion_dtype dtype, const shape *s,
                             clarion_tensor **out);
clarion_status tensor_create_placeholder(clarion_dtype dtype, const shape *s, clarion_tensor **out);

/* Another view of a stored tensor's buffer, or a placeholder for one. `l` must lie within it. */
clarion_status tensor_create_view(const clarion_tensor *base, const layout *l,
                                  clarion_tensor **out);

/* A tensor of any dtype on a storage, which it retains. `l` is checked against its size. */
clarion_status tensor_create_on(storage *s, clarion_dtype dtype, const layout *l,
                                clarion_tensor **out);

/*
 * A tensor on host memory, whose lowest element is at `data` and whose highest ends `bytes` later.
 * What lies between its elements stays the host's. The caller must give its storage a loan.
 */
clarion_status tensor_wrap_strided(clarion_device *device, clarion_dtype dtype, const layout *l,
                                   void *data, int64_t bytes, clarion_tensor **out);

/* Refuse a layout that reaches outside the buffer of `base`. A placeholder has no bounds. */
clarion_status tensor_check_bounds(const clarion_tensor *base, const layout *l);

/* Refuse a tensor that is not stored on this handle's device. `name` is for the message. */
clarion_status tensor_check_device(const clarion_tensor *t, const clarion_device *device,
                                   const char *name);

/* Refuse a tensor that cannot be written, because its own elements overlap. */
clarion_status tensor_check_writable(const clarion_tensor *t, const char *name);

/* A cheap first test: if it is false, they do not overlap. */
static inline bool tensors_share_memory(const clarion_tensor *a, const clarion_tensor *b)
{
    const storage *s = a->storage, *t = b->storage;
    return s && t && (s == t || (s->origin && s->origin == t->origin));
}

bool tensors_may_overlap(const clarion_tensor *a, const clarion_tensor *b);

/*
 * Whether their buffers are two objects with bytes in common, as a buffer and its sub-buffer are.
 * A driver may keep a copy for each, so no kernel may write one and use the other, even elsewhere.
 */
bool tensors_have_aliased_buffers(const clarion_tensor *a, const clarion_tensor *b);

/* Queue a copy between stored tensors of one shape and dtype that do not overlap. */
clarion_status tensor_copy(clarion_device *device, clarion_tensor *target,
                           const clarion_tensor *source);

#endif
