/* A partition made ready to run: fused, placed, and with its constants on the device. */
#ifndef ONNXRUNTIME_PLAN_H
#define ONNXRUNTIME_PLAN_H

#include "onnxruntime/import.h"
#include "onnxruntime/lanes.h"

/* A value's elements, in each place that has them. */
typedef struct binding {
    clarion_tensor *in[PLACE_COUNT];
} binding;

/* It holds for any shapes, and runs do not change it. */
typedef struct plan {
    graph graph;
    value_list inputs;
    value_list outputs;
    binding *constants; /* By the values' indices. */
} plan;

/* Fill in a zeroed plan. Whatever the outcome, clear it afterwards. */
clarion_status plan_make(plan *p, const OrtGraph *source, const OrtNode *fused, const lane *l);

/* Log each node as a verbose line. */
void plan_log(const plan *p, const OrtLogger *logger);

void plan_clear(plan *p);

/* Copy `array` to each place where `v` is wanted. If there is none, bind only its shape. */
clarion_status binding_fill(binding *b, const value *v, const host_array *array, const lane *l);

void binding_clear(binding *b);

#endif
