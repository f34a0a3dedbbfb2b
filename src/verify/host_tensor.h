/* A dense, row-major tensor in host memory. */
#ifndef VERIFY_HOST_TENSOR_H
#define VERIFY_HOST_TENSOR_H

#include "core/layout.h"
#include "core/scalar.h"

/* Zeros, and so CLARION_DTYPE_NONE, stand for a tensor that is absent. */
typedef struct host_tensor {
    clarion_dtype dtype;
    bool is_scalar; /* It goes to an op as a host scalar: bool, i64, f64 or c128, of rank 0. */
    shape shape;
    int64_t count;
    char *data;
} host_tensor;

static inline bool host_is_present(const host_tensor *t)
{
    return t->dtype != CLARION_DTYPE_NONE;
}

static inline size_t host_bytes(const host_tensor *t)
{
    return (size_t)(t->count * dtype_size(t->dtype));
}

static inline char *host_element(const host_tensor *t, int64_t index)
{
    return t->data + index * dtype_size(t->dtype);
}

static inline clarion_scalar host_get(const host_tensor *t, int64_t index)
{
    return scalar_load(t->dtype, host_element(t, index));
}

static inline double host_real(const host_tensor *t, int64_t index)
{
    return scalar_real(host_get(t, index));
}

/* Converts as a cast does. */
static inline void host_set(const host_tensor *t, int64_t index, clarion_scalar value)
{
    scalar_store(value, t->dtype, host_element(t, index));
}

static inline void host_set_real(const host_tensor *t, int64_t index, double value)
{
    host_set(t, index, clarion_scalar_float(value));
}

/* The absolute value, or the modulus. */
double host_magnitude(const host_tensor *t, int64_t index);

/* Where the element with this row-major index lies. */
int64_t layout_offset(const layout *l, int64_t index);

/* The element that lands on `index` when `t` is broadcast to the shape `to`. */
clarion_scalar host_get_broadcast(const host_tensor *t, const shape *to, int64_t index);

/* Which result of a reduction of `s` over `axes`, a bit mask, takes the element at `index`. */
int64_t group_of(const shape *s, uint64_t axes, int64_t index);

shape shape_of_tensor(const clarion_tensor *tensor);

/* A new tensor on `device`, or a host scalar, with the contents of `t`. */
clarion_status host_upload(const host_tensor *t, clarion_device *device, clarion_tensor **tensor);

#endif
