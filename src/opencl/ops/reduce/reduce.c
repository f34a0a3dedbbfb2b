/*
 * The reduction engine. Vectors follow the memory order of the largest input, along a reduced axis
 * (is_inner) or a kept one. If the results are too few to occupy the device, the work for each is
 * split, as in split-K. The partial results of f32 rows meet within the launch, and a second pass
 * of the same engine combines any others.
 */
#include "opencl/launch/registers.h"
#include "opencl/launch/row_plan.h"
#include "opencl/launch/schedule.h"
#include "opencl/ops/reduce/source.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/mailboxes.h"

#include "cl/ops/reduce/args.h"

enum { GPU_VECTORS_PER_THREAD = 8 };

/* One launch. The views all have the expression's shape. */
typedef struct pass {
    clarion_op op;
    const clarion_expression_args *expression;
    uint32_t yield_count;
    uint32_t yields[2];
    uint64_t axes;
    int64_t divisor;
    const clarion_view *result; /* With strides of 0 on the reduced axes. */

    int64_t splits;
    bool is_joined; /* The splits meet within the launch. If not, `result` is the first one's. */
    clarion_buffer *positions;
} pass;

typedef struct pass_plan {
    geometry geometry;
    bool is_inner;
    bool can_join, reads_streams;
    size_t kept_from;
    int64_t tasks;
    int64_t task_vectors;
} pass_plan;

static clarion_dtype partial_dtype(const pass *p)
{
    return accumulator_dtype(p->op, p->expression->nodes[p->yields[0]].dtype);
}

static int64_t accumulator_bytes(const pass *p)
{
    return dtype_size(partial_dtype(p)) * (finds_position(p->op) ? 2 : 1);
}

static int largest_input(const clarion_expression_args *e)
{
    int largest = 0;
    int64_t most = 0;
    for (size_t i = 0; i < e->input_count; i++) {
        int64_t count = 1;
        for (size_t axis = 0; axis < e->inputs[i].rank; axis++)
            count *= e->inputs[i].strides[axis] ? e->inputs[i].shape[axis] : 1;
        if (count > most) {
            most = count;
            largest = (int)i;
        }
    }
    return largest;
}

static bool is_reduced(const loop_nest *nest, size_t k)
{
    return nest->loops[k].strides[nest->operand_count - 1] == 0;
}

/* Each stream repeats the expression's code, and only a plain one is bound by memory. */
static bool should_read_streams(const clarion_queue *queue, const pass *p, const geometry *g)
{
    enum { INPUT_AND_CAST = 2 };
    return queue->schedule == SCHEDULE_CPU && queue->device->runs_natively &&
           p->expression->node_count <= INPUT_AND_CAST && !finds_position(p->op) &&
           g->variant.access[0] == ACCESS_CONTIGUOUS;
}

/* The loops end up as: the one that vectors run along, then the reduced ones, then the kept. */
static void plan_pass(pass_plan *plan, const clarion_queue *queue, const pass *p)
{
    enum { LIVE_ACCUMULATORS = 6 };
    geometry *g = &plan->geometry;
    loop_nest *nest = &g->nest;
    int width = expression_choose_width(queue, p->expression, dtype_size(partial_dtype(p)));
    size_t view_count = expression_list_views(p->expression, g);
    g->views[view_count++] = p->result;
    loop_nest_make(nest, g->views, view_count, ALL_AXES, largest_input(p->expression));
    row_choose_vector_loop(g, width, width);

    plan->is_inner = is_reduced(nest, 0);
    plan->kept_from = 1;
    for (size_t k = 1; k < nest->depth; k++)
        if (is_reduced(nest, k))
            geometry_move_loop(g, k, plan->kept_from++);
    /* On an outer axis every lane has an accumulator, and threads exchange them all. */
    if (!plan->is_inner)
        width = register_width(queue, width, LIVE_ACCUMULATORS * accumulator_bytes(p));
    geometry_choose(g, queue, width);
    /* Results are few, and partial ones are not aligned. */
    g->variant.access[view_count - 1] = ACCESS_STRIDED;
    if (!plan->is_inner && nest->loops[0].strides[view_count - 1] == 1)
        g->variant.access[view_count - 1] = ACCESS_CONTIGUOUS;
    plan->reads_streams = should_read_streams(queue, p, g);
    /* A driver that cuts a loop short would leave values in the mailboxes. */
    plan->can_join = plan->is_inner && partial_dtype(p) == CLARION_F32 &&
                     !queue->device->needs[WORKAROUND_SHORT_LOOPS];

    int64_t kept = loop_nest_count(nest, plan->kept_from);
    int64_t reduced = loop_nest_count(nest, 1) / kept;
    plan->tasks = kept * (plan->is_inner ? 1 : geometry_vectors_per_row(g));
    plan->task_vectors = reduced * (plan->is_inner ? geometry_vectors_per_row(g) : 1);
}

static int64_t gpu_threads_wanted(const clarion_queue *queue, const pass_plan *plan,
                                  int64_t task_vectors)
{
    /*
     * On an inner axis a row group's loads coalesce, so it pays even when there are many results.
     */
    int64_t for_occupancy = divide_up(gpu_saturating_items(queue), plan->tasks);
    int64_t for_bounded_loops = divide_up(task_vectors, item_vector_limit(queue));
    int64_t most = gpu_threads_for(task_vectors, GPU_VECTORS_PER_THREAD / (plan->is_inner ? 2 : 1),
                                   plan->is_inner);
    return min_i64(most,
                   max_i64(max_i64(for_occupancy, for_bounded_loops), plan->is_inner ? 32 : 1));
}

/* On an outer axis a work-item takes a tile of adjacent tasks, so that it reads contiguous runs. */
static int64_t cpu_least_tile(const clarion_queue *queue, const pass_plan *plan)
{
    enum { SHORTEST = 16, MANY_VECTORS = 1 << 18 };
    /*
     * For data that is not in the cache, long runs are worth the splits that they make necessary.
     */
    if (plan->tasks * plan->task_vectors >= MANY_VECTORS)
        return longest_tile(plan->reads_streams);
    int64_t for_each_core = divide_up(plan->tasks, queue->device->info.compute_units);
    return min_i64(max_i64(for_each_core, SHORTEST), longest_tile(plan->reads_streams));
}

static int64_t cpu_splits(const clarion_queue *queue, const pass *p, const pass_plan *plan)
{
    /* A second launch, or waking a core, takes about as long as one core needs for this many nodes.
     */
    enum { LAUNCH_COST = 1 << 14 };
    int64_t cores = queue->device->info.compute_units;
    int64_t work_items =
        plan->is_inner ? plan->tasks : divide_up(plan->tasks, cpu_least_tile(queue, plan));
    int64_t vectors = plan->tasks * plan->task_vectors;
    int64_t gain = divide_up(work_items, cores) * (vectors / work_items) - vectors / cores;
    int64_t for_balance = gain > LAUNCH_COST / (int64_t)p->expression->node_count
                              ? divide_up(cpu_item_count(queue, vectors), work_items)
                              : 1;
    return max_i64(for_balance, divide_up(plan->task_vectors, 4 * item_vector_limit(queue)));
}

static int64_t gpu_splits(const clarion_queue *queue, const pass_plan *plan)
{
    int64_t row_group =
        gpu_row_group_shape(GPU_USUAL_GROUP, GPU_USUAL_GROUP, plan->tasks, plan->is_inner).size;
    /* A device that is half full gains too little to pay for a second pass. */
    if (2 * plan->tasks * row_group >= gpu_saturating_items(queue) &&
        plan->task_vectors <= row_group * item_vector_limit(queue))
        return 1;
    return min_i64(divide_up(gpu_threads_wanted(queue, plan, plan->task_vectors), row_group),
                   divide_up(plan->task_vectors, row_group * GPU_VECTORS_PER_THREAD));
}

static int64_t choose_splits(const clarion_queue *queue, const pass *p, const pass_plan *plan)
{
    enum { LEAST_SPLIT_VECTORS = 128, MOST_SPLITS = 4096 };
    int64_t wanted =
        queue->schedule == SCHEDULE_CPU ? cpu_splits(queue, p, plan) : gpu_splits(queue, plan);
    return min_i64(min_i64(wanted, MOST_SPLITS),
                   max_i64(plan->task_vectors / LEAST_SPLIT_VECTORS, 1));
}

static clarion_status find_kernel(clarion_queue *queue, const pass *p, const pass_plan *plan,
                                  kernel **k, clarion_message *error)
{
    reduce_variant variant;
    variant.op = p->op;
    variant.is_inner = plan->is_inner;
    variant.joins_splits = plan->can_join;
    variant.reads_streams = plan->reads_streams;
    variant.stores_value = !finds_position(p->op) || p->positions;
    size_t size = expression_variant_make(&variant.expression, p->expression, &plan->geometry);
    variant.expression.yield_count = p->yield_count;
    variant.expression.yields[0] = p->yields[0];
    variant.expression.yields[1] = p->yields[1];
    return kernel_find(queue, &reduce_recipe, &variant, offsetof(reduce_variant, expression) + size,
                       k, error);
}

static int64_t result_count(const pass *p)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < p->result->rank; axis++)
        count *= p->axes >> axis & 1 ? 1 : p->result->shape[axis];
    return count;
}

static clarion_status launch(clarion_queue *queue, const pass *p, const pass_plan *plan,
                             clarion_message *error)
{
    const geometry *g = &plan->geometry;
    expression_arguments arguments;
    kernel *k;
    expression_arguments_make(&arguments, p->expression);
    if (!expression_arguments_fit(queue, &arguments, g, sizeof(reduce_args) + 3 * sizeof(cl_long)))
        return CLARION_DECLINED;
    TRY(find_kernel(queue, p, plan, &k, error));

    int64_t split_vectors = divide_up(plan->task_vectors, p->splits);
    int64_t scratch_bytes = accumulator_bytes(p) * (plan->is_inner ? 1 : g->variant.width);
    int64_t block = 1;
    int64_t group_size = 1;
    int64_t groups;
    row_group_shape row_group = {1, 1};
    if (queue->schedule == SCHEDULE_CPU) {
        block = divide_up(plan->tasks, cpu_item_count(queue, plan->tasks * split_vectors));
        block = plan->is_inner ? block : max_i64(block, cpu_least_tile(queue, plan));
        groups = divide_up(plan->tasks, block) * p->splits;
    } else {
        group_size = gpu_group_size(queue, k, scratch_bytes);
        row_group = gpu_row_group_shape(group_size, gpu_threads_wanted(queue, plan, split_vectors),
                                        plan->tasks, plan->is_inner);
        groups = divide_up(plan->tasks * p->splits, group_size / row_group.size);
    }

    reduce_args indices = {
        .kept_from = (index_t)plan->kept_from,
        .depth = (index_t)g->nest.depth,
        .tasks = plan->tasks,
        .task_vectors = plan->task_vectors,
        .split_vectors = split_vectors,
        .split_stride = p->is_joined ? 0 : result_count(p),
        .joined_splits = p->is_joined ? p->splits : 0,
        .block = block,
        .row_group_size = row_group.size,
        .row_group_spacing = row_group.spacing,
        .divisor = p->divisor,
    };
    index_struct packed_geometry;
    index_struct packed_indices;
    kernel_arg *args = arguments.args;
    size_t count = arguments.count;
    args[count++] = ARG_BUFFER(p->result->buffer);
    if (p->positions)
        args[count++] = ARG_BUFFER(p->positions);
    cl_mem mail = NULL;
    if (plan->can_join)
        args[count++] = (kernel_arg){sizeof(cl_mem), &mail};
    args[count++] = geometry_pack(&packed_geometry, g);
    args[count++] = ARG_INDICES(&packed_indices, g->variant.index_bits, indices);
    if (queue->schedule == SCHEDULE_GPU)
        args[count++] = ARG_LOCAL(group_size * scratch_bytes);
    double cost =
        expression_cost(p->expression, g, block * divide_up(split_vectors, row_group.size));
    if (p->is_joined)
        TRY(mailboxes_begin_launch(queue, &mail, error));
    clarion_status status =
        kernel_launch(queue, k, args, count, (launch_grid){groups, group_size, cost}, error);
    if (p->is_joined)
        mailboxes_end_launch(queue, status);
    return status;
}

/* How many of `splits` of equal length are not empty. */
static int64_t filled_splits(const pass_plan *plan, int64_t splits)
{
    return divide_up(plan->task_vectors, divide_up(plan->task_vectors, splits));
}

/* Dense, in the memory order of the largest input, so that a vector of results is contiguous. */
static layout lay_out_partials(const pass *p)
{
    const clarion_view *leader = &p->expression->inputs[largest_input(p->expression)];
    layout l = layout_of_view(p->result);
    l.offset = 0;
    for (size_t axis = 0; axis < l.shape.rank; axis++) {
        l.strides[axis] = !(p->axes >> axis & 1);
        for (size_t other = 0; other < l.shape.rank; other++) {
            int64_t nearer = abs_i64(leader->strides[axis]) - abs_i64(leader->strides[other]);
            if (!(p->axes >> other & 1) && (nearer > 0 || (nearer == 0 && other > axis)))
                l.strides[axis] *= l.shape.sizes[other];
        }
    }
    return l;
}

/* The second pass. One reduced axis now counts the splits, and the others have size 1. */
static clarion_status combine_partials(clarion_queue *queue, const pass *whole, const pass *first,
                                       clarion_message *error)
{
    layout partials = layout_of_view(first->result);
    size_t split_axis = (size_t)__builtin_ctzll(whole->axes);
    for (size_t axis = 0; axis < partials.shape.rank; axis++)
        if (whole->axes >> axis & 1)
            partials.shape.sizes[axis] = axis == split_axis ? first->splits : 1;
    partials.strides[split_axis] = result_count(whole);

    clarion_dtype dtype = partial_dtype(whole);
    clarion_view inputs[] = {view_of_layout(&partials, first->result->buffer, dtype),
                             view_of_layout(&partials, first->positions, CLARION_I64)};
    clarion_node nodes[] = {{CLARION_NODE_INPUT, dtype, .count = 1, .operands = {0}},
                            {CLARION_NODE_INPUT, CLARION_I64, .count = 1, .operands = {1}}};
    uint32_t count = first->positions ? 2 : 1;
    clarion_expression_args stored = {sizeof stored, nodes, count, inputs, .input_count = count};
    clarion_view result = *whole->result;
    result.shape = partials.shape.sizes;

    pass second = {whole->op,   &stored,        count,   {0, count - 1},
                   whole->axes, whole->divisor, &result, .splits = 1};
    pass_plan plan;
    plan_pass(&plan, queue, &second);
    /* Its geometry is small, but the divisor is that of the whole. */
    if (whole->divisor > INT32_MAX)
        plan.geometry.variant.index_bits = 64;
    return launch(queue, &second, &plan, error);
}

static clarion_status reduce_in_two_passes(clarion_queue *queue, const pass *whole, int64_t splits,
                                           clarion_message *error)
{
    layout partials = lay_out_partials(whole);
    clarion_view values = view_of_layout(&partials, NULL, partial_dtype(whole));
    pass first = *whole;
    first.result = &values;
    first.divisor = 1;

    uint64_t count = (uint64_t)(splits * result_count(whole));
    clarion_status status =
        buffer_create(queue, count * (uint64_t)dtype_size(values.dtype), &values.buffer, error);
    if (status == CLARION_OK && finds_position(whole->op))
        status = buffer_create(queue, count * sizeof(cl_long), &first.positions, error);
    if (status == CLARION_OK) {
        /* The loops may merge differently for partial results, which changes task_vectors. */
        pass_plan plan;
        plan_pass(&plan, queue, &first);
        first.splits = filled_splits(&plan, splits);
        status = launch(queue, &first, &plan, error);
    }
    if (status == CLARION_OK)
        status = combine_partials(queue, whole, &first, error);
    buffer_destroy(queue, values.buffer);
    buffer_destroy(queue, first.positions);
    return status;
}

static clarion_op primitive_of(clarion_op op)
{
    switch (op) {
    case CLARION_OP_REDUCE_MEAN:
        return CLARION_OP_REDUCE_SUM;
    case CLARION_OP_REDUCE_ALL:
        return CLARION_OP_REDUCE_MIN;
    case CLARION_OP_REDUCE_ANY:
        return CLARION_OP_REDUCE_MAX;
    default:
        return op;
    }
}

clarion_status opencl_reduce(clarion_queue *queue, const clarion_reduce_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || op_route_of(args->op) != ROUTE_REDUCE ||
        !expression_is_supported(args->expression))
        return CLARION_DECLINED;

    const clarion_view *input = &args->expression->inputs[0];
    layout given = layout_of_view(args->result);
    layout space = layout_of_view(input);
    layout spread = layout_broadcast(&given, &space.shape);
    clarion_view result = view_of_layout(&spread, args->result->buffer, args->result->dtype);
    bool is_mean = args->op == CLARION_OP_REDUCE_MEAN;
    pass whole = {
        .op = primitive_of(args->op),
        .expression = args->expression,
        .yield_count = 1,
        .yields = {args->node},
        .axes = args->axes,
        .divisor = is_mean ? view_count(input) / view_count(args->result) : 1,
        .result = &result,
        .splits = 1,
    };

    pass_plan plan;
    plan_pass(&plan, queue, &whole);
    int64_t splits = choose_splits(queue, &whole, &plan);
    whole.is_joined = splits > 1 && plan.can_join && plan.tasks * splits <= MAILBOX_COUNT;
    if (whole.is_joined)
        whole.splits = filled_splits(&plan, splits);
    else if (splits > 1)
        return reduce_in_two_passes(queue, &whole, splits, error);
    return launch(queue, &whole, &plan, error);
}
