/* An expression inside a kernel: its variant, its source, and its arguments. */
#ifndef OPENCL_LAUNCH_EXPRESSION_H
#define OPENCL_LAUNCH_EXPRESSION_H

#include "opencl/launch/geometry.h"

/* The nodes are last, and only `node_count` of them belong to the variant. */
typedef struct expression_variant {
    geometry_variant geometry;
    uint8_t input_count;
    uint8_t output_count;
    uint8_t item_vectors; /* In the elementwise engine's gpu schedule. */
    /* Nodes that evaluate() hands back through pointers, in the reduction engine. */
    uint32_t yield_count;
    uint32_t yields[2];
    uint32_t output_nodes[MAX_EXPRESSION_OUTPUTS];
    uint32_t node_count;
    clarion_node nodes[MAX_EXPRESSION_NODES];
} expression_variant;

/* Whether it is within the limits, and has only ops that this plugin knows. */
bool expression_is_supported(const clarion_expression_args *e);

/* Make its inputs and outputs the first views, and return how many they are. */
size_t expression_list_views(const clarion_expression_args *e, geometry *g);

/* `least_widest` is the size of any value that the kernel has besides the nodes. */
int expression_choose_width(const clarion_queue *queue, const clarion_expression_args *e,
                            int64_t least_widest);

/* Fill in all but the yields, and return the variant's size in bytes. */
size_t expression_variant_make(expression_variant *v, const clarion_expression_args *e,
                               const geometry *g);

/*
 * Start a source with the geometry, and write:
 *
 *   EXPRESSION_PARAMETERS, EXPRESSION_ARGUMENTS   each empty or ending in a comma
 *   evaluate(EXPRESSION_PARAMETERS const geometry *g, cursor at, index_t vector, int lanes, ...)
 */
void expression_write(source *s, const expression_variant *v);

/* Of evaluating this many vectors. */
static inline double expression_cost(const clarion_expression_args *e, const geometry *g,
                                     int64_t vectors)
{
    return vectors_cost(vectors, g->variant.width, (int64_t)(e->node_count + e->output_count));
}

/* Whether the node can divide an integer by zero. */
static inline bool node_may_fault(const clarion_node *node)
{
    bool divides = node->op == CLARION_OP_FLOOR_DIVIDE || node->op == CLARION_OP_TRUNCATE_DIV ||
                   node->op == CLARION_OP_REMAINDER || node->op == CLARION_OP_FMOD ||
                   node->op == CLARION_OP_POW;
    return divides && dtype_in(node->dtype, DTYPES_INT);
}

/* A struct with a member for each scalar node, in order, aligned as C aligns them. */
typedef struct scalar_layout {
    int64_t end, alignment;
} scalar_layout;

#define SCALAR_LAYOUT_EMPTY ((scalar_layout){0, 1})

/* Returns the new member's offset. */
static inline int64_t scalar_layout_add(scalar_layout *members, clarion_dtype dtype)
{
    int64_t alignment = dtype_size(dtype_part(dtype));
    int64_t offset = round_up(members->end, alignment);
    *members = (scalar_layout){offset + dtype_size(dtype), max_i64(members->alignment, alignment)};
    return offset;
}

static inline int64_t scalar_layout_size(scalar_layout members)
{
    return round_up(members.end, members.alignment);
}

enum { MAX_ENGINE_ARGS = 5 }; /* That an engine may add to those of its expression. */

/* A kernel's arguments, which start with those for EXPRESSION_PARAMETERS. */
typedef struct expression_arguments {
    size_t count;
    kernel_arg args[MAX_LOOP_OPERANDS + 2 + MAX_ENGINE_ARGS];
    unsigned char scalars[MAX_EXPRESSION_SCALARS * MAX_ITEM_SIZE];
} expression_arguments;

void expression_arguments_make(expression_arguments *out, const clarion_expression_args *e);

/* Whether the device takes these, the geometry, and `more_bytes` of other arguments. */
bool expression_arguments_fit(const clarion_queue *queue, const expression_arguments *arguments,
                              const geometry *g, int64_t more_bytes);

#endif
