/* Whether roots and reciprocals come from the driver, or from Newton's iteration. */
#ifndef OPENCL_JIT_MATH_MODE_H
#define OPENCL_JIT_MATH_MODE_H

#include "opencl/jit/source.h"

/*
 * A bit for each function and precision that uses Newton's iteration. It is in every kernel's key.
 */
typedef uint32_t math_mode;

/* Set the queue's math mode. It launches kernels, so call it last when making a queue. */
clarion_status math_mode_choose(clarion_queue *queue, const char *const *options,
                                clarion_message *error);

/* Define the macros that cl/math/real/roots.cl switches on. */
void math_mode_define(math_mode mode, source *s);

#endif
