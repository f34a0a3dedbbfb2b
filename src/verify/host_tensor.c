#include "verify/host_tensor.h"

#include <math.h>

double host_magnitude(const host_tensor *t, int64_t index)
{
    clarion_scalar value = host_get(t, index);
    return hypot(scalar_real(value), value.imag);
}

int64_t layout_offset(const layout *l, int64_t index)
{
    int64_t place = l->offset;
    for (size_t axis = l->shape.rank; axis-- > 0;) {
        place += index % l->shape.sizes[axis] * l->strides[axis];
        index /= l->shape.sizes[axis];
    }
    return place;
}

clarion_scalar host_get_broadcast(const host_tensor *t, const shape *to, int64_t index)
{
    if (shape_equal(&t->shape, to))
        return host_get(t, index);
    layout dense = layout_row_major(&t->shape);
    layout spread = layout_broadcast(&dense, to);
    return host_get(t, layout_offset(&spread, index));
}

int64_t group_of(const shape *s, uint64_t axes, int64_t index)
{
    int64_t group = 0;
    int64_t stride = 1;
    for (size_t axis = s->rank; axis-- > 0;) {
        if (!(axes >> axis & 1)) {
            group += index % s->sizes[axis] * stride;
            stride *= s->sizes[axis];
        }
        index /= s->sizes[axis];
    }
    return group;
}

shape shape_of_tensor(const clarion_tensor *tensor)
{
    shape s = {.rank = clarion_tensor_ndim(tensor)};
    for (size_t axis = 0; axis < s.rank; axis++)
        s.sizes[axis] = clarion_tensor_shape(tensor)[axis];
    return s;
}

clarion_status host_upload(const host_tensor *t, clarion_device *device, clarion_tensor **tensor)
{
    if (t->is_scalar)
        return clarion_tensor_from_scalar(host_get(t, 0), tensor);
    return clarion_tensor_from_host(device, t->dtype, t->shape.sizes, t->shape.rank, t->data,
                                    host_bytes(t), tensor);
}
