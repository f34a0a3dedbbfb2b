/* A tensor's public properties. A NULL tensor has none: each query gives zero. */
#include "device/tensor.h"

clarion_device *clarion_tensor_device(const clarion_tensor *tensor)
{
    return tensor && tensor->storage ? tensor->storage->owner : NULL;
}

clarion_dtype clarion_tensor_dtype(const clarion_tensor *tensor)
{
    return tensor ? tensor->dtype : CLARION_DTYPE_NONE;
}

size_t clarion_tensor_ndim(const clarion_tensor *tensor)
{
    return tensor ? tensor->layout.shape.rank : 0;
}

const int64_t *clarion_tensor_shape(const clarion_tensor *tensor)
{
    return tensor ? tensor->layout.shape.sizes : NULL;
}

const int64_t *clarion_tensor_strides(const clarion_tensor *tensor)
{
    return tensor ? tensor->layout.strides : NULL;
}

int64_t clarion_tensor_offset(const clarion_tensor *tensor)
{
    return tensor ? tensor->layout.offset : 0;
}

int64_t clarion_tensor_numel(const clarion_tensor *tensor)
{
    return tensor ? shape_count(tensor_shape(tensor)) : 0;
}

size_t clarion_tensor_itemsize(const clarion_tensor *tensor)
{
    return clarion_dtype_size(clarion_tensor_dtype(tensor));
}

bool clarion_tensor_is_contiguous(const clarion_tensor *tensor)
{
    return tensor && layout_is_row_major(&tensor->layout);
}

bool clarion_tensor_is_read_only(const clarion_tensor *tensor)
{
    return tensor && tensor->storage && tensor->storage->is_read_only;
}

bool clarion_tensor_shares_buffer(const clarion_tensor *a, const clarion_tensor *b)
{
    return a && b && a->storage && a->storage == b->storage;
}
