/* Whether a partition of a split model is likely to save more time than it costs. */
#ifndef ONNXRUNTIME_PASSES_PAYOFF_H
#define ONNXRUNTIME_PASSES_PAYOFF_H

#include "onnxruntime/graph/graph.h"

/* In microseconds, for one run. */
typedef struct payoff {
    double saving; /* Of its work on the device, against the CPU provider. */
    double cost;   /* Its launches, its transfers and its wait. */
    size_t launching_nodes;
    bool is_needed; /* The CPU provider may be unable to run one of its nodes. */
} payoff;

/*
 * Fill in one payoff for each stage, all zeroed beforehand. A node with a row belongs to the stage
 * of its first output.
 */
clarion_status estimate_payoffs(const graph *g, const size_t *value_stages,
                                const clarion_device_info *device, arena *scratch, payoff *payoffs);

#endif
