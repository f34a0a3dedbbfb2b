/* The primitive gather: cl/ops/indexing/gather.cl. */
#include <string.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"

#include "cl/ops/indexing/axis_args.h"
#include "cl/ops/indexing/gather_args.h"

enum { CPU_RUN_VECTORS = 64, CPU_RUN_ELEMENTS = 1024, LEAST_WIDTH = 2, CPU_SHORT_WIDTH = 4 };

typedef struct gather_variant {
    uint16_t run; /* Vectors or elements in a task. */
    uint16_t by_rows;
    geometry_variant geometry;
} gather_variant;

static void write_gather(source *s, const void *variant)
{
    const gather_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    geometry_write(s, g);
    source_define_int(s, "RUN", v->run);
    source_define_int(s, "BY_ROWS", v->by_rows);
    source_define(s, "position_t", "%s", storage_element_name(g->dtypes[INDEX]));
    storage_bind(s, "PLAIN", g->dtypes[PLAIN], g->access[PLAIN]);
    storage_bind(s, "INDEXED", g->dtypes[INDEXED], g->access[INDEXED]);
    source_define_int(s, "IS_COMPLEX", dtype_in(g->dtypes[PLAIN], DTYPES_COMPLEX));
    source_define_int(s, "CACHED_ROWS",
                      s->queue->schedule == SCHEDULE_CPU && s->queue->device->runs_natively &&
                          g->access[PLAIN] == ACCESS_CONTIGUOUS &&
                          g->access[INDEXED] == ACCESS_CONTIGUOUS);
    source_include(s, "ops/indexing/gather.cl", g->dtypes[PLAIN]);
}

static const kernel_recipe recipe = {"gather", write_gather};

typedef struct gather_plan {
    geometry geometry;
    clarion_view views[GATHER_OPERANDS];
    int64_t flat_strides[MAX_RANK]; /* Those of the source, but 0 along its axis. */
    indexed_axis axis;
    gather_variant variant;
} gather_plan;

static void lay_out(gather_plan *plan, const clarion_gather_args *args)
{
    const clarion_view *from = args->source;
    plan->axis = (indexed_axis){from->shape[args->axis], from->strides[args->axis], args->op};
    memcpy(plan->flat_strides, from->strides, from->rank * sizeof(int64_t));
    plan->flat_strides[args->axis] = 0;
    plan->views[PLAIN] = view_as_bits(args->target);
    plan->views[INDEX] = *args->index;
    plan->views[INDEXED] = view_as_bits(from);
    plan->views[INDEXED].strides = plan->flat_strides;

    geometry *g = &plan->geometry;
    g->input_count = PLAIN;
    for (size_t i = 0; i < GATHER_OPERANDS; i++)
        g->views[i] = &plan->views[i];
    loop_nest_make(&g->nest, g->views, GATHER_OPERANDS, ALL_AXES, PLAIN);
}

static void choose_variant(gather_plan *plan, const clarion_queue *queue)
{
    geometry *g = &plan->geometry;
    const loop *row = &g->nest.loops[0];
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t size = dtype_size(plan->views[PLAIN].dtype);
    int width = choose_width(queue, size, size);
    if (is_cpu && row->size < width && width > CPU_SHORT_WIDTH)
        width = CPU_SHORT_WIDTH;
    bool by_rows = row->strides[INDEX] == 0 && 2 * row->size > width;
    geometry_choose(g, queue, by_rows ? width : LEAST_WIDTH);

    uint8_t *access = g->variant.access;
    if (access[INDEXED] == ACCESS_ALIGNED && plan->axis.stride % width != 0)
        access[INDEXED] = ACCESS_CONTIGUOUS;
    /* Single elements gain little from knowing their strides, so they all share a program. */
    if (!by_rows)
        memset(access, ACCESS_STRIDED, GATHER_OPERANDS);
    /* Stores past the caches pay only if they fill whole cache lines. */
    if (access[PLAIN] == ACCESS_STREAMED && width <= CPU_SHORT_WIDTH)
        access[PLAIN] = ACCESS_CONTIGUOUS;

    memset(&plan->variant, 0, sizeof plan->variant);
    plan->variant.run = !is_cpu ? 1 : by_rows ? CPU_RUN_VECTORS : CPU_RUN_ELEMENTS;
    plan->variant.by_rows = by_rows;
    plan->variant.geometry = g->variant;
}

clarion_status opencl_gather(clarion_queue *queue, const clarion_gather_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->target->rank > MAX_RANK)
        return CLARION_DECLINED;
    gather_plan plan;
    kernel *k;
    lay_out(&plan, args);
    choose_variant(&plan, queue);
    TRY(kernel_find(queue, &recipe, &plan.variant, sizeof plan.variant, &k, error));

    const geometry *g = &plan.geometry;
    int64_t vectors = geometry_vectors_per_row(g);
    int64_t length = plan.variant.by_rows ? vectors : g->nest.loops[0].size;
    gather_args indices = {(index_t)g->nest.depth, .runs = divide_up(length, plan.variant.run)};
    index_struct packed_geometry, packed_indices;
    kernel_arg list[] = {
        ARG_BUFFER(args->index->buffer),
        ARG_BUFFER(args->source->buffer),
        ARG_BUFFER(args->target->buffer),
        ARG_FAULT,
        geometry_pack(&packed_geometry, g),
        ARG_VALUE(plan.axis),
        ARG_INDICES(&packed_indices, g->variant.index_bits, indices),
        {0},
    };
    task_grid tasks = {indices.runs * loop_nest_count(&g->nest, 1),
                       min_i64(plan.variant.run, vectors), g->variant.index_bits};
    return tasks_launch(queue, k, list, COUNT_OF(list) - 1, tasks, error);
}
