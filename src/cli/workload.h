/* Inputs that suit an op, found by asking the op table, for timing it. */
#ifndef CLI_WORKLOAD_H
#define CLI_WORKLOAD_H

#include "core/layout.h"

enum { MAX_WORKLOAD_TENSORS = 16 };

typedef struct workload {
    clarion_call *call;
    clarion_tensor *inputs[MAX_WORKLOAD_TENSORS];
    clarion_tensor *outputs[MAX_WORKLOAD_TENSORS];
    size_t input_count;
    size_t output_count;
} workload;

/*
 * Give `w`, whose call is set, the op's required inputs. Each has this shape and dtype where the
 * op allows that; others are vectors along an axis, one value for each row, masks or indices.
 */
clarion_status workload_make_inputs(clarion_device *device, clarion_op op, clarion_dtype dtype,
                                    const shape *s, workload *w, clarion_message *error);

/* Queue the op. The first run makes the outputs, and later ones write into them. */
clarion_status workload_run(clarion_device *device, workload *w, clarion_message *error);

/* The size of all inputs and outputs. */
int64_t workload_bytes(const workload *w);

/* Whether the first output is a view of the first input, so that nothing was computed. */
bool workload_is_view(const workload *w);

void workload_free(workload *w);

#endif
