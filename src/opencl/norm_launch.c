/* The programs of cl/norm/, and their arguments. */
#include <string.h>

#include "opencl/context.h"
#include "opencl/norm.h"
#include "opencl/schedule.h"

enum { ACTIVATIONS = 3, BUFFERS = ACTIVATIONS + NORM_VECTORS + 3, CONSTANTS = 5 };

typedef struct norm_variant {
    uint8_t direction;
    uint8_t phases;
    uint8_t is_frozen;
    uint8_t scale_dtype, bias_dtype;
    uint8_t parameter_access;
    geometry_variant geometry;
} norm_variant;

static void write_norm(source *s, const norm_variant *v, const char *path)
{
    const geometry_variant *g = &v->geometry;
    bool is_backward = g->operand_count == ACTIVATIONS;
    clarion_dtype compute = dtype_compute(g->dtypes[0]);
    geometry_write(s, g);
    source_define_int(s, "IS_BACKWARD", is_backward);
    source_define_int(s, "IS_FROZEN", v->is_frozen);
    source_define_int(s, "MEASURES", (v->phases & NORM_MEASURES) != 0);
    source_define_int(s, "APPLIES", (v->phases & NORM_APPLIES) != 0);
    source_define_int(s, "ALONG_CHANNELS", v->direction == NORM_ALONG_CHANNELS);
    source_define_int(s, "TILE",
                      s->queue->schedule == SCHEDULE_CPU ? NORM_CPU_TILE : NORM_GPU_TILE);
    storage_include(s, compute);
    storage_bind(s, "X", g->dtypes[0], g->access[0]);
    if (is_backward)
        storage_bind(s, "DY", g->dtypes[0], g->access[1]);
    storage_bind(s, "OUT", g->dtypes[0], g->access[g->operand_count - 1]);
    storage_bind(s, "SCALE", v->scale_dtype, v->parameter_access);
    storage_bind(s, "BIAS", v->bias_dtype, v->parameter_access);
    source_include(s, path, compute);
}

static void write_along(source *s, const void *variant)
{
    write_norm(s, variant, "norm/along.cl");
}

static void write_across(source *s, const void *variant)
{
    write_norm(s, variant, "norm/across.cl");
}

static void write_merge(source *s, const void *variant)
{
    write_norm(s, variant, "norm/merge.cl");
}

static const kernel_recipe along = {"norm_along", write_along};
static const kernel_recipe across = {"norm_across", write_across};
static const kernel_recipe merge = {"norm_merge", write_merge};

static bool starts_a_vector(const clarion_view *parameter, int width)
{
    return !parameter || (parameter->offset % width == 0 &&
                          parameter->buffer->alignment >= width * dtype_size(parameter->dtype));
}

static access_kind choose_parameter_access(const norm_plan *plan)
{
    const geometry *g = &plan->geometry;
    int width = g->variant.width;
    if (plan->direction == NORM_ALONG_POSITIONS)
        return ACCESS_BROADCAST;
    bool is_aligned =
        g->variant.access[0] == ACCESS_ALIGNED && g->nest.loops[0].size % width == 0 &&
        starts_a_vector(plan->args->scale, width) && starts_a_vector(plan->args->bias, width);
    return is_aligned ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS;
}

/* What a program does not touch is given one value, so that it makes no variants. */
static clarion_status find_kernel(clarion_queue *queue, const norm_plan *plan, int phases,
                                  kernel **k, clarion_message *error)
{
    const clarion_norm_args *args = plan->args;
    norm_variant v;
    memset(&v, 0, sizeof v);
    v.phases = (uint8_t)phases;
    v.scale_dtype = (uint8_t)(args->scale ? args->scale : args->x)->dtype;
    v.bias_dtype = args->bias ? (uint8_t)args->bias->dtype : v.scale_dtype;
    v.geometry = plan->geometry.variant;
    if (phases == NORM_MERGES) {
        memset(v.geometry.access, ACCESS_STRIDED, sizeof v.geometry.access);
        v.parameter_access = ACCESS_STRIDED;
        return kernel_find(queue, &merge, &v, sizeof v, k, error);
    }

    v.direction = (uint8_t)plan->direction;
    v.is_frozen = args->dy && norm_has(plan, CLARION_NORM_FROZEN);
    v.parameter_access = (uint8_t)choose_parameter_access(plan);
    if (phases == NORM_MEASURES && !v.is_frozen)
        v.geometry.access[v.geometry.operand_count - 1] = ACCESS_STRIDED;
    return kernel_find(queue, plan->direction == NORM_ACROSS_CHANNELS ? &across : &along, &v,
                       sizeof v, k, error);
}

/* A launch's units, and who takes them. */
typedef struct division {
    int64_t units, pieces, block, period;
    int64_t group_size;
    team_shape team;
} division;

static int64_t scratch_bytes_per_item(const norm_plan *plan)
{
    return 2 * dtype_size(dtype_compute(plan->args->x->dtype)) * plan->geometry.variant.width;
}

static division divide(const clarion_queue *queue, const kernel *k, const norm_plan *plan,
                       int phases)
{
    enum { STEPS_PER_MEMBER = 4 };
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    division d = {plan->units, plan->pieces, plan->block, plan->period, 1, {1, 1}};
    int64_t steps = plan->piece_steps;
    if (phases == NORM_MERGES) {
        int64_t samples = plan->group_count / plan->args->groups;
        d.units = samples * divide_up(plan->args->groups, plan->geometry.variant.width);
        d.pieces = plan->partial_rows / samples;
        steps = d.pieces * plan->group_cells;
        d.block = is_cpu ? divide_up(d.units, cpu_item_count(queue, d.units * steps)) : 1;
        d.period = 1;
    }
    if (is_cpu)
        return d;

    int64_t wanted = divide_up(steps, STEPS_PER_MEMBER);
    /* A gradient folds each row by itself, and members past a row's end would have nothing. */
    if (plan->rows_are_cells && plan->args->dy)
        wanted = min_i64(wanted, geometry_vectors_per_row(&plan->geometry));
    d.group_size = gpu_group_size(queue, k, scratch_bytes_per_item(plan));
    d.team = gpu_team_shape(d.group_size, wanted, d.units,
                            phases != NORM_MERGES && plan->direction != NORM_ACROSS_CHANNELS);
    return d;
}

static kernel_arg pack_work(index_struct *room, const norm_plan *plan, const division *d)
{
    const clarion_norm_args *args = plan->args;
    int64_t channels = args->x->shape[1];
    const int64_t rest[] = {
        !norm_has(plan, CLARION_NORM_UNCENTERED),
        norm_has(plan, CLARION_NORM_BY_VARIANCE),
        channels,
        plan->cells,
        plan->group_cells,
        norm_has(plan, CLARION_NORM_SPANS_BATCH) ? 0 : args->groups,
        plan->rows_are_cells,
        d->pieces,
        plan->piece_steps,
        plan->partial_rows * plan->cells,
        plan->group_count,
        plan->column_rows * channels,
        d->units,
        d->block,
        d->period,
        d->team.size,
        d->team.spacing,
    };
    const clarion_view *vectors[NORM_VECTORS];
    int64_t fields[NORM_VECTORS + COUNT_OF(rest)];
    norm_list_vectors(args, vectors);
    for (size_t i = 0; i < NORM_VECTORS; i++)
        fields[i] = vectors[i] ? vectors[i]->offset : 0;
    memcpy(fields + NORM_VECTORS, rest, sizeof rest);
    return index_struct_pack(room, plan->geometry.variant.index_bits, fields, COUNT_OF(fields));
}

typedef struct constants {
    cl_double wide[CONSTANTS];
    cl_float narrow[CONSTANTS];
} constants;

static kernel_arg pack_constants(constants *room, const norm_plan *plan)
{
    const clarion_norm_args *args = plan->args;
    double count = (double)plan->group_size;
    double taken = 1 - args->momentum;
    double correction = norm_has(plan, CLARION_NORM_UNBIASED_VAR) ? count / (count - 1) : 1;
    *room = (constants){.wide = {args->eps, count, args->momentum, taken, taken * correction}};
    for (size_t i = 0; i < CONSTANTS; i++)
        room->narrow[i] = (cl_float)room->wide[i];
    return args->x->dtype == CLARION_F64 ? ARG_VALUE(room->wide) : ARG_VALUE(room->narrow);
}

static kernel_arg buffer_or_null(const clarion_buffer *buffer)
{
    static const clarion_buffer none;
    return ARG_BUFFER(buffer ? buffer : &none);
}

static size_t list_buffers(kernel_arg *list, const norm_plan *plan, const norm_scratch *scratch,
                           int phases)
{
    const clarion_view *views[ACTIVATIONS + NORM_VECTORS] = {plan->args->x, plan->args->dy,
                                                             plan->args->out};
    norm_list_vectors(plan->args, views + ACTIVATIONS);
    /* Partials along channels have their scales in them already. */
    if (phases == NORM_MERGES && plan->direction == NORM_ALONG_CHANNELS)
        views[ACTIVATIONS] = NULL;

    size_t count = 0;
    for (; count < COUNT_OF(views); count++)
        list[count] = buffer_or_null(views[count] ? views[count]->buffer : NULL);
    list[count++] = buffer_or_null(scratch->partials);
    list[count++] = buffer_or_null(scratch->table);
    list[count++] = buffer_or_null(scratch->columns);
    return count;
}

clarion_status norm_launch(clarion_queue *queue, const norm_plan *plan, const norm_scratch *scratch,
                           int phases, clarion_message *error)
{
    kernel *k;
    TRY(find_kernel(queue, plan, phases, &k, error));
    division d = divide(queue, k, plan, phases);

    index_struct packed_geometry;
    index_struct packed_work;
    constants packed_constants;
    kernel_arg args[BUFFERS + 4];
    size_t count = list_buffers(args, plan, scratch, phases);
    args[count++] = geometry_pack(&packed_geometry, &plan->geometry);
    args[count++] = pack_work(&packed_work, plan, &d);
    args[count++] = pack_constants(&packed_constants, plan);
    if (queue->schedule == SCHEDULE_GPU)
        args[count++] = ARG_LOCAL(d.group_size * scratch_bytes_per_item(plan));

    int64_t teams = divide_up(d.units / d.period, d.block) * d.period;
    return kernel_launch(queue, k, args, count, divide_up(teams, d.group_size / d.team.size),
                         d.group_size, error);
}
