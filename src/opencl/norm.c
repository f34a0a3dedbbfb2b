/* A norm's launches, in order. */
#include "opencl/norm.h"

#include "opencl/slots.h"

/* The most bytes of arguments that a kernel takes. Only the embedded profile may allow fewer. */
enum { PARAMETER_BYTES = 544 };

static clarion_status create_scratch(clarion_queue *queue, const norm_plan *plan,
                                     norm_scratch *scratch, clarion_message *error)
{
    const clarion_view *x = plan->args->x;
    int64_t lane = dtype_size(dtype_compute(x->dtype));
    int64_t partial_planes = plan->args->dy ? 2 : 3;
    if (plan->partial_rows)
        TRY(buffer_create(queue,
                          (uint64_t)(partial_planes * plan->partial_rows * plan->cells * lane),
                          &scratch->partials, error));
    if (plan->has_table)
        TRY(buffer_create(queue, (uint64_t)(2 * plan->group_count * lane), &scratch->table, error));
    if (plan->column_rows)
        TRY(buffer_create(queue, (uint64_t)(2 * plan->column_rows * x->shape[1] * lane),
                          &scratch->columns, error));
    return CLARION_OK;
}

/* A parameter's gradient is the sum of the rows of one plane of scratch. */
static clarion_status sum_plane(clarion_queue *queue, const norm_plan *plan,
                                const norm_scratch *scratch, int64_t plane,
                                const clarion_view *gradient, clarion_message *error)
{
    if (!gradient)
        return CLARION_OK;
    int64_t channels = gradient->shape[0];
    int64_t rows = scratch->columns ? plan->column_rows : plan->partial_rows;
    const int64_t strides[] = {channels, 1};
    clarion_view terms = {scratch->columns ? scratch->columns : scratch->partials,
                          plane * rows * channels,
                          (const int64_t[]){rows, channels},
                          strides,
                          2,
                          dtype_compute(plan->args->x->dtype)};
    clarion_view result = {
        gradient->buffer, gradient->offset, (const int64_t[]){1, channels}, strides, 2,
        gradient->dtype};

    clarion_node input = {CLARION_NODE_INPUT, terms.dtype, .count = 1};
    clarion_expression_args expression = {
        .size = sizeof expression,
        .nodes = &input,
        .node_count = 1,
        .inputs = &terms,
        .input_count = 1,
    };
    clarion_reduce_args sum = {
        .size = sizeof sum,
        .op = CLARION_OP_REDUCE_SUM,
        .expression = &expression,
        .axes = 1,
        .result = &result,
    };
    return opencl_reduce(queue, &sum, error);
}

static clarion_status launch_all(clarion_queue *queue, const norm_plan *plan, norm_scratch *scratch,
                                 clarion_message *error)
{
    const clarion_norm_args *args = plan->args;
    TRY(create_scratch(queue, plan, scratch, error));
    if (plan->is_whole) {
        TRY(norm_launch(queue, plan, scratch, NORM_MEASURES | NORM_APPLIES, error));
    } else if (norm_has(plan, CLARION_NORM_FROZEN)) {
        TRY(norm_launch(queue, plan, scratch, args->dy ? NORM_MEASURES : NORM_APPLIES, error));
    } else {
        TRY(norm_launch(queue, plan, scratch, NORM_MEASURES, error));
        TRY(norm_launch(queue, plan, scratch, NORM_MERGES, error));
        TRY(norm_launch(queue, plan, scratch, NORM_APPLIES, error));
    }
    TRY(sum_plane(queue, plan, scratch, 0, args->dbias, error));
    return sum_plane(queue, plan, scratch, 1, args->dscale, error);
}

clarion_status opencl_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || !norm_table_supports(args->op) ||
        queue->device->max_parameter_bytes < PARAMETER_BYTES)
        return CLARION_DECLINED;
    norm_plan plan;
    norm_plan_make(&plan, queue, args);
    norm_scratch scratch = {NULL};
    clarion_status status = launch_all(queue, &plan, &scratch, error);
    buffer_destroy(queue, scratch.partials);
    buffer_destroy(queue, scratch.table);
    buffer_destroy(queue, scratch.columns);
    return status;
}
