/* A graph in the plugin ABI's form, bound to its tensors. */
#ifndef EXPRESSION_PROGRAM_H
#define EXPRESSION_PROGRAM_H

#include "expression/typing.h"

typedef struct program_reduction {
    clarion_op op; /* 0 if there is none. */
    uint32_t node;
    uint64_t axes;
    clarion_tensor *result; /* With or without the reduced axes. */
} program_reduction;

typedef struct program {
    clarion_node *nodes; /* Every one is used. */
    size_t node_count;
    clarion_scalar *scalars;
    size_t scalar_count;
    clarion_tensor *inputs[MAX_EXPRESSION_INPUTS]; /* Stored tensors that broadcast to `space`. */
    size_t input_count;
    uint32_t output_nodes[MAX_EXPRESSION_OUTPUTS];
    clarion_tensor *const *outputs;
    size_t output_count;
    program_reduction reduction;
    const shape *space;
} program;

/* Fill in all but the space, the outputs, and the reduction's axes and result. */
clarion_status program_lower(const graph *g, const graph_types *types,
                             clarion_tensor *const *inputs, program *p);
void program_free(program *p);

/* Queue it: as one pass if the backend takes it, and otherwise node by node. */
clarion_status program_run(const program *p, clarion_device *device);

/* Whether it is one of the calls that backend/math.h marks as primitive. */
bool program_is_primitive(const program *p);

/* Offer it to the backend as it is. May return CLARION_DECLINED. */
clarion_status program_offer(const program *p, clarion_device *device);

/* Run each node on its own, by its rule where the backend declines it. */
clarion_status program_run_stepwise(const program *p, clarion_device *device);

/* Reduce a stored tensor of the reduced node's dtype, by a rule if the backend declines. */
clarion_status reduce_stepwise(const program_reduction *reduction, clarion_device *device,
                               const shape *space, clarion_tensor *operand);

#endif
