/* A norm's launches, in order. */
#include "opencl/ops/norm/norm.h"

#include "opencl/ops/slots.h"

/* The most bytes of arguments that a kernel takes. Only the embedded profile may allow fewer. */
enum { PARAMETER_BYTES = 600 };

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

static int first_phases(const norm_plan *plan)
{
    if (plan->is_whole)
        return NORM_MEASURES | NORM_APPLIES;
    return norm_has(plan, CLARION_NORM_FROZEN) && !plan->args->dy ? NORM_APPLIES : NORM_MEASURES;
}

static clarion_status launch_all(clarion_queue *queue, const norm_plan *plan, norm_scratch *scratch,
                                 clarion_message *error)
{
    TRY(create_scratch(queue, plan, scratch, error));
    TRY(norm_launch(queue, plan, scratch, first_phases(plan), error));
    if (plan->has_table) {
        TRY(norm_launch(queue, plan, scratch, NORM_MERGES, error));
        TRY(norm_launch(queue, plan, scratch, NORM_APPLIES, error));
    }
    if (plan->gradient_phase == NORM_SUMS_GRADIENTS)
        TRY(norm_launch(queue, plan, scratch, NORM_SUMS_GRADIENTS, error));
    return CLARION_OK;
}

/* Only a compiled kernel knows its largest work-group, on which the size of a piece depends. */
static clarion_status make_plan(norm_plan *plan, clarion_queue *queue,
                                const clarion_norm_args *args, clarion_message *error)
{
    int64_t items = INT64_MAX;
    do {
        norm_plan_make(plan, queue, args, items);
        if (queue->schedule == SCHEDULE_CPU)
            return CLARION_OK;
        TRY(norm_work_group(queue, plan, first_phases(plan), &items, error));
    } while (items < plan->work_group);
    return CLARION_OK;
}

clarion_status opencl_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || !norm_table_supports(args->op) ||
        queue->device->max_parameter_bytes < PARAMETER_BYTES)
        return CLARION_DECLINED;
    norm_plan plan;
    TRY(make_plan(&plan, queue, args, error));
    norm_scratch scratch = {NULL};
    clarion_status status = launch_all(queue, &plan, &scratch, error);
    buffer_destroy(queue, scratch.partials);
    buffer_destroy(queue, scratch.table);
    buffer_destroy(queue, scratch.columns);
    return status;
}
