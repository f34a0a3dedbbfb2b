/* nonzero_static: cl/ops/indexing/nonzero.cl, whose two passes have a scan between them. */
#include "opencl/launch/geometry.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/indexing/nonzero_args.h"

_Static_assert((int)MOST_COORDINATES == (int)MAX_RANK, "a coordinate for each axis");

enum { CPU_RUN_VECTORS = 64, GPU_RUN_VECTORS = 4 };

/* A result with more rows than this might overflow the 32-bit numbers of its tasks. */
#define MOST_NARROW_ROWS ((int64_t)1 << 29)

typedef struct nonzero_variant {
    uint8_t is_float;
    geometry_variant geometry;
} nonzero_variant;

static int64_t run_vectors(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? CPU_RUN_VECTORS : GPU_RUN_VECTORS;
}

static void write_nonzero(source *s, const void *variant)
{
    const nonzero_variant *v = variant;
    clarion_dtype bits = v->geometry.dtypes[0];
    geometry_write(s, &v->geometry);
    source_define_int(s, "RUN", run_vectors(s->queue));
    source_define_int(s, "MAGNITUDE", v->is_float ? INT64_MAX >> (64 - 8 * dtype_size(bits)) : -1);
    storage_bind(s, "X", bits, v->geometry.access[0]);
    source_include(s, "ops/indexing/nonzero.cl", bits);
}

static const kernel_recipe recipe = {"nonzero", write_nonzero};

typedef struct nonzero_plan {
    geometry geometry;
    kernel *kernel;
    nonzero_args args;
    nonzero_result result;
    scratch_tensor counts;
} nonzero_plan;

static clarion_status launch(clarion_queue *queue, const nonzero_plan *plan,
                             const clarion_view *outputs, int64_t task_count,
                             clarion_message *error)
{
    const geometry *g = &plan->geometry;
    index_struct packed_geometry, packed_args;
    kernel_arg args[] = {
        ARG_BUFFER(g->views[0]->buffer),
        ARG_BUFFER(plan->counts.view.buffer),
        arg_optional_buffer(outputs[0].buffer),
        ARG_BUFFER(outputs[1].buffer),
        geometry_pack(&packed_geometry, g),
        ARG_INDICES(&packed_args, g->variant.index_bits, plan->args),
        ARG_VALUE(plan->result),
        {0},
    };
    /* Listing takes an iteration or more for each lane. */
    int64_t cost = run_vectors(queue) * (plan->args.pass == NONZERO_LIST ? 4 : 1);
    task_grid tasks = {task_count, cost, g->variant.index_bits};
    return tasks_launch(queue, plan->kernel, args, COUNT_OF(args) - 1, tasks, error);
}

static clarion_status launch_all(clarion_queue *queue, nonzero_plan *plan,
                                 const clarion_view *outputs, clarion_message *error)
{
    const clarion_view *counts = &plan->counts.view;
    int64_t runs = plan->args.all_runs;
    int64_t padding =
        divide_up(plan->result.capacity, run_vectors(queue) * plan->geometry.variant.width);
    TRY(launch(queue, plan, outputs, runs, error));
    clarion_scan_args sums = {sizeof sums, CLARION_OP_CUMSUM, 0, counts, counts};
    if (runs > 1)
        TRY(opencl_scan(queue, &sums, error));
    plan->args.pass = NONZERO_LIST;
    return launch(queue, plan, outputs, runs + max_i64(padding, 1), error);
}

static void describe(nonzero_plan *plan, const clarion_queue *queue, const clarion_op_args *args)
{
    const geometry *g = &plan->geometry;
    const clarion_view *x = args->inputs, *indices = &args->outputs[0];
    int64_t runs = divide_up(geometry_vectors_per_row(g), run_vectors(queue));
    plan->args = (nonzero_args){
        .depth = (index_t)g->nest.depth,
        .runs = runs,
        .all_runs = runs * loop_nest_count(&g->nest, 1),
        .pass = NONZERO_COUNT,
        .rank = (index_t)x->rank,
    };
    for (size_t k = 0; k < x->rank; k++)
        plan->args.sizes[k] = x->shape[x->rank - 1 - k];
    plan->result = (nonzero_result){
        .capacity = x->rank ? indices->shape[0] : 0,
        .last_column = indices->offset + (indices->shape[1] - 1) * indices->strides[1],
        .row_stride = indices->strides[0],
        .column_stride = indices->strides[1],
        .count_offset = args->outputs[1].offset,
    };
}

clarion_status general_nonzero_static(clarion_queue *queue, const clarion_op_args *args,
                                      clarion_message *error)
{
    const clarion_nonzero_params *params = args->params;
    const clarion_view *x = args->inputs;
    if (!CLARION_ARGS_KNOWN(params) || x->rank > MAX_RANK || view_count(x) == 0 ||
        dtype_in(x->dtype, DTYPES_COMPLEX))
        return CLARION_DECLINED;

    clarion_view bits = view_as_bits(x);
    nonzero_plan plan = {.geometry = {.input_count = 1, .views = {&bits}}};
    geometry *g = &plan.geometry;
    loop_nest_make(&g->nest, g->views, 1, ALL_AXES, ROW_MAJOR_ORDER);
    geometry_choose(g, queue, choose_width(queue, dtype_size(x->dtype), dtype_size(x->dtype)));
    if (params->capacity > MOST_NARROW_ROWS)
        g->variant.index_bits = 64;
    nonzero_variant variant = {dtype_in(x->dtype, DTYPES_FLOAT), g->variant};
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &plan.kernel, error));

    describe(&plan, queue, args);
    TRY(scratch_create(&plan.counts, queue, &(shape){1, {plan.args.all_runs}}, CLARION_I64, error));
    clarion_status status = launch_all(queue, &plan, args->outputs, error);
    scratch_destroy(&plan.counts, queue);
    return status;
}
