/* A call with its tensors on a device, to run as often as wanted. */
#ifndef VERIFY_CALLS_WORKLOAD_H
#define VERIFY_CALLS_WORKLOAD_H

#include "verify/calls/quantized.h"

typedef struct workload {
    clarion_call *call; /* One of these two is NULL. */
    clarion_expression *expression;
    quantized_call quantized; /* If it has a weight, it runs in place of `call`. */
    clarion_tensor *inputs[MAX_CASE_INPUTS];
    clarion_tensor *outputs[MAX_CASE_INPUTS];
    size_t input_count;
    size_t output_count; /* All that the call has. It may be lowered before the first run. */
} workload;

typedef enum workload_values {
    VALUES_UNSET,
    VALUES_RANDOM /* Those that no op refuses: floats in (0, 1), integers from 1, valid indices. */
} workload_values;

/* Whether the op accepts these attributes and inputs. It needs no device, and allocates no data. */
clarion_status workload_check(const call_spec *spec, clarion_message *error);

/* Make the inputs. Free the workload after a failure too. */
clarion_status workload_create(clarion_device *device, const call_spec *spec,
                               workload_values values, workload *w, clarion_message *error);

/* Queue the call. The first run makes the outputs, and later ones write into them. */
clarion_status workload_run(clarion_device *device, workload *w, clarion_message *error);

/* It is left empty, and may be freed again. */
void workload_free(workload *w);

#endif
