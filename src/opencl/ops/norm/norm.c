/* A norm's launches, in order. */
#include "opencl/ops/norm/norm.h"

#include "opencl/ops/slots.h"

/* A bound on the size of a norm kernel's arguments. Only the embedded profile may allow less. */
enum { ARGUMENT_BYTES = 640 };

static clarion_status create_scratch(clarion_queue *queue, const norm_plan *plan,
                                     norm_scratch *scratch, clarion_message *error)
{
    const clarion_view *x = plan->args->x;
    int64_t element_bytes = dtype_size(dtype_compute(x->dtype));
    int64_t partial_planes = plan->args->dy ? 2 : 3;
    if (plan->partial_rows)
        TRY(buffer_create(
            queue, (uint64_t)(partial_planes * plan->partial_rows * plan->cells * element_bytes),
            &scratch->partials, error));
    if (plan->has_group_stats)
        TRY(buffer_create(queue, (uint64_t)(2 * plan->group_count * element_bytes),
                          &scratch->group_stats, error));
    if (plan->param_rows)
        TRY(buffer_create(queue, (uint64_t)(2 * plan->param_rows * x->shape[1] * element_bytes),
                          &scratch->param_sums, error));
    return CLARION_OK;
}

static int first_phases(const norm_plan *plan)
{
    if (plan->is_whole)
        return NORM_STATS | NORM_NORMALIZE;
    return norm_has(plan, CLARION_NORM_FROZEN) && !plan->args->dy ? NORM_NORMALIZE : NORM_STATS;
}

static clarion_status launch_all(clarion_queue *queue, const norm_plan *plan, norm_scratch *scratch,
                                 clarion_message *error)
{
    TRY(create_scratch(queue, plan, scratch, error));
    TRY(norm_launch(queue, plan, scratch, first_phases(plan), error));
    if (plan->has_group_stats) {
        TRY(norm_launch(queue, plan, scratch, NORM_COMBINE, error));
        TRY(norm_launch(queue, plan, scratch, NORM_NORMALIZE, error));
    }
    if (plan->gradient_phase == NORM_PARAM_GRADS)
        TRY(norm_launch(queue, plan, scratch, NORM_PARAM_GRADS, error));
    return CLARION_OK;
}

/*
 * A chunk's size depends on the work-group's, whose limit is known only once the kernel is built.
 */
static clarion_status make_plan(norm_plan *plan, clarion_queue *queue,
                                const clarion_norm_args *args, const norm_addition *addition,
                                clarion_message *error)
{
    int64_t items = INT64_MAX;
    do {
        norm_plan_make(plan, queue, args, addition, items);
        if (queue->schedule == SCHEDULE_CPU)
            return CLARION_OK;
        TRY(norm_work_group_size(queue, plan, first_phases(plan), &items, error));
    } while (items < plan->work_group_size);
    return CLARION_OK;
}

clarion_status norm_run(clarion_queue *queue, const clarion_norm_args *args,
                        const norm_addition *addition, clarion_message *error)
{
    if (queue->device->max_parameter_bytes < ARGUMENT_BYTES)
        return CLARION_DECLINED;
    norm_plan plan;
    TRY(make_plan(&plan, queue, args, addition, error));
    norm_scratch scratch = {NULL};
    clarion_status status = launch_all(queue, &plan, &scratch, error);
    buffer_destroy(queue, scratch.partials);
    buffer_destroy(queue, scratch.group_stats);
    buffer_destroy(queue, scratch.param_sums);
    return status;
}

clarion_status opencl_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || op_route_of(args->op) != ROUTE_NORMALIZE)
        return CLARION_DECLINED;
    return norm_run(queue, args, &(norm_addition){NULL}, error);
}
