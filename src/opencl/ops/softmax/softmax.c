/* The softmax family: cl/ops/softmax/. */
#include "opencl/ops/softmax/softmax.h"

#include "opencl/launch/registers.h"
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

static void plan_softmax(softmax_plan *plan, const clarion_queue *queue,
                         const clarion_softmax_args *args)
{
    enum { LIVE_VECTORS = 12 }; /* A slice of the line, its stats, and an exponential's terms. */
    geometry *g = &plan->geometry;
    int64_t compute_bytes = dtype_size(dtype_compute(args->output->dtype));
    int width = choose_width(queue, dtype_size(args->output->dtype), compute_bytes);
    width = register_width(queue, width, LIVE_VECTORS * compute_bytes);
    size_t count = 0;
    g->views[count++] = args->input;
    if (args->gradient)
        g->views[count++] = args->gradient;
    g->input_count = count;
    g->views[count++] = args->output;

    row_loops_make(g, count, args->axis);
    bool is_inner = row_axis_is_inner(row_axis_of_loop(g, 0), row_axis_of_loop(g, 1), width, width);
    plan->rows = row_plan_make(g, width, is_inner);
    geometry_choose(g, queue, width);
    plan->vector_bytes = width * compute_bytes;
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
