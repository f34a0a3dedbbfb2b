/* How a norm is divided among row groups. */
#include "opencl/launch/row_plan.h"
#include "opencl/launch/schedule.h"
#include "opencl/ops/norm/norm.h"
#include "opencl/runtime/queue.h"

enum { SAMPLES, CHANNELS, POSITIONS };

/* SUM_BATCH^2 of cl/math/kahan.cl: the most that outer_axis.cl can add in two levels of sums. */
enum { MAX_CHUNK_POSITIONS = 256 };

/* The most samples that are added, without Kahan summation, into one row of `param_sums`. */
enum { MAX_PARAM_TERMS = 64 };

/* The vectors that a thread needs besides x: coefficients, sums and temporaries. */
enum { STATE_VECTORS = 11 };

static norm_vector_axis choose_vector_axis(const clarion_norm_args *args, int width)
{
    const int64_t *sizes = args->x->shape;
    const int64_t *strides = args->x->strides;
    if (sizes[POSITIONS] == 1)
        return args->flags & CLARION_NORM_SPANS_BATCH ? NORM_OUTER_AXIS : NORM_INNER_CHANNELS;
    row_axis positions = {sizes[POSITIONS], strides[POSITIONS]};
    row_axis channels = {sizes[CHANNELS], strides[CHANNELS]};
    return row_axis_is_inner(positions, channels, width, width) ? NORM_INNER_POSITIONS
                                                                : NORM_OUTER_AXIS;
}

/* Add a loop of `size` iterations, which are `spacing` elements apart along `axis`. */
static void add_loop(geometry *g, int axis, int64_t size, int64_t spacing)
{
    bool is_first = g->nest.depth == 0;
    loop *added = &g->nest.loops[g->nest.depth++];
    added->size = size;
    /* A loop of size 1 has no real stride. Call it contiguous, so that it needs no new program. */
    for (size_t i = 0; i < g->nest.operand_count; i++)
        added->strides[i] = size == 1 ? is_first : g->views[i]->strides[axis] * spacing;
}

static bool wants_parameter_gradients(const norm_plan *plan)
{
    return plan->args->dscale || plan->args->dbias;
}

/* gpu schedule: every pass tests the same bounds, so compilers keep the results for each vector. */
static int64_t bounds_bytes(const norm_plan *plan, const clarion_queue *queue)
{
    enum { FOR_X = 8, FOR_X_AND_PARAMETERS = 16 };
    if (queue->profile->has_mask_registers)
        return 0;
    return plan->vector_axis == NORM_INNER_CHANNELS ? FOR_X_AND_PARAMETERS : FOR_X;
}

/* gpu schedule: whether a group fits in a row group's registers. See register_request. */
static bool fits_in_registers(norm_plan *plan, const clarion_queue *queue, int width, int64_t rows,
                              int64_t vectors, int64_t neighbours)
{
    /* Each channel's sums for dscale and dbias are two more operands. */
    bool has_param_sums = plan->args->dy && plan->vector_axis == NORM_INNER_CHANNELS;
    register_request request = {
        .group_size = plan->work_group_size,
        .vector_bytes =
            width * dtype_size(dtype_compute(plan->args->x->dtype)) + bounds_bytes(plan, queue),
        .operands = (int64_t)plan->geometry.input_count + (has_param_sums ? 2 : 0),
        /* Along an inner axis, the lanes of a coefficient or a sum are equal. */
        .other_vectors = plan->vector_axis == NORM_OUTER_AXIS ? STATE_VECTORS : 0,
        .rows = rows,
        .vectors = vectors,
        .neighbours = neighbours,
    };
    return !norm_has(plan, CLARION_NORM_FROZEN) &&
           register_plan_choose(&plan->registers, queue, &request);
}

/*
 * cpu schedule: whether there are enough groups, and short enough, for a core to take each whole.
 */
static bool takes_groups_whole(const norm_plan *plan, const clarion_queue *queue, int64_t vectors)
{
    if (norm_has(plan, CLARION_NORM_FROZEN) || vectors > 2 * item_vector_limit(queue))
        return false;
    int64_t cores = queue->device->info.compute_units;
    return cpu_item_count(queue, vectors) == 1 || plan->group_count >= 4 * cores;
}

/* Aim at `wanted` chunks. Rows are cut only if there are fewer rows than that. */
static void cut_into_chunks(norm_plan *plan, int64_t rows, int64_t per_row, int64_t wanted)
{
    plan->chunk_rows = divide_up(rows, wanted);
    plan->chunk_vectors = divide_up(per_row, divide_up(wanted, rows));
    plan->row_chunks = divide_up(per_row, plan->chunk_vectors);
    plan->chunks = divide_up(rows, plan->chunk_rows) * plan->row_chunks;
}

/* gpu schedule: 4 vectors for each thread, or up to 8 if the tensor's `vectors` fill the device. */
static int64_t gpu_chunk_vectors(const norm_plan *plan, const clarion_queue *queue, int64_t vectors)
{
    enum { MIN_PER_THREAD = 4, MAX_PER_THREAD = 8 };
    return plan->work_group_size *
           min_i64(max_i64(vectors / gpu_saturating_items(queue), MIN_PER_THREAD), MAX_PER_THREAD);
}

static void plan_inner_axis(norm_plan *plan, const clarion_queue *queue, int width)
{
    geometry *g = &plan->geometry;
    const int64_t *sizes = plan->args->x->shape;
    int64_t groups = plan->args->groups;
    int64_t group_channels = sizes[CHANNELS] / groups;
    bool is_inner_channels = plan->vector_axis == NORM_INNER_CHANNELS;
    int64_t length = is_inner_channels ? group_channels : sizes[POSITIONS];
    int64_t per_row = divide_up(length, width);
    int64_t group_rows = plan->group_elements / length;
    plan->is_whole = queue->schedule == SCHEDULE_CPU
                         ? takes_groups_whole(plan, queue, group_rows * per_row)
                         : fits_in_registers(plan, queue, width, group_rows, per_row, 0);
    plan->rows_are_cells = plan->is_whole && !is_inner_channels && group_channels > 1;
    plan->cells = is_inner_channels ? groups : sizes[CHANNELS];

    bool rows_are_samples = norm_has(plan, CLARION_NORM_SPANS_BATCH);
    int64_t task_channels = is_inner_channels || plan->rows_are_cells ? group_channels : 1;
    add_loop(g, is_inner_channels ? CHANNELS : POSITIONS, length, 1);
    if (rows_are_samples)
        add_loop(g, SAMPLES, sizes[SAMPLES], 1);
    else
        add_loop(g, CHANNELS, plan->rows_are_cells ? group_channels : 1, 1);
    add_loop(g, CHANNELS, sizes[CHANNELS] / task_channels, task_channels);
    add_loop(g, SAMPLES, rows_are_samples ? 1 : sizes[SAMPLES], 1);

    int64_t rows = g->nest.loops[1].size;
    int64_t uncut_tasks = loop_nest_count(&g->nest, 2);
    int64_t wanted =
        queue->schedule == SCHEDULE_CPU
            ? divide_up(cpu_item_count(queue, uncut_tasks * rows * per_row), uncut_tasks)
            : divide_up(rows * per_row,
                        gpu_chunk_vectors(plan, queue, uncut_tasks * rows * per_row));
    cut_into_chunks(plan, rows, per_row, plan->is_whole ? 1 : wanted);
    plan->tasks = uncut_tasks * plan->chunks;
    plan->partial_rows = g->nest.loops[3].size * plan->chunks;
}

static bool samples_continue_positions(const geometry *g)
{
    for (size_t i = 0; i < g->nest.operand_count; i++) {
        const clarion_view *view = g->views[i];
        if (view->strides[SAMPLES] != view->strides[POSITIONS] * view->shape[POSITIONS])
            return false;
    }
    return true;
}

/* gpu schedule: a thread takes more positions only while the device stays full. */
static int64_t gpu_chunk_positions(const norm_plan *plan, const clarion_queue *queue, int64_t tiles,
                                   int64_t vectors)
{
    enum { MIN_PER_THREAD = 4, MAX_PER_THREAD = 64 };
    int64_t threads =
        gpu_row_group_shape(plan->work_group_size, plan->work_group_size, tiles, false).size;
    return threads *
           min_i64(max_i64(vectors / gpu_saturating_items(queue), MIN_PER_THREAD), MAX_PER_THREAD);
}

static void plan_outer_axis(norm_plan *plan, const clarion_queue *queue, int width)
{
    geometry *g = &plan->geometry;
    const int64_t *sizes = plan->args->x->shape;
    bool is_one_run = norm_has(plan, CLARION_NORM_SPANS_BATCH) &&
                      (sizes[POSITIONS] == 1 || samples_continue_positions(g));
    int64_t positions = sizes[POSITIONS] * (is_one_run ? sizes[SAMPLES] : 1);
    int64_t samples = is_one_run ? 1 : sizes[SAMPLES];
    add_loop(g, CHANNELS, sizes[CHANNELS], 1);
    add_loop(g, sizes[POSITIONS] == 1 ? SAMPLES : POSITIONS, positions, 1);
    add_loop(g, SAMPLES, samples, 1);

    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t tiles =
        divide_up(sizes[CHANNELS], (int64_t)width * (is_cpu ? NORM_CPU_TILE : NORM_GPU_TILE));
    int64_t wanted = divide_up(positions, MAX_CHUNK_POSITIONS);
    /* A CPU may have so few tasks that they must divide evenly among its cores. */
    if (is_cpu)
        wanted = divide_up(round_up(wanted * tiles * samples, queue->device->info.compute_units),
                           tiles * samples);
    else if (plan->group_count == samples * sizes[CHANNELS])
        plan->is_whole = fits_in_registers(plan, queue, width, 1, positions, tiles);
    if (!is_cpu)
        wanted = divide_up(positions,
                           gpu_chunk_positions(plan, queue, tiles, samples * positions * tiles));
    cut_into_chunks(plan, positions, 1, plan->is_whole ? 1 : wanted);
    plan->cells = sizes[CHANNELS];
    plan->partial_rows = samples * plan->chunks;
    plan->tasks = plan->partial_rows * tiles;
}

/*
 * Give each row group its block of tasks. They are adjacent, unless it adds to `param_sums`: then
 * they are the same chunk of several samples.
 */
static void choose_blocks(norm_plan *plan, const clarion_queue *queue)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t vectors =
        geometry_vectors_per_row(&plan->geometry) * loop_nest_count(&plan->geometry.nest, 1);
    plan->task_stride = 1;
    plan->block = is_cpu ? divide_up(plan->tasks, cpu_item_count(queue, vectors)) : 1;
    if (plan->vector_axis != NORM_INNER_CHANNELS || !wants_parameter_gradients(plan))
        return;

    int64_t samples = plan->args->x->shape[SAMPLES];
    /* The registers for dscale and dbias leave a GPU a quarter of its usual occupancy. */
    if (!is_cpu && plan->is_whole)
        plan->block = max_i64(
            4 * plan->tasks * plan->registers.row_group.size / gpu_saturating_items(queue), 1);
    else if (!is_cpu)
        plan->block = divide_up(vectors, 4 * gpu_saturating_items(queue));
    plan->task_stride = plan->tasks / samples;
    plan->block = min_i64(min_i64(plan->block, samples), MAX_PARAM_TERMS);
    plan->param_rows = divide_up(samples, plan->block);
}

/*
 * geometry_choose() picks 32 bits only for tensors under 2^29 elements. Scratch memory is at most
 * three times their size, so it fits too. Only the offsets of the rank-1 tensors need a check.
 */
static uint8_t choose_index_bits(const norm_plan *plan)
{
#define VIEW_OF(type, name) plan->args->name,
    const clarion_view *vectors[] = {NORM_VECTORS(VIEW_OF) plan->addition->sum_bias};
#undef VIEW_OF
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (vectors[i] && vectors[i]->offset > INT32_MAX / 2)
            return 64;
    return plan->geometry.variant.index_bits;
}

/* dscale and dbias are stored by the first launch that has a channel's complete sums. */
static void choose_scratch(norm_plan *plan)
{
    bool is_inner_channels = plan->vector_axis == NORM_INNER_CHANNELS;
    plan->has_group_stats = !plan->is_whole && !norm_has(plan, CLARION_NORM_FROZEN);
    if (!wants_parameter_gradients(plan))
        plan->gradient_phase = 0;
    else if (plan->has_group_stats && norm_has(plan, CLARION_NORM_SPANS_BATCH))
        plan->gradient_phase = NORM_COMBINE;
    else if (!plan->has_group_stats && plan->vector_axis == NORM_INNER_POSITIONS &&
             plan->partial_rows == 1)
        plan->gradient_phase = NORM_STATS;
    else
        plan->gradient_phase = NORM_PARAM_GRADS;

    if (!plan->has_group_stats && (is_inner_channels || plan->gradient_phase != NORM_PARAM_GRADS))
        plan->partial_rows = 0;
}

static int choose_norm_width(const clarion_queue *queue, int64_t x_bytes, int64_t compute_bytes)
{
    /* Each lane has a bound to test, and with four of them the gradients spill. */
    if (queue->schedule == SCHEDULE_GPU && !queue->profile->has_mask_registers)
        return 2;
    return register_width(queue, choose_width(queue, x_bytes, compute_bytes),
                          (STATE_VECTORS + 1) * compute_bytes);
}

/* In the order of cl/ops/norm/operands.cl. A sum that is not wanted borrows the strides of out. */
static void list_operands(norm_plan *plan)
{
    const clarion_norm_args *args = plan->args;
    const norm_addition *addition = plan->addition;
    geometry *g = &plan->geometry;
    size_t count = 0;
    g->views[count++] = args->x;
    if (args->dy || addition->residual)
        g->views[count++] = args->dy ? args->dy : addition->residual;
    g->input_count = count;
    if (addition->residual)
        g->views[count++] = addition->sum ? addition->sum : args->out;
    g->views[count++] = args->out;
    g->nest.operand_count = count;
}

void norm_plan_make(norm_plan *plan, const clarion_queue *queue, const clarion_norm_args *args,
                    const norm_addition *addition, int64_t max_items)
{
    int64_t compute_bytes = dtype_size(dtype_compute(args->x->dtype));
    int width = choose_norm_width(queue, dtype_size(args->x->dtype), compute_bytes);
    *plan = (norm_plan){
        .args = args, .addition = addition, .vector_axis = choose_vector_axis(args, width)};
    if (queue->schedule == SCHEDULE_GPU)
        plan->work_group_size =
            min_i64(max_items, gpu_group_limit(queue, norm_local_bytes(plan, width, NORM_STATS)));
    plan->combine_width = (int)min_i64(width, choose_width(queue, compute_bytes, compute_bytes));
    plan->group_count = args->groups;
    if (!norm_has(plan, CLARION_NORM_SPANS_BATCH))
        plan->group_count *= args->x->shape[SAMPLES];
    plan->group_elements = view_count(args->x) / plan->group_count;

    geometry *g = &plan->geometry;
    list_operands(plan);
    (plan->vector_axis == NORM_OUTER_AXIS ? plan_outer_axis : plan_inner_axis)(plan, queue, width);
    geometry_choose(g, queue, width);
    g->variant.index_bits = choose_index_bits(plan);
    choose_blocks(plan, queue);
    plan->group_cells = plan->cells / args->groups;
    choose_scratch(plan);
}
