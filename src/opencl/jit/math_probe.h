/* Measuring a device's built-in roots and reciprocal. */
#ifndef OPENCL_JIT_MATH_PROBE_H
#define OPENCL_JIT_MATH_PROBE_H

#include "core/message.h"

typedef enum root_function { ROOT_SQRT, ROOT_RSQRT, ROOT_RECIPROCAL, ROOT_FUNCTIONS } root_function;

/* The functions in f32, and then in f64. Each one's position is its bit in a math_mode. */
enum { ROOT_COUNT = 2 * ROOT_FUNCTIONS };

#define ROOT_DOES_NOT_COMPILE (-1.0)

typedef struct probe_result {
    double ulps[ROOT_COUNT]; /* The worst error; infinite if a special value is wrong. */
} probe_result;

/*
 * What the probe finds on the queue's device. It runs once for a driver: the result is kept in
 * memory and in the disk cache. A failure says nothing about the built-ins, and is not kept.
 * Leaves queue->jit->math undefined.
 */
clarion_status math_probe(clarion_queue *queue, probe_result *result, clarion_message *error);

#endif
