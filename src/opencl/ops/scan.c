/* Running sums: cl/ops/scan.cl. */
#include "opencl/launch/row_plan.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/scan_args.h"

/* Adjacent vectors that each thread of a row group takes at a time. */
enum { THREAD_VECTORS = 4 };

static bool has_row_groups(const clarion_queue *queue, bool is_inner)
{
    return queue->schedule == SCHEDULE_GPU && is_inner;
}

typedef struct scan_variant {
    uint8_t is_inner;
    geometry_variant geometry;
} scan_variant;

static void write_scan(source *s, const void *variant)
{
    const scan_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    clarion_dtype type = dtype_compute(g->dtypes[SCAN_X]);
    geometry_write(s, g);
    source_define_int(s, "INNER_AXIS", v->is_inner);
    if (has_row_groups(s->queue, v->is_inner))
        source_define_int(s, "THREAD_VECTORS", THREAD_VECTORS);
    source_define_int(s, "IS_INTEGER", type == CLARION_I64);
    storage_bind(s, "X", g->dtypes[SCAN_X], g->access[SCAN_X]);
    storage_bind(s, "OUT", g->dtypes[SCAN_OUT], g->access[SCAN_OUT]);
    if (type == CLARION_I64)
        source_include_op(s, "add", type);
    else
        source_include(s, "math/kahan.cl", type);
    source_include(s, "ops/scan.cl", type);
}

static const kernel_recipe recipe = {"scan", write_scan};
static const kernel_recipe row_group_recipe = {"scan_rows", write_scan};

typedef struct scan_plan {
    const clarion_view *input;
    const clarion_view *output;
    size_t axis;
    int width;
    row_plan rows;
    int64_t chunk_vectors;
    int64_t chunks;
} scan_plan;

/* Cutting a line into chunks costs a second read of it, so it is done only to fill the device. */
static int64_t choose_chunk_vectors(const clarion_queue *queue, const scan_plan *plan)
{
    enum { GPU_LEAST_VECTORS = 32, CPU_LEAST_VECTORS = 4096 };
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    if (has_row_groups(queue, plan->rows.is_inner)) {
        int64_t round = THREAD_VECTORS * gpu_group_limit(queue, 0);
        /* Each thread has THREAD_VECTORS loads in flight, so that fewer of them fill the device. */
        int64_t chunks = max_i64(tasks_at_once(queue) / round / plan->rows.lines, 1);
        return round_up(
            min_i64(divide_up(plan->rows.line_vectors, chunks), item_vector_limit(queue)), round);
    }
    int64_t even_share =
        divide_up(plan->rows.line_vectors, divide_up(tasks_at_once(queue), plan->rows.lines));
    int64_t least = is_cpu ? CPU_LEAST_VECTORS : GPU_LEAST_VECTORS;
    return min_i64(max_i64(even_share, least), item_vector_limit(queue));
}

static void plan_scan(scan_plan *plan, const clarion_queue *queue)
{
    clarion_dtype dtype = plan->input->dtype;
    plan->width = choose_width(queue, dtype_size(dtype), dtype_size(dtype_compute(dtype)));
    geometry g;
    g.views[0] = plan->input;
    g.views[1] = plan->output;
    row_loops_make(&g, 2, plan->axis);

    /* A scan avoids a short axis even if the other is short too. If both are, it takes its own. */
    row_axis axis = {plan->input->shape[plan->axis], plan->input->strides[plan->axis]};
    row_axis other = row_axis_of_loop(&g, 1);
    bool is_inner =
        row_wastes_lanes(other.size, plan->width) || row_axis_is_inner(axis, other, plan->width, 1);
    plan->rows = row_plan_make(&g, plan->width, is_inner);
    plan->chunk_vectors = min_i64(choose_chunk_vectors(queue, plan), plan->rows.line_vectors);
    plan->chunks = divide_up(plan->rows.line_vectors, plan->chunk_vectors);
}

/* The totals may keep axes from merging, so that the lines differ from those of the plan. */
static row_plan lay_out(geometry *g, const clarion_queue *queue, const scan_plan *plan)
{
    row_loops_make(g, SCAN_OPERANDS, plan->axis);
    g->nest.loops[0].strides[SCAN_TOTALS] = 0;
    row_plan rows = row_plan_make(g, plan->width, plan->rows.is_inner);
    geometry_choose(g, queue, plan->width);
    g->variant.access[SCAN_TOTALS] = ACCESS_STRIDED;
    g->variant.dtypes[SCAN_TOTALS] = (uint8_t)dtype_compute(plan->input->dtype);
    return rows;
}

static clarion_status launch(clarion_queue *queue, const scan_plan *plan,
                             const clarion_view *totals, enum scan_pass pass,
                             clarion_message *error)
{
    geometry g = {.input_count = SCAN_OUT, .views = {plan->input, totals, plan->output}};
    row_plan rows = lay_out(&g, queue, plan);
    scan_variant variant = {plan->rows.is_inner, g.variant};
    kernel *k;
    bool by_row_groups = has_row_groups(queue, plan->rows.is_inner);
    TRY(kernel_find(queue, by_row_groups ? &row_group_recipe : &recipe, &variant, sizeof variant,
                    &k, error));

    task_grid tasks = {rows.lines * plan->chunks, plan->chunk_vectors, g.variant.index_bits};
    int64_t element_bytes = dtype_size(g.variant.dtypes[SCAN_TOTALS]);
    int64_t group_size = by_row_groups ? gpu_group_size(queue, k, element_bytes) : 1;
    int64_t threads =
        min_i64(ceil_power_of_two(divide_up(tasks.vectors, THREAD_VECTORS)), group_size);

    scan_args indices = {
        .depth = (index_t)g.nest.depth,
        .pass = pass,
        .line_vectors = plan->rows.line_vectors,
        .chunk_vectors = plan->chunk_vectors,
        .chunks = plan->chunks,
        .chunk_stride = totals->strides[plan->axis],
        .tasks = tasks.count,
        .log2_threads = __builtin_ctzll((uint64_t)threads),
    };
    index_struct packed_geometry;
    index_struct packed_indices;
    kernel_arg args[SCAN_OPERANDS + 3] = {
        ARG_BUFFER(plan->input->buffer),
        ARG_BUFFER(totals->buffer),
        ARG_BUFFER(plan->output->buffer),
        geometry_pack(&packed_geometry, &g),
        ARG_INDICES(&packed_indices, g.variant.index_bits, indices),
    };
    if (!by_row_groups)
        return tasks_launch(queue, k, args, COUNT_OF(args) - 1, tasks, error);

    enum { OPS_PER_ELEMENT = 6 };
    args[COUNT_OF(args) - 1] = ARG_LOCAL(group_size * element_bytes);
    double cost = vectors_cost(divide_up(tasks.vectors, threads), plan->width, OPS_PER_ELEMENT);
    launch_grid grid = {divide_up(tasks.count * threads, group_size), group_size, cost};
    return kernel_launch(queue, k, args, COUNT_OF(args), grid, error);
}

static clarion_status scan_views(clarion_queue *queue, const clarion_view *input,
                                 const clarion_view *output, size_t axis, clarion_message *error)
{
    scan_plan plan = {.input = input, .output = output, .axis = axis};
    plan_scan(&plan, queue);
    /* A single pass never touches the totals, so the input stands in for them. */
    if (plan.chunks == 1)
        return launch(queue, &plan, input, SCAN_ONLY_PASS, error);

    scratch_tensor totals = {0};
    shape s = layout_of_view(input).shape;
    s.sizes[axis] = plan.chunks;
    TRY(scratch_create(&totals, queue, &s, dtype_compute(input->dtype), error));
    clarion_status status = launch(queue, &plan, &totals.view, SCAN_TOTALS_PASS, error);
    if (status == CLARION_OK)
        status = scan_views(queue, &totals.view, &totals.view, axis, error);
    if (status == CLARION_OK)
        status = launch(queue, &plan, &totals.view, SCAN_LAST_PASS, error);
    scratch_destroy(&totals, queue);
    return status;
}

/* A complex view as a real one, with a last axis for the two parts. It points into `l`. */
static clarion_view view_of_parts(const clarion_view *view, layout *l)
{
    *l = layout_of_view(view);
    l->offset *= 2;
    for (size_t axis = 0; axis < view->rank; axis++)
        l->strides[axis] *= 2;
    l->strides[l->shape.rank] = 1;
    l->shape.sizes[l->shape.rank++] = 2;
    return view_of_layout(l, view->buffer, dtype_part(view->dtype));
}

clarion_status opencl_scan(clarion_queue *queue, const clarion_scan_args *args,
                           clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->op != CLARION_OP_CUMSUM)
        return CLARION_DECLINED;
    bool is_complex = dtype_in(args->input->dtype, DTYPES_COMPLEX);
    if (args->input->rank + is_complex > MAX_RANK)
        return CLARION_DECLINED;
    if (!is_complex)
        return scan_views(queue, args->input, args->output, args->axis, error);

    layout layouts[2];
    clarion_view input = view_of_parts(args->input, &layouts[0]);
    clarion_view output = view_of_parts(args->output, &layouts[1]);
    return scan_views(queue, &input, &output, args->axis, error);
}
