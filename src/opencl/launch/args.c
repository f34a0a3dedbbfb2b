#include "opencl/launch/args.h"

#include "core/scalar.h"
#include "opencl/runtime/memory/buffer.h"

kernel_arg arg_optional_buffer(const clarion_buffer *buffer)
{
    static const clarion_buffer none;
    return ARG_BUFFER(buffer ? buffer : &none);
}

kernel_arg arg_indices_impl(index_struct *room, int index_bits, const index_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        index_struct_set(room, index_bits, i, fields[i]);
    return (kernel_arg){count * (size_t)index_bits / 8, room};
}

kernel_arg arg_reals_impl(real_struct *room, clarion_dtype dtype, const lane_t *fields,
                          size_t count)
{
    size_t size = (size_t)dtype_size(dtype);
    for (size_t i = 0; i < count; i++)
        scalar_store(clarion_scalar_float(fields[i]), dtype, room->bytes + i * size);
    return (kernel_arg){count * size, room};
}
