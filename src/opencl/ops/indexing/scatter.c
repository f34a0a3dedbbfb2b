/*
 * The scatters, and the primitive scatter_add. cl/ops/indexing/scatter_args.h explains the terms.
 * A few cores can each afford to read all the slots. A GPU's many threads cannot, so it sorts them.
 */
#include <string.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/indexing/scatter_args.h"

_Static_assert((int)MOST_COMPONENTS == (int)MAX_RANK, "a component for each axis");

enum { CPU_RUN_VECTORS = 64, CPU_RUN_UPDATES = 256, LEAST_WIDTH = 2, MOST_WIDTH = 16 };

/* cpu schedule: a part has this much work, and owns blocks that span a few cache lines. */
enum { LEAST_PART_VECTORS = 2048, PART_BLOCK_BYTES = 512 };

/*
 * A scatter in the form that all of them take. The layouts have the shape of the updates. That of
 * the target gives each update's place if its index were zero.
 */
typedef struct scatter_job {
    layout layouts[SCATTER_OPERANDS];
    clarion_view views[SCATTER_OPERANDS];
    index_components components;
    clarion_scatter_reduction reduction;

    uint64_t slice_axes;
    update_range list;
    scratch_tensor slots, offsets, sorted, order;
} scatter_job;

static void set_operand(scatter_job *job, enum scatter_operand operand, const clarion_view *view,
                        const layout *l)
{
    job->layouts[operand] = *l;
    job->views[operand] = view_of_layout(&job->layouts[operand], view->buffer, view->dtype);
    if (operand != POSITIONS && job->reduction == CLARION_SCATTER_NONE)
        job->views[operand] = view_as_bits(&job->views[operand]);
}

static void make_loops(geometry *g, const scatter_job *job, size_t operands, uint64_t axes,
                       int leader)
{
    /* The target is read too, or written at scattered places: neither is for streaming. */
    g->input_count = operands;
    for (size_t i = 0; i < operands; i++)
        g->views[i] = &job->views[i];
    loop_nest_make(&g->nest, g->views, operands, axes, leader);
}

static int64_t run_updates(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? CPU_RUN_UPDATES : 1;
}

static void write_locate(source *s, const void *variant)
{
    const geometry_variant *g = variant;
    geometry_write(s, g);
    source_define_int(s, "RUN", run_updates(s->queue));
    source_define(s, "position_t", "%s", storage_element_name(g->dtypes[POSITIONS]));
    source_include(s, "ops/indexing/locate.cl", CLARION_DTYPE_NONE);
}

static const kernel_recipe locate_recipe = {"locate", write_locate};

static void extend(offset_bounds *bounds, int64_t size, int64_t stride)
{
    *(stride < 0 ? &bounds->least : &bounds->most) += max_i64(size - 1, 0) * stride;
}

static void find_bounds(scatter_job *job)
{
    for (size_t axis = 0; axis < job->views[UPDATES].rank; axis++) {
        int64_t size = job->slice_axes >> axis & 1 ? 1 : job->views[UPDATES].shape[axis];
        extend(&job->list.slots, size, job->views[TARGET].strides[axis]);
        extend(&job->list.offsets, size, job->views[UPDATES].strides[axis]);
    }
    for (int64_t k = 0; k < job->components.count; k++)
        extend(&job->list.slots, job->components.sizes[k], job->components.strides[k]);
}

/* Fill in the job's list and its slots, and its offsets unless the updates are evenly spaced. */
static clarion_status locate(clarion_queue *queue, scatter_job *job, clarion_message *error)
{
    geometry g;
    make_loops(&g, job, 1, ~job->slice_axes, ROW_MAJOR_ORDER);
    shape all = {1, {loop_nest_count(&g.nest, 0)}};
    job->list = (update_range){.count = all.sizes[0], .stride = g.nest.loops[0].strides[UPDATES]};
    find_bounds(job);
    TRY(scratch_create(&job->slots, queue, &all, CLARION_I64, error));
    if (g.nest.depth > 1)
        TRY(scratch_create(&job->offsets, queue, &all, CLARION_I64, error));

    make_loops(&g, job, SCATTER_OPERANDS, ~job->slice_axes, ROW_MAJOR_ORDER);
    geometry_choose(&g, queue, LEAST_WIDTH);
    /* One program serves all strides and dtypes of data. */
    memset(g.variant.access, ACCESS_STRIDED, SCATTER_OPERANDS);
    g.variant.dtypes[UPDATES] = g.variant.dtypes[TARGET] = CLARION_DTYPE_NONE;
    kernel *k;
    TRY(kernel_find(queue, &locate_recipe, &g.variant, sizeof g.variant, &k, error));

    int64_t row = g.nest.loops[0].size, run = min_i64(run_updates(queue), row);
    locate_args indices = {.depth = (index_t)g.nest.depth, .runs = divide_up(row, run)};
    index_struct packed_geometry, packed_indices;
    kernel_arg args[] = {
        ARG_BUFFER(job->views[POSITIONS].buffer),
        ARG_BUFFER(job->slots.view.buffer),
        arg_optional_buffer(job->offsets.view.buffer),
        ARG_FAULT,
        geometry_pack(&packed_geometry, &g),
        ARG_VALUE(job->components),
        ARG_INDICES(&packed_indices, g.variant.index_bits, indices),
        {0},
    };
    task_grid tasks = {indices.runs * loop_nest_count(&g.nest, 1), run * job->components.count,
                       g.variant.index_bits};
    return tasks_launch(queue, k, args, COUNT_OF(args) - 1, tasks, error);
}

typedef struct scatter_variant {
    uint8_t reduction;
    uint8_t by_rows;
    geometry_variant geometry;
} scatter_variant;

static int64_t run_vectors(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? CPU_RUN_VECTORS : 1;
}

static void write_scatter(source *s, const void *variant)
{
    static const char *const reducers[] = {NULL, "add", "multiply", "maximum", "minimum"};
    const scatter_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    clarion_dtype dtype = g->dtypes[TARGET];
    geometry_write(s, g);
    source_define_int(s, "RUN", run_vectors(s->queue));
    source_define_int(s, "BY_ROWS", v->by_rows);
    storage_bind(s, "UPDATES", dtype, g->access[UPDATES]);
    storage_bind(s, "TARGET", dtype, g->access[TARGET]);
    if (reducers[v->reduction]) {
        source_include_op(s, reducers[v->reduction], dtype);
        source_define(s, "REDUCE", "FN(op_%s)", reducers[v->reduction]);
    }
    source_include(s, "ops/indexing/scatter.cl", dtype);
}

static const kernel_recipe scatter_recipe = {"scatter", write_scatter};

typedef struct scatter_plan {
    geometry geometry;
    kernel *kernel;
    scatter_args args;
    int64_t vectors; /* In a task's run. */
} scatter_plan;

/* Whether every slot, and the offset of every update, is a multiple of `width`. */
static bool slices_are_aligned(const scatter_job *job, int width)
{
    int64_t strides = 0;
    for (size_t axis = 0; axis < job->views[UPDATES].rank; axis++)
        if (!(job->slice_axes >> axis & 1) && job->views[UPDATES].shape[axis] > 1)
            strides |= job->views[UPDATES].strides[axis] | job->views[TARGET].strides[axis];
    for (int64_t k = 0; k < job->components.count; k++)
        strides |= job->components.strides[k];
    return strides % width == 0;
}

static clarion_status plan_scatter(scatter_plan *plan, clarion_queue *queue, const scatter_job *job,
                                   clarion_message *error)
{
    geometry *g = &plan->geometry;
    make_loops(g, job, POSITIONS, job->slice_axes, TARGET);
    int64_t size = dtype_size(job->views[TARGET].dtype);
    bool by_rows = g->nest.loops[0].size > 1;
    geometry_choose(g, queue, by_rows ? choose_width(queue, size, size) : LEAST_WIDTH);
    for (size_t i = 0; i < POSITIONS; i++) {
        uint8_t *access = &g->variant.access[i];
        if (!by_rows)
            *access = ACCESS_STRIDED;
        else if (*access == ACCESS_ALIGNED && !slices_are_aligned(job, g->variant.width))
            *access = ACCESS_CONTIGUOUS;
    }
    /* A slice may be small where the tasks of all slices are too many for 32 bits. */
    if (view_count(&job->views[UPDATES]) >= INT32_MAX / 2)
        g->variant.index_bits = 64;

    plan->vectors = min_i64(run_vectors(queue), geometry_vectors_per_row(g));
    int64_t runs = divide_up(geometry_vectors_per_row(g), plan->vectors);
    plan->args = (scatter_args){
        .depth = (index_t)g->nest.depth,
        .runs = runs,
        .slice_tasks = runs * loop_nest_count(&g->nest, 1),
    };
    scatter_variant variant = {(uint8_t)job->reduction, by_rows, g->variant};
    return kernel_find(queue, &scatter_recipe, &variant, sizeof variant, &plan->kernel, error);
}

/* A task for each run of a slice, `count` times over. Each applies about `updates`. */
static clarion_status launch(clarion_queue *queue, const scatter_job *job, const scatter_plan *plan,
                             int64_t count, int64_t updates, clarion_message *error)
{
    const geometry *g = &plan->geometry;
    bool is_sorted = queue->schedule == SCHEDULE_GPU;
    index_struct packed_geometry, packed_args;
    enum { SHARED = 7 };
    kernel_arg args[SHARED + 2] = {
        ARG_BUFFER(job->views[TARGET].buffer),
        ARG_BUFFER(job->views[UPDATES].buffer),
        ARG_BUFFER((is_sorted ? &job->sorted : &job->slots)->view.buffer),
        arg_optional_buffer(job->offsets.view.buffer),
        geometry_pack(&packed_geometry, g),
        ARG_INDICES(&packed_args, g->variant.index_bits, plan->args),
        ARG_VALUE(job->list),
        arg_optional_buffer(job->order.view.buffer),
    };
    task_grid tasks = {count * plan->args.slice_tasks, updates * plan->vectors,
                       g->variant.index_bits};
    return tasks_launch(queue, plan->kernel, args, SHARED + is_sorted, tasks, error);
}

static clarion_status apply_by_parts(clarion_queue *queue, scatter_job *job, scatter_plan *plan,
                                     clarion_message *error)
{
    update_range *list = &job->list;
    int64_t row = plan->geometry.nest.loops[0].size;
    int64_t worthwhile = list->count * plan->vectors / LEAST_PART_VECTORS;
    int64_t parts = min_i64(divide_up(tasks_at_once(queue), plan->args.slice_tasks), worthwhile);
    plan->args.parts = max_i64(parts, 1);
    plan->args.part_shift =
        __builtin_ctzll((uint64_t)(PART_BLOCK_BYTES / dtype_size(job->views[TARGET].dtype)));

    /* A single element takes a few iterations, where a vector may take one for each lane. */
    int64_t most = row > 1 ? divide_up(item_vector_limit(queue), plan->vectors)
                           : item_vector_limit(queue) * MOST_WIDTH / 4;
    for (; list->first < list->count; list->first += most) {
        list->length = min_i64(most, list->count - list->first);
        TRY(launch(queue, job, plan, plan->args.parts, list->length, error));
    }
    return CLARION_OK;
}

static clarion_status sort_slots(clarion_queue *queue, scatter_job *job, clarion_message *error)
{
    const shape *all = &job->slots.layout.shape;
    TRY(scratch_create(&job->sorted, queue, all, CLARION_I64, error));
    TRY(scratch_create(&job->order, queue, all, CLARION_I64, error));
    clarion_top_k_params params = {sizeof params, .k = job->list.count};
    clarion_op_args args = {
        .size = sizeof args,
        .op = CLARION_OP_TOP_K,
        .params = &params,
        .inputs = &job->slots.view,
        .input_count = 1,
        .outputs = (clarion_view[]){job->sorted.view, job->order.view},
        .output_count = 2,
    };
    return general_top_k(queue, &args, error);
}

static clarion_status apply_sorted(clarion_queue *queue, scatter_job *job, const scatter_plan *plan,
                                   clarion_message *error)
{
    update_range *list = &job->list;
    TRY(sort_slots(queue, job, error));
    list->length = floor_power_of_two(item_vector_limit(queue)) / 2;
    TRY(launch(queue, job, plan, list->count, 2, error));
    if (job->reduction != CLARION_SCATTER_NONE)
        for (list->first = 2 * list->length; list->first < list->count; list->first += list->length)
            TRY(launch(queue, job, plan, 1, list->length, error));
    return CLARION_OK;
}

static clarion_status locate_and_apply(clarion_queue *queue, scatter_job *job,
                                       clarion_message *error)
{
    scatter_plan plan;
    TRY(locate(queue, job, error));
    TRY(plan_scatter(&plan, queue, job, error));
    return queue->schedule == SCHEDULE_CPU ? apply_by_parts(queue, job, &plan, error)
                                           : apply_sorted(queue, job, &plan, error);
}

/* The job has its operands, its components and its reduction. */
static clarion_status run_job(clarion_queue *queue, scatter_job *job, clarion_message *error)
{
    for (size_t axis = 0; axis < job->views[UPDATES].rank; axis++)
        if (job->views[POSITIONS].strides[axis] == 0 && job->views[TARGET].strides[axis] != 0)
            job->slice_axes |= (uint64_t)1 << axis;
    clarion_status status = locate_and_apply(queue, job, error);
    scratch_destroy(&job->slots, queue);
    scratch_destroy(&job->offsets, queue);
    scratch_destroy(&job->sorted, queue);
    scratch_destroy(&job->order, queue);
    return status;
}

/* Rank 0 counts as a row of one. */
static layout layout_of_rows(const clarion_view *view)
{
    return view->rank ? layout_of_view(view) : (layout){{1, {1}}, {1}, view->offset};
}

static clarion_status scatter_along(clarion_queue *queue, const clarion_scatter_add_args *args,
                                    clarion_scatter_reduction reduction, clarion_message *error)
{
    layout updates = layout_of_rows(args->updates), index = layout_of_rows(args->index);
    layout target = layout_of_rows(args->target);
    scatter_job job = {
        .components = {.count = 1,
                       .op = args->op,
                       .sizes = {target.shape.sizes[args->axis]},
                       .strides = {target.strides[args->axis]}},
        .reduction = reduction,
    };
    target.shape = updates.shape;
    target.strides[args->axis] = 0;
    set_operand(&job, UPDATES, args->updates, &updates);
    set_operand(&job, TARGET, args->target, &target);
    set_operand(&job, POSITIONS, args->index, &index);
    return run_job(queue, &job, error);
}

clarion_status opencl_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                  clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->target->rank > MAX_RANK)
        return CLARION_DECLINED;
    return scatter_along(queue, args, CLARION_SCATTER_ADD, error);
}

enum { INPUT_X, INPUT_INDEX, INPUT_UPDATES };

/* Copy x to the output, unless the call is for the rule, which widens halves that are reduced. */
static clarion_status start_from_x(clarion_queue *queue, const clarion_op_args *args,
                                   clarion_message *error)
{
    const clarion_scatter_params *params = args->params;
    const clarion_view *x = &args->inputs[INPUT_X], *out = args->outputs;
    const clarion_view *updates = &args->inputs[INPUT_UPDATES];
    if (!CLARION_ARGS_KNOWN(params) || params->reduction > CLARION_SCATTER_MIN ||
        x->rank > MAX_RANK || updates->rank > MAX_RANK || view_count(updates) == 0 ||
        (params->reduction != CLARION_SCATTER_NONE && dtype_in(x->dtype, DTYPES_HALF)))
        return CLARION_DECLINED;
    bool is_in_place = x->buffer == out->buffer && x->offset == out->offset;
    return is_in_place ? CLARION_OK : copy_view(queue, out, x, error);
}

clarion_status general_scatter_elements(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    TRY(start_from_x(queue, args, error));
    const clarion_scatter_params *params = args->params;
    int64_t rank = max_i64((int64_t)args->outputs->rank, 1);
    clarion_scatter_add_args along = {
        .op = args->op,
        .axis = (uint32_t)(params->axis < 0 ? params->axis + rank : params->axis),
        .updates = &args->inputs[INPUT_UPDATES],
        .index = &args->inputs[INPUT_INDEX],
        .target = args->outputs,
    };
    return scatter_along(queue, &along, params->reduction, error);
}

clarion_status general_scatter_nd(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error)
{
    TRY(start_from_x(queue, args, error));
    const clarion_scatter_params *params = args->params;
    const clarion_view *index = &args->inputs[INPUT_INDEX], *out = args->outputs;
    size_t last = index->rank - 1, indexed = (size_t)index->shape[last];
    scatter_job job = {
        .components = {.count = (cl_long)indexed, .step = index->strides[last], .op = args->op},
        .reduction = params->reduction,
    };
    for (size_t k = 0; k < indexed; k++) {
        job.components.sizes[k] = out->shape[k];
        job.components.strides[k] = out->strides[k];
    }

    layout updates = layout_of_view(&args->inputs[INPUT_UPDATES]);
    layout target = {.shape = updates.shape, .offset = out->offset};
    layout positions = {.shape = updates.shape, .offset = index->offset};
    for (size_t axis = 0; axis < updates.shape.rank; axis++) {
        if (axis < last)
            positions.strides[axis] = index->strides[axis];
        else
            target.strides[axis] = out->strides[indexed + axis - last];
    }
    set_operand(&job, UPDATES, &args->inputs[INPUT_UPDATES], &updates);
    set_operand(&job, TARGET, out, &target);
    set_operand(&job, POSITIONS, index, &positions);
    return run_job(queue, &job, error);
}
