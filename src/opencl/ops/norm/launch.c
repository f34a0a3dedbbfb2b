/* The programs of cl/ops/norm/, and their arguments. */
#include <string.h>

#include "opencl/launch/schedule.h"
#include "opencl/ops/norm/norm.h"
#include "opencl/runtime/queue.h"

#define BUFFER_NUMBER(type, name) BUFFER_##name,
enum { NORM_BUFFERS(BUFFER_NUMBER) BUFFER_COUNT };

typedef struct norm_variant {
    uint8_t vector_axis;
    uint8_t phases;
    uint8_t is_frozen;
    uint8_t scale_dtype, bias_dtype;
    uint8_t sum_bias_dtype; /* NONE without one. */
    uint8_t parameter_access;
    uint8_t thread_vectors; /* Not 0 for cl/ops/norm/in_registers.cl. */
    geometry_variant geometry;
} norm_variant;

static bool reads_x(int phases)
{
    return phases & (NORM_STATS | NORM_NORMALIZE);
}

static int width_of(const norm_plan *plan, int phases)
{
    return reads_x(phases) ? plan->geometry.variant.width : plan->combine_width;
}

/* gpu schedule: whether a row group's threads exchange single lanes, and not whole vectors. */
static bool reduces_lanes_first(norm_vector_axis vector_axis, int phases)
{
    return reads_x(phases) && vector_axis != NORM_OUTER_AXIS;
}

static void write_norm(source *s, const norm_variant *v, const char *path)
{
    const geometry_variant *g = &v->geometry;
    bool is_backward = g->operand_count == 3, has_residual = g->operand_count == 4;
    clarion_dtype compute = dtype_compute(g->dtypes[0]);
    geometry_write(s, g);
    source_define_int(s, "IS_BACKWARD", is_backward);
    source_define_int(s, "IS_FROZEN", v->is_frozen);
    source_define_int(s, "DOES_STATS", (v->phases & NORM_STATS) != 0);
    source_define_int(s, "DOES_NORMALIZE", (v->phases & NORM_NORMALIZE) != 0);
    source_define_int(s, "INNER_CHANNELS", v->vector_axis == NORM_INNER_CHANNELS);
    source_define_int(s, "TILE",
                      s->queue->schedule == SCHEDULE_CPU ? NORM_CPU_TILE : NORM_GPU_TILE);
    if (s->queue->schedule == SCHEDULE_GPU) {
        source_define_int(s, "OUTER_AXIS", v->vector_axis == NORM_OUTER_AXIS);
        source_define_int(s, "GROUP_LANES_EQUAL", reduces_lanes_first(v->vector_axis, v->phases));
        source_define_int(s, "REGISTER_VECTORS", v->thread_vectors);
    }
    storage_include(s, compute);
    storage_bind(s, "X", g->dtypes[0], g->access[0]);
    if (is_backward)
        storage_bind(s, "DY", g->dtypes[0], g->access[1]);
    storage_bind(s, "OUT", g->dtypes[0], g->access[g->operand_count - 1]);
    storage_bind(s, "SCALE", v->scale_dtype, v->parameter_access);
    storage_bind(s, "DSCALE", v->scale_dtype, ACCESS_CONTIGUOUS);
    storage_bind(s, "BIAS", v->bias_dtype, v->parameter_access);
    source_define_int(s, "HAS_RESIDUAL", has_residual);
    if (has_residual) {
        source_define_int(s, "HAS_SUM_BIAS", v->sum_bias_dtype != CLARION_DTYPE_NONE);
        storage_bind(s, "RESIDUAL", g->dtypes[0], g->access[1]);
        storage_bind(s, "SUM", g->dtypes[0], g->access[2]);
    }
    storage_bind(s, "SUM_BIAS", v->sum_bias_dtype ? v->sum_bias_dtype : v->bias_dtype,
                 v->parameter_access);
    source_include(s, path, compute);
}

static void write_inner_axis(source *s, const void *variant)
{
    write_norm(s, variant, "ops/norm/inner_axis.cl");
}

static void write_outer_axis(source *s, const void *variant)
{
    write_norm(s, variant, "ops/norm/outer_axis.cl");
}

static void write_in_registers(source *s, const void *variant)
{
    write_norm(s, variant, "ops/norm/in_registers.cl");
}

static void write_combine(source *s, const void *variant)
{
    write_norm(s, variant, "ops/norm/combine.cl");
}

static const kernel_recipe inner_axis_recipe = {"norm_inner_axis", write_inner_axis};
static const kernel_recipe outer_axis_recipe = {"norm_outer_axis", write_outer_axis};
static const kernel_recipe in_registers_recipe = {"norm_in_registers", write_in_registers};
static const kernel_recipe combine_recipe = {"norm_combine", write_combine};

static bool starts_a_vector(const clarion_view *parameter, int width)
{
    return !parameter || (parameter->offset % width == 0 &&
                          parameter->buffer->alignment >= width * dtype_size(parameter->dtype));
}

static access_kind choose_parameter_access(const norm_plan *plan)
{
    const geometry *g = &plan->geometry;
    int width = g->variant.width;
    if (plan->vector_axis == NORM_INNER_POSITIONS)
        return ACCESS_BROADCAST;
    bool is_aligned =
        g->variant.access[0] == ACCESS_ALIGNED && g->nest.loops[0].size % width == 0 &&
        starts_a_vector(plan->args->scale, width) && starts_a_vector(plan->args->bias, width) &&
        starts_a_vector(plan->addition->sum_bias, width);
    return is_aligned ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS;
}

/* Fields of the variant that a program does not use get a fixed value, to keep programs few. */
static clarion_status find_kernel(clarion_queue *queue, const norm_plan *plan, int phases,
                                  kernel **k, clarion_message *error)
{
    const clarion_norm_args *args = plan->args;
    norm_variant v;
    memset(&v, 0, sizeof v);
    clarion_dtype usual = args->dy ? dtype_compute(args->x->dtype) : args->x->dtype;
    v.scale_dtype = (uint8_t)(args->scale ? args->scale->dtype : usual);
    v.bias_dtype = args->bias ? (uint8_t)args->bias->dtype : v.scale_dtype;
    v.geometry = plan->geometry.variant;
    if (!reads_x(phases)) {
        v.vector_axis =
            phases == NORM_COMBINE && plan->group_cells > 1 ? NORM_INNER_CHANNELS : NORM_OUTER_AXIS;
        v.geometry.width = (uint8_t)plan->combine_width;
        memset(v.geometry.access, ACCESS_STRIDED, sizeof v.geometry.access);
        v.parameter_access = ACCESS_CONTIGUOUS;
        return kernel_find(queue, &combine_recipe, &v, sizeof v, k, error);
    }

    v.phases = (uint8_t)phases;
    if (plan->addition->sum_bias)
        v.sum_bias_dtype = (uint8_t)plan->addition->sum_bias->dtype;
    v.vector_axis = (uint8_t)plan->vector_axis;
    v.is_frozen = args->dy && norm_has(plan, CLARION_NORM_FROZEN);
    v.parameter_access = (uint8_t)choose_parameter_access(plan);
    if (phases == NORM_STATS && !v.is_frozen)
        v.geometry.access[v.geometry.operand_count - 1] = ACCESS_STRIDED;
    if (plan->is_whole && queue->schedule == SCHEDULE_GPU) {
        v.thread_vectors = (uint8_t)plan->registers.thread_vectors;
        return kernel_find(queue, &in_registers_recipe, &v, sizeof v, k, error);
    }
    return kernel_find(
        queue, plan->vector_axis == NORM_OUTER_AXIS ? &outer_axis_recipe : &inner_axis_recipe, &v,
        sizeof v, k, error);
}

/* How one launch is divided. The fields are those of norm_args. */
typedef struct launch_shape {
    int64_t cells, rows; /* Of the buffer that the kernel gets as `partials`. */
    int64_t tasks, chunks, row_chunks, block, task_stride;
    int64_t task_vectors; /* Vectors in a task. */
    int64_t group_size;   /* Of a work-group. */
    row_group_shape row_group;
} launch_shape;

int64_t norm_local_bytes(const norm_plan *plan, int width, int phases)
{
    int64_t lanes = reduces_lanes_first(plan->vector_axis, phases) ? 1 : width;
    return 2 * lanes * dtype_size(dtype_compute(plan->args->x->dtype));
}

static int64_t scratch_bytes_per_item(const norm_plan *plan, int phases)
{
    return norm_local_bytes(plan, width_of(plan, phases), phases);
}

clarion_status norm_work_group_size(clarion_queue *queue, const norm_plan *plan, int phases,
                                    int64_t *items, clarion_message *error)
{
    kernel *k;
    TRY(find_kernel(queue, plan, phases, &k, error));
    *items = gpu_group_size(queue, k, scratch_bytes_per_item(plan, phases));
    return CLARION_OK;
}

static launch_shape shape_combine(const clarion_queue *queue, const norm_plan *plan, int phases)
{
    int64_t width = plan->combine_width;
    launch_shape d = {plan->cells,      plan->partial_rows, .block = 1,
                      .task_stride = 1, .group_size = 1,    .row_group = {1, 1}};
    int64_t samples = plan->group_count / plan->args->groups;
    int64_t span = plan->group_cells > 1 ? plan->group_cells : width;
    if (phases == NORM_PARAM_GRADS) {
        d.cells = plan->args->x->shape[1];
        d.rows = plan->param_rows ? plan->param_rows : plan->partial_rows;
        samples = 1;
        span = width;
    }
    d.tasks = samples * divide_up(d.cells, span);
    d.chunks = d.rows / samples;
    d.task_vectors = d.chunks * divide_up(span, width);
    if (queue->schedule == SCHEDULE_CPU)
        d.block = divide_up(d.tasks, cpu_item_count(queue, d.tasks * d.task_vectors));
    return d;
}

static launch_shape shape_launch(const clarion_queue *queue, const kernel *k, const norm_plan *plan,
                                 int phases)
{
    enum { VECTORS_PER_THREAD = 4 };
    launch_shape d = {.cells = plan->cells,
                      .rows = plan->partial_rows,
                      .tasks = plan->tasks,
                      .chunks = plan->chunks,
                      .row_chunks = plan->row_chunks,
                      .block = plan->block,
                      .task_stride = plan->task_stride,
                      .task_vectors = plan->chunk_rows * plan->chunk_vectors,
                      .group_size = 1,
                      .row_group = {1, 1}};
    if (!reads_x(phases))
        d = shape_combine(queue, plan, phases);
    if (queue->schedule == SCHEDULE_CPU)
        return d;

    if (plan->is_whole && reads_x(phases)) {
        d.group_size = plan->work_group_size;
        d.row_group = plan->registers.row_group;
        d.row_chunks = plan->registers.row_threads;
        return d;
    }

    bool is_inner = plan->vector_axis != NORM_OUTER_AXIS;
    int64_t neighbours = geometry_vectors_per_row(&plan->geometry);
    if (!reads_x(phases)) {
        /* The partials are in the cache, so more work-groups gain more than coalescing does. */
        is_inner = phases == NORM_COMBINE && plan->group_cells > 1;
        neighbours = d.tasks / queue->device->info.compute_units;
    }
    d.group_size = gpu_group_size(queue, k, scratch_bytes_per_item(plan, phases));
    d.row_group = gpu_row_group_shape(d.group_size,
                                      gpu_threads_for(d.task_vectors, VECTORS_PER_THREAD, is_inner),
                                      neighbours, is_inner);
    return d;
}

static double item_cost(const clarion_queue *queue, const norm_plan *plan, const launch_shape *d,
                        int phases)
{
    enum { OPS_PER_ELEMENT = 6 }; /* A gradient loads two operands twice, and stores one. */
    int64_t tile = queue->schedule == SCHEDULE_CPU ? NORM_CPU_TILE : NORM_GPU_TILE;
    bool has_tiles = reads_x(phases) && plan->vector_axis == NORM_OUTER_AXIS;
    int64_t vectors =
        d->block * divide_up(d->task_vectors, d->row_group.size) * (has_tiles ? tile : 1);
    return vectors_cost(vectors, width_of(plan, phases), OPS_PER_ELEMENT);
}

static int64_t offset_or_zero(const clarion_view *view)
{
    return view ? view->offset : 0;
}

static norm_args make_indices(const norm_plan *plan, const launch_shape *d)
{
    const clarion_norm_args *args = plan->args;
    int64_t channels = args->x->shape[1];
    norm_args indices = {
        .sum_bias_offset = offset_or_zero(plan->addition->sum_bias),
        .is_centered = !norm_has(plan, CLARION_NORM_UNCENTERED),
        .is_by_variance = norm_has(plan, CLARION_NORM_BY_VARIANCE),
        .channels = channels,
        .cells = d->cells,
        .group_cells = plan->group_cells,
        .sample_groups = norm_has(plan, CLARION_NORM_SPANS_BATCH) ? 0 : args->groups,
        .rows_are_cells = plan->rows_are_cells,
        .chunks = d->chunks,
        .chunk_rows = plan->chunk_rows,
        .chunk_vectors = plan->chunk_vectors,
        .row_chunks = d->row_chunks,
        .partials_plane = d->rows * d->cells,
        .group_stats_plane = plan->group_count,
        .param_sums_plane = plan->param_rows * channels,
        .tasks = d->tasks,
        .block = d->block,
        .task_stride = d->task_stride,
        .row_group_size = d->row_group.size,
        .row_group_spacing = d->row_group.spacing,
    };
#define SET_OFFSET(type, name) indices.name##_offset = offset_or_zero(args->name);
    NORM_VECTORS(SET_OFFSET)
#undef SET_OFFSET
    return indices;
}

static norm_scalars make_scalars(const norm_plan *plan)
{
    const clarion_norm_args *args = plan->args;
    double count = (double)plan->group_elements;
    double correction = norm_has(plan, CLARION_NORM_UNBIASED_VAR) ? count / (count - 1) : 1;
    return (norm_scalars){
        .eps = args->eps,
        .count = count,
        .running_weight = args->momentum,
        .mean_weight = 1 - args->momentum,
        .var_weight = (1 - args->momentum) * correction,
    };
}

static kernel_arg optional_view(const clarion_view *view)
{
    return arg_optional_buffer(view ? view->buffer : NULL);
}

/* A kernel skips the work whose buffer is NULL, so a launch gets only those of its phases. */
static void list_buffers(kernel_arg list[BUFFER_COUNT], const norm_plan *plan,
                         const norm_scratch *scratch, int phases)
{
    clarion_norm_args args = *plan->args;
    norm_scratch own = *scratch;
    if (!(phases & plan->gradient_phase))
        args.dscale = args.dbias = NULL;
    /* With NORM_INNER_CHANNELS the partials have been multiplied by the scale already. */
    if (phases == NORM_COMBINE && plan->vector_axis == NORM_INNER_CHANNELS)
        args.scale = NULL;
    if (phases == NORM_PARAM_GRADS)
        own = (norm_scratch){.partials = own.param_sums ? own.param_sums : own.partials};

#define LIST_VIEW(type, name) list[BUFFER_##name] = optional_view(args.name);
#define LIST_ADDITION(type, name) list[BUFFER_##name] = optional_view(plan->addition->name);
#define LIST_SCRATCH(type, name) list[BUFFER_##name] = arg_optional_buffer(own.name);
    NORM_ACTIVATIONS(LIST_VIEW)
    NORM_VECTORS(LIST_VIEW)
    NORM_ADDITION(LIST_ADDITION)
    NORM_SCRATCH(LIST_SCRATCH)
#undef LIST_VIEW
#undef LIST_ADDITION
#undef LIST_SCRATCH
}

clarion_status norm_launch(clarion_queue *queue, const norm_plan *plan, const norm_scratch *scratch,
                           int phases, clarion_message *error)
{
    kernel *k;
    TRY(find_kernel(queue, plan, phases, &k, error));
    launch_shape d = shape_launch(queue, k, plan, phases);
    norm_args indices = make_indices(plan, &d);
    norm_scalars scalars = make_scalars(plan);

    index_struct packed_geometry;
    index_struct packed_indices;
    real_struct packed_scalars;
    kernel_arg args[BUFFER_COUNT + 4];
    list_buffers(args, plan, scratch, phases);
    size_t count = BUFFER_COUNT;
    args[count++] = geometry_pack(&packed_geometry, &plan->geometry);
    args[count++] = ARG_INDICES(&packed_indices, plan->geometry.variant.index_bits, indices);
    args[count++] = ARG_REALS(&packed_scalars, dtype_compute(plan->args->x->dtype), scalars);
    if (queue->schedule == SCHEDULE_GPU)
        args[count++] = ARG_LOCAL(d.group_size * scratch_bytes_per_item(plan, phases));

    int64_t row_groups = divide_up(d.tasks / d.task_stride, d.block) * d.task_stride;
    int64_t groups = divide_up(row_groups * d.row_group.size, d.group_size);
    launch_grid grid = {groups, d.group_size, item_cost(queue, plan, &d, phases)};
    return kernel_launch(queue, k, args, count, grid, error);
}
