/* What the two schedules of the softmax family share. */
#ifndef OPENCL_OPS_SOFTMAX_SOFTMAX_H
#define OPENCL_OPS_SOFTMAX_SOFTMAX_H

#include "opencl/launch/row_plan.h"

typedef struct softmax_plan {
    geometry geometry;
    row_plan rows;
    int64_t vector_bytes; /* In the compute type. */
} softmax_plan;

/* Start a source with the geometry, the operands, and the macros of cl/ops/softmax/forms.cl. */
void softmax_write_start(source *s, clarion_op op, bool is_inner, const geometry_variant *g);

clarion_status softmax_run_cpu(clarion_queue *queue, clarion_op op, const softmax_plan *plan,
                               clarion_message *error);
clarion_status softmax_run_gpu(clarion_queue *queue, clarion_op op, const softmax_plan *plan,
                               clarion_message *error);

#endif
