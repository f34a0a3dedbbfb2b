/* Gather and scatter: cl/ops/indexing/. */
#include <string.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/slots.h"

#include "cl/ops/indexing/args.h"

enum { CPU_RUN_VECTORS = 64, CPU_RUN_ELEMENTS = 1024, LEAST_WIDTH = 2, COMMON_ARGS = 7 };

typedef struct indexing_variant {
    uint16_t run;
    uint16_t by_rows;
    geometry_variant geometry;
} indexing_variant;

static void write_operands(source *s, const indexing_variant *v)
{
    const geometry_variant *g = &v->geometry;
    geometry_write(s, g);
    source_define_int(s, "RUN", v->run);
    source_define_int(s, "BY_ROWS", v->by_rows);
    source_define(s, "position_t", "%s", storage_element_name(g->dtypes[INDEX]));
    storage_bind(s, "PLAIN", g->dtypes[PLAIN], g->access[PLAIN]);
    storage_bind(s, "INDEXED", g->dtypes[INDEXED], g->access[INDEXED]);
}

static void write_gather(source *s, const void *variant)
{
    const indexing_variant *v = variant;
    write_operands(s, v);
    source_define_int(s, "IS_COMPLEX", dtype_in(v->geometry.dtypes[PLAIN], DTYPES_COMPLEX));
    const uint8_t *access = v->geometry.access;
    source_define_int(s, "MAY_MEMCPY",
                      s->queue->schedule == SCHEDULE_CPU && s->queue->device->runs_natively &&
                          access[PLAIN] == ACCESS_CONTIGUOUS &&
                          access[INDEXED] == ACCESS_CONTIGUOUS);
    source_include(s, "ops/indexing/gather.cl", v->geometry.dtypes[PLAIN]);
}

static void write_scatter(source *s, const void *variant)
{
    const indexing_variant *v = variant;
    write_operands(s, v);
    source_include_op(s, "add", v->geometry.dtypes[PLAIN]);
    source_include(s, "ops/indexing/scatter.cl", v->geometry.dtypes[PLAIN]);
}

static const kernel_recipe gather_recipe = {"gather", write_gather};
static const kernel_recipe scatter_recipe = {"scatter_add", write_scatter};

typedef struct indexing_plan {
    geometry geometry;
    clarion_view views[INDEXING_OPERANDS];
    int64_t flat_strides[MAX_RANK]; /* Those of the indexed view, but 0 along its axis. */
    indexed_axis axis;
    bool by_rows;
    int64_t run;  /* Vectors or elements in a task. */
    int64_t runs; /* Tasks in a row. */
    index_struct packed_geometry;
} indexing_plan;

/* Make the loops over `axes`. The plan's views are set. */
static void lay_out(indexing_plan *plan, clarion_op op, uint32_t axis, uint64_t axes)
{
    geometry *g = &plan->geometry;
    clarion_view *indexed = &plan->views[INDEXED];
    plan->axis.size = indexed->shape[axis];
    plan->axis.stride = indexed->strides[axis];
    plan->axis.op = op;
    memcpy(plan->flat_strides, indexed->strides, indexed->rank * sizeof(int64_t));
    plan->flat_strides[axis] = 0;
    indexed->strides = plan->flat_strides;

    for (size_t i = 0; i < INDEXING_OPERANDS; i++)
        g->views[i] = &plan->views[i];
    loop_nest_make(&g->nest, g->views, INDEXING_OPERANDS, axes, PLAIN);
}

static int full_width(const clarion_queue *queue, const indexing_plan *plan)
{
    int64_t size = dtype_size(plan->views[PLAIN].dtype);
    return choose_width(queue, size, size);
}

static void choose_variant(indexing_plan *plan, const clarion_queue *queue, int width)
{
    geometry *g = &plan->geometry;
    geometry_choose(g, queue, width);
    uint8_t *access = g->variant.access;
    if (access[INDEXED] == ACCESS_ALIGNED && plan->axis.stride % width != 0)
        access[INDEXED] = ACCESS_CONTIGUOUS;
    /* Single elements gain little from knowing their strides, so they all share a program. */
    if (!plan->by_rows)
        memset(access, ACCESS_STRIDED, INDEXING_OPERANDS);

    int64_t most = plan->by_rows ? CPU_RUN_VECTORS : CPU_RUN_ELEMENTS;
    int64_t length = plan->by_rows ? geometry_vectors_per_row(g) : g->nest.loops[0].size;
    plan->run = queue->schedule == SCHEDULE_CPU ? most : 1;
    plan->runs = divide_up(length, plan->run);
}

/* The cost of a task's run. */
static int64_t vectors_per_run(const indexing_plan *plan)
{
    return min_i64(plan->run, geometry_vectors_per_row(&plan->geometry));
}

static clarion_status find_kernel(clarion_queue *queue, const kernel_recipe *recipe,
                                  const indexing_plan *plan, kernel **k, clarion_message *error)
{
    indexing_variant variant;
    memset(&variant, 0, sizeof variant);
    variant.run = (uint16_t)plan->run;
    variant.by_rows = plan->by_rows;
    variant.geometry = plan->geometry.variant;
    return kernel_find(queue, recipe, &variant, sizeof variant, k, error);
}

/* Fill in the first COMMON_ARGS, which point into the plan. */
static void list_arguments(indexing_plan *plan, kernel_arg indices, kernel_arg *args)
{
    for (size_t i = 0; i < INDEXING_OPERANDS; i++)
        *args++ = ARG_BUFFER(plan->views[i].buffer);
    *args++ = ARG_FAULT;
    *args++ = geometry_pack(&plan->packed_geometry, &plan->geometry);
    *args++ = ARG_VALUE(plan->axis);
    *args = indices;
}

static void plan_gather(indexing_plan *plan, const clarion_queue *queue,
                        const clarion_gather_args *args)
{
    geometry *g = &plan->geometry;
    plan->views[PLAIN] = view_as_bits(args->target);
    plan->views[INDEX] = *args->index;
    plan->views[INDEXED] = view_as_bits(args->source);
    g->input_count = PLAIN;
    lay_out(plan, args->op, args->axis, ALL_AXES);

    int width = full_width(queue, plan);
    const loop *row = &g->nest.loops[0];
    plan->by_rows = row->strides[INDEX] == 0 && 2 * row->size > width;
    choose_variant(plan, queue, plan->by_rows ? width : LEAST_WIDTH);
}

clarion_status opencl_gather(clarion_queue *queue, const clarion_gather_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->target->rank > MAX_RANK)
        return CLARION_DECLINED;
    indexing_plan plan;
    kernel *k;
    plan_gather(&plan, queue, args);
    TRY(find_kernel(queue, &gather_recipe, &plan, &k, error));

    const geometry *g = &plan.geometry;
    gather_args indices = {.depth = (index_t)g->nest.depth, .runs = plan.runs};
    index_struct packed;
    kernel_arg arguments[COMMON_ARGS + 1];
    list_arguments(&plan, ARG_INDICES(&packed, g->variant.index_bits, indices), arguments);
    task_grid tasks = {plan.runs * loop_nest_count(&g->nest, 1), vectors_per_run(&plan),
                       g->variant.index_bits};
    return tasks_launch(queue, k, arguments, COMMON_ARGS, tasks, error);
}

static void plan_scatter(indexing_plan *plan, const clarion_queue *queue,
                         const clarion_scatter_add_args *args)
{
    loop_nest *nest = &plan->geometry.nest;
    plan->views[PLAIN] = *args->updates;
    plan->views[INDEX] = *args->index;
    plan->views[INDEXED] = *args->target;
    plan->geometry.input_count = INDEXING_OPERANDS; /* The target is read too. */
    lay_out(plan, args->op, args->axis, ~((uint64_t)1 << args->axis));

    /* Where the index changes along every row, each element is a row of its own. */
    if (nest->loops[0].size > 1 && nest->loops[0].strides[INDEX] != 0) {
        nest->loops[nest->depth++] = (loop){.size = 1};
        geometry_move_loop(&plan->geometry, nest->depth - 1, 0);
    }
    plan->by_rows = nest->loops[0].size > 1;
    int width = plan->by_rows ? full_width(queue, plan) : LEAST_WIDTH;
    choose_variant(plan, queue, width);
    uint8_t *access = plan->geometry.variant.access;
    if (access[PLAIN] == ACCESS_ALIGNED && args->updates->strides[args->axis] % width != 0)
        access[PLAIN] = ACCESS_CONTIGUOUS;
}

clarion_status opencl_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                  clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->target->rank > MAX_RANK)
        return CLARION_DECLINED;
    indexing_plan plan;
    kernel *k;
    plan_scatter(&plan, queue, args);
    TRY(find_kernel(queue, &scatter_recipe, &plan, &k, error));

    /* Every part reads all indices, so there are only as many as it takes to fill the device. */
    const geometry *g = &plan.geometry;
    int64_t index_count = args->index->shape[args->axis];
    int64_t runs = plan.runs * loop_nest_count(&g->nest, 1);
    int64_t parts = min_i64(tasks_at_once(queue) / runs, min_i64(plan.axis.size, index_count));
    parts = max_i64(parts, 1);

    int64_t per_launch = divide_up(item_vector_limit(queue), vectors_per_run(&plan));
    cl_long update_stride = args->updates->strides[args->axis];
    cl_long index_stride = args->index->strides[args->axis];
    for (int64_t first = 0; first < index_count; first += per_launch) {
        int64_t count = min_i64(index_count - first, per_launch);
        scatter_args indices = {
            .depth = (index_t)g->nest.depth,
            .runs = plan.runs,
            .parts = parts,
            .index_count = count,
        };
        scatter_axis axis = {
            .update_offset = first * update_stride,
            .update_stride = update_stride,
            .index_offset = first * index_stride,
            .index_stride = index_stride,
            .part_size = divide_up(plan.axis.size, parts),
        };
        index_struct packed;
        kernel_arg arguments[COMMON_ARGS + 2];
        list_arguments(&plan, ARG_INDICES(&packed, g->variant.index_bits, indices), arguments);
        arguments[COMMON_ARGS] = ARG_VALUE(axis);
        task_grid tasks = {runs * parts, count * vectors_per_run(&plan), g->variant.index_bits};
        TRY(tasks_launch(queue, k, arguments, COMMON_ARGS + 1, tasks, error));
    }
    return CLARION_OK;
}
