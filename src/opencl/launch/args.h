/*
 * A kernel's arguments, other than its buffers, are structs in a header under cl/, which both the
 * host and the kernel include. The host fills in the fields by name.
 *
 * A struct of cl_long and the like is passed as it is, by ARG_VALUE. The size of index_t and of
 * lane_t depends on the program, so the host has the widest form of each, and a struct of either is
 * narrowed on its way. Such a struct has fields of that one type only, or structs of them.
 */
#ifndef OPENCL_LAUNCH_ARGS_H
#define OPENCL_LAUNCH_ARGS_H

#include "core/loop_nest.h"
#include "opencl/jit/kernel.h"

typedef int64_t index_t;
typedef double lane_t;

/* Storage for a narrowed struct. The kernel_arg points into it. */
typedef union index_struct {
    cl_int narrow[(MAX_RANK + 1) * (MAX_LOOP_OPERANDS + 1)];
    cl_long wide[(MAX_RANK + 1) * (MAX_LOOP_OPERANDS + 1)];
} index_struct;

typedef struct real_struct {
    unsigned char bytes[8 * sizeof(cl_double)];
} real_struct;

/* A struct of index_t, for a program whose indices have 32 or 64 bits. */
#define ARG_INDICES(room, index_bits, args)                                                        \
    arg_indices_impl(room, index_bits, (const index_t *)&(args), ARG_FIELDS(args, (room)->wide))

/* A struct of lane_t, for a program that computes in `dtype`: f32 or f64. */
#define ARG_REALS(room, dtype, args)                                                               \
    arg_reals_impl(room, dtype, (const lane_t *)&(args), ARG_FIELDS(args, (room)->bytes))

/* A buffer that may be absent. The kernel then sees NULL. */
kernel_arg arg_optional_buffer(const clarion_buffer *buffer);

/* For the geometry, whose number of fields depends on the program too. */
static inline void index_struct_set(index_struct *room, int index_bits, size_t field, index_t value)
{
    if (index_bits == 32)
        room->narrow[field] = (cl_int)value;
    else
        room->wide[field] = value;
}

/* Private to the macros above. A struct that is too large for its room does not compile. */
#define ARG_FIELDS(args, room)                                                                     \
    (sizeof(char[sizeof(args) <= sizeof(room) ? (int)sizeof(args) : -1]) / sizeof(index_t))
kernel_arg arg_indices_impl(index_struct *room, int index_bits, const index_t *fields,
                            size_t count);
kernel_arg arg_reals_impl(real_struct *room, clarion_dtype dtype, const lane_t *fields,
                          size_t count);

#endif
