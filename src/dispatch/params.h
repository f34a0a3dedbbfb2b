/* Structs that start with their size, which may be that of another release. */
#ifndef DISPATCH_PARAMS_H
#define DISPATCH_PARAMS_H

#include "dispatch/op.h"

/* Fill in the `size` bytes at `sized` from `defaults`. NULL is allowed. */
void sized_init(void *sized, size_t size, const void *defaults);

/* Lay `given`, which may be NULL, over the defaults in `whole`. It may set no unknown field. */
clarion_status sized_read(const void *given, void *whole);

/* The same for an op's public params struct, whose defaults are those of its row. */
void params_init(const op_def *op, void *params, size_t size);
clarion_status params_read(const op_def *op, const void *given, void *whole);

/*
 * A copy of `params` in `room`, for a plugin: its size leaves out the appended attributes that are
 * at their defaults. NULL if the op has no attributes.
 */
const void *params_shorten(const op_def *op, const void *params, any_params *room);

#endif
