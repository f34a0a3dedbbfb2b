/* Whether roots and reciprocals come from the driver, or from Newton's iteration. */
#ifndef OPENCL_JIT_MATH_MODE_H
#define OPENCL_JIT_MATH_MODE_H

#include "opencl/jit/source.h"

/* A bit for each function and precision that uses Newton's iteration. Part of every program's key.
 */
typedef uint32_t math_mode;

/* The last step of making a queue, which can already launch kernels: set queue->jit->math. */
clarion_status math_mode_choose(clarion_queue *queue, const char *const *options,
                                clarion_message *error);

/* Define the macros that cl/math/real/roots.cl switches on. */
void math_mode_define(math_mode mode, source *s);

#endif
