/* The softmax family: cl/ops/softmax/. */
#include "opencl/ops/softmax/softmax.h"

#include "opencl/ops/slots.h"
#include "opencl/runtime/queue.h"

void softmax_write_start(source *s, clarion_op op, bool is_inner, const geometry_variant *g)
{
    bool is_backward = g->operand_count == 3;
    geometry_write(s, g);
    source_define_int(s, "INNER_AXIS", is_inner);
    source_define_int(s, "IS_BACKWARD", is_backward);
    source_define_int(s, "IS_LOG",
                      op == CLARION_OP_LOG_SOFTMAX || op == CLARION_OP_LOG_SOFTMAX_BACKWARD);
    source_define_int(s, "NEGATES", op == CLARION_OP_SOFTMIN);
    storage_bind(s, "X", g->dtypes[0], g->access[0]);
    if (is_backward)
        storage_bind(s, "DY", g->dtypes[0], g->access[1]);
    storage_bind(s, "OUT", g->dtypes[0], g->access[g->operand_count - 1]);
}

/* Along the axis if its elements are the closest, unless that would leave most lanes empty. */
static bool runs_along(const loop *axis, const loop *other, int width)
{
    if (other->size == 1)
        return true;
    if (abs_i64(axis->strides[0]) <= abs_i64(other->strides[0]))
        return 4 * axis->size > width || other->size < width;
    return 4 * other->size <= width && axis->size >= width;
}

static void plan_softmax(softmax_plan *plan, const clarion_queue *queue,
                         const clarion_softmax_args *args)
{
    geometry *g = &plan->geometry;
    loop_nest *nest = &g->nest;
    clarion_dtype dtype = args->output->dtype;
    int width = choose_width(queue, dtype_size(dtype), dtype_size(dtype_compute(dtype)));
    size_t count = 0;
    g->views[count++] = args->input;
    if (args->gradient)
        g->views[count++] = args->gradient;
    g->input_count = count;
    g->views[count++] = args->output;

    loop_nest axis;
    loop_nest_make(&axis, g->views, count, (uint64_t)1 << args->axis, 0);
    loop_nest_make(nest, g->views, count, ~((uint64_t)1 << args->axis), 0);
    plan->is_inner = runs_along(&axis.loops[0], &nest->loops[0], width);
    if (nest->loops[0].size == 1)
        nest->depth = 0;
    nest->loops[nest->depth++] = axis.loops[0];
    geometry_move_loop(g, nest->depth - 1, plan->is_inner ? 0 : 1);
    geometry_choose(g, queue, width);

    int64_t per_row = geometry_vectors_per_row(g);
    plan->lines = plan->is_inner ? loop_nest_count(nest, 1) : per_row * loop_nest_count(nest, 2);
    plan->line_vectors = plan->is_inner ? per_row : nest->loops[1].size;
    plan->vector_bytes = width * dtype_size(dtype_compute(dtype));
}

clarion_status opencl_softmax(clarion_queue *queue, const clarion_softmax_args *args,
                              clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || op_route_of(args->op) != ROUTE_SOFTMAX ||
        args->output->rank > MAX_RANK)
        return CLARION_DECLINED;
    softmax_plan plan;
    plan_softmax(&plan, queue, args);
    return queue->schedule == SCHEDULE_CPU ? softmax_run_cpu(queue, args->op, &plan, error)
                                           : softmax_run_gpu(queue, args->op, &plan, error);
}
