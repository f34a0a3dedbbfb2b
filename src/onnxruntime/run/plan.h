/* A partition made ready to run: fused, placed, and with its constants on the device. */
#ifndef ONNXRUNTIME_RUN_PLAN_H
#define ONNXRUNTIME_RUN_PLAN_H

#include "onnxruntime/base/settings.h"
#include "onnxruntime/graph/store.h"
#include "onnxruntime/run/handles.h"

/* A value's tensor in each location that has one. */
typedef struct binding {
    clarion_tensor *in[LOCATION_COUNT];
} binding;

/* It is valid for any input shapes, and runs change nothing in it but its random streams. */
typedef struct plan {
    graph graph;
    const provider_settings *settings;
    store_lease lease;   /* On the constants' tensors and the layers' weights. */
    binding *constants;  /* By the values' indices. */
    size_t sizing_nodes; /* The first so many must be computed to know the shapes of the rest. */
} plan;

/*
 * Finish a plan that has only its graph, as imported. Afterwards each constant has its digest, and
 * no longer its elements. Whatever the outcome, clear the plan in the end.
 */
clarion_status plan_make(plan *p, const provider_settings *settings, weight_store *store,
                         const handle_pair *h);

/* Log each node as a verbose line. */
void plan_log(const plan *p, const OrtLogger *logger);

/* Free a plan, and leave it zeroed. */
void plan_clear(plan *p);

void binding_clear(binding *b);

#endif
