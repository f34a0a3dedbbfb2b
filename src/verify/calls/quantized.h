/* A call on a quantised weight, as a host makes it. By name it would pack the weight in each run.
 */
#ifndef VERIFY_CALLS_QUANTIZED_H
#define VERIFY_CALLS_QUANTIZED_H

#include "verify/calls/spec.h"

typedef struct quantized_call {
    clarion_op op;
    clarion_packed_weight *weight; /* The owner releases it. */
    clarion_activation activation;
    bool is_gated, allows_int8;
    clarion_dtype dtype;
} quantized_call;

/* For any other op, `weight` stays NULL. */
clarion_status quantized_call_create(clarion_device *device, const call_spec *spec,
                                     clarion_tensor *const *inputs, quantized_call *call,
                                     clarion_message *error);

/* `inputs` has an entry for every input of the op. clarion_last_error() explains a failure. */
clarion_status quantized_call_run(clarion_device *device, const quantized_call *call,
                                  clarion_tensor *const *inputs, clarion_tensor **y);

#endif
