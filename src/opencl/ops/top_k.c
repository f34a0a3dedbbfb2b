/* Top-k: cl/ops/top_k/, whose args.h explains the terms. */
#include "opencl/launch/row_plan.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/slots.h"

#include "cl/ops/top_k/args.h"

/* A selection pays if it keeps at most one in so many of its candidates. */
enum { LEAST_REDUCTION = 4 };

/* cpu schedule: the most entries of a heap. */
enum { MOST_HEAP_ENTRIES = 2048 };

/* Entries for each task of a merge: enough to pay for its binary search. */
enum { CPU_MERGE_CHUNK = 512, GPU_MERGE_CHUNK = 32 };

typedef struct top_k_variant {
    uint8_t packs_entries; /* Whether a key and a position fit in 64 bits together. */
    geometry_variant geometry;
} top_k_variant;

static void write_top_k(source *s, const top_k_variant *v, const char *path)
{
    const geometry_variant *g = &v->geometry;
    clarion_dtype dtype = g->dtypes[TOP_K_X];
    geometry_write(s, g);
    source_define_int(s, "PACKS_ENTRIES", v->packs_entries);
    source_define_int(s, "RANKS_FLOATS", dtype_in(dtype, DTYPES_FLOAT));
    storage_bind(s, "X", dtype, g->access[TOP_K_X]);
    source_include(s, path, dtype_compute(dtype));
}

static void write_cpu(source *s, const void *variant)
{
    write_top_k(s, variant, "ops/top_k/cpu.cl");
}

static void write_gpu(source *s, const void *variant)
{
    write_top_k(s, variant, "ops/top_k/gpu.cl");
}

static void write_merge(source *s, const void *variant)
{
    write_top_k(s, variant, "ops/top_k/merge.cl");
}

static const kernel_recipe cpu_recipe = {"top_k_cpu", write_cpu};
static const kernel_recipe gpu_recipe = {"top_k_gpu", write_gpu};
static const kernel_recipe merge_recipe = {"top_k_merge", write_merge};

typedef struct top_k_plan {
    geometry geometry;
    top_k_variant variant;
    int64_t k;
    int64_t entry_bytes;
    kernel *select;
    int64_t capacity; /* The entries that `select` has in local memory. */

    /* Those of the next launch. */
    top_k_args args;
    clarion_buffer *old_entries, *entries;
} top_k_plan;

static void choose_variant(top_k_plan *plan, const clarion_queue *queue)
{
    geometry *g = &plan->geometry;
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t bytes = dtype_size(dtype_compute(g->views[TOP_K_X]->dtype));
    /* Only the heap's filter reads whole vectors, and their keys have 32 bits or more. */
    geometry_choose(g, queue, is_cpu ? choose_width(queue, bytes, max_i64(bytes, 4)) : 2);
    for (int i = 0; i < TOP_K_OPERANDS; i++)
        if (!is_cpu || i != TOP_K_X || g->variant.access[i] != ACCESS_CONTIGUOUS)
            g->variant.access[i] = ACCESS_STRIDED;
    plan->variant = (top_k_variant){bytes <= 4 && g->nest.loops[0].size <= INT32_MAX, g->variant};
    plan->entry_bytes = plan->variant.packs_entries ? 8 : 16;
}

static clarion_status find_select(top_k_plan *plan, clarion_queue *queue, clarion_message *error)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    TRY(kernel_find(queue, is_cpu ? &cpu_recipe : &gpu_recipe, &plan->variant, sizeof plan->variant,
                    &plan->select, error));
    if (is_cpu)
        plan->capacity =
            min_i64(MOST_HEAP_ENTRIES, queue->device->local_memory_bytes / 2 / plan->entry_bytes);
    else
        plan->capacity =
            TOP_K_ITEM_ENTRIES *
            gpu_group_size(queue, plan->select, TOP_K_ITEM_ENTRIES * plan->entry_bytes);
    return CLARION_OK;
}

static void plan_select(top_k_plan *plan, const clarion_queue *queue, int64_t candidates)
{
    top_k_args *args = &plan->args;
    args->candidates = candidates;
    if (queue->schedule == SCHEDULE_GPU)
        args->chunk = min_i64(ceil_power_of_two(candidates), plan->capacity);
    else if (plan->k * LEAST_REDUCTION <= plan->capacity)
        args->chunk = min_i64(candidates, item_vector_limit(queue) * plan->variant.geometry.width);
    else
        args->chunk = min_i64(candidates, plan->capacity);
    args->lists = divide_up(candidates, args->chunk);
    args->length = min_i64(plan->k, args->chunk);
}

static void plan_merge(top_k_plan *plan, const clarion_queue *queue)
{
    top_k_args *args = &plan->args;
    args->chunk = queue->schedule == SCHEDULE_CPU ? CPU_MERGE_CHUNK : GPU_MERGE_CHUNK;
    args->lists = divide_up(args->old_lists, 2);
    args->length = min_i64(plan->k, 2 * args->old_length);
}

static clarion_status launch(clarion_queue *queue, const top_k_plan *plan, kernel *k,
                             clarion_message *error)
{
    const geometry *g = &plan->geometry;
    const top_k_args *args = &plan->args;
    index_struct packed_geometry, packed_args;
    enum { SHARED = 7 };
    kernel_arg list[SHARED + 2] = {
        ARG_BUFFER(g->views[TOP_K_X]->buffer),
        arg_optional_buffer(plan->old_entries),
        arg_optional_buffer(plan->entries),
        ARG_BUFFER(g->views[TOP_K_VALUES]->buffer),
        ARG_BUFFER(g->views[TOP_K_INDICES]->buffer),
        geometry_pack(&packed_geometry, g),
        ARG_INDICES(&packed_args, g->variant.index_bits, *args),
    };
    task_grid tasks = {args->rows * args->lists, .index_bits = g->variant.index_bits};
    if (k != plan->select) {
        tasks.count *= divide_up(args->length, args->chunk);
        tasks.vectors = min_i64(args->chunk, args->length);
        return tasks_launch(queue, k, list, SHARED, tasks, error);
    }

    list[SHARED] = ARG_LOCAL(plan->capacity * plan->entry_bytes);
    int64_t levels = 64 - __builtin_clzll((uint64_t)args->length);
    if (queue->schedule == SCHEDULE_CPU) {
        tasks.vectors = divide_up(args->chunk, g->variant.width) + args->length * levels;
        return tasks_launch(queue, k, list, SHARED + 1, tasks, error);
    }
    launch_grid grid = {divide_up(tasks.count * args->chunk, plan->capacity),
                        plan->capacity / TOP_K_ITEM_ENTRIES,
                        vectors_cost(TOP_K_ITEM_ENTRIES, 1, (levels + 1) * (levels + 1))};
    return kernel_launch(queue, k, list, SHARED + 1, grid, error);
}

/* Queue the planned launch. Its lists become the old ones. */
static clarion_status make_lists(clarion_queue *queue, top_k_plan *plan, kernel *k,
                                 clarion_message *error)
{
    top_k_args *args = &plan->args;
    int64_t bytes = args->rows * args->lists * args->length * plan->entry_bytes;
    if (args->lists > 1)
        TRY(buffer_create(queue, (uint64_t)bytes, &plan->entries, error));
    clarion_status status = launch(queue, plan, k, error);
    buffer_destroy(queue, plan->old_entries);
    plan->old_entries = plan->entries;
    plan->entries = NULL;
    args->old_lists = args->lists;
    args->old_length = args->length;
    return status;
}

static clarion_status launch_all(clarion_queue *queue, top_k_plan *plan, clarion_message *error)
{
    const top_k_args *args = &plan->args;
    TRY(find_select(plan, queue, error));
    plan_select(plan, queue, plan->geometry.nest.loops[0].size);
    TRY(make_lists(queue, plan, plan->select, error));
    while (args->old_lists > 1) {
        kernel *k = plan->select;
        if (queue->schedule == SCHEDULE_GPU && plan->k * LEAST_REDUCTION <= plan->capacity) {
            plan_select(plan, queue, args->old_lists * args->old_length);
        } else {
            TRY(kernel_find(queue, &merge_recipe, &plan->variant, sizeof plan->variant, &k, error));
            plan_merge(plan, queue);
        }
        TRY(make_lists(queue, plan, k, error));
    }
    return CLARION_OK;
}

clarion_status general_top_k(clarion_queue *queue, const clarion_op_args *args,
                             clarion_message *error)
{
    const clarion_top_k_params *params = args->params;
    const clarion_view *x = args->inputs;
    if (!CLARION_ARGS_KNOWN(params) || x->rank > MAX_RANK)
        return CLARION_DECLINED;

    top_k_plan plan = {
        .geometry = {.input_count = 1, .views = {x, &args->outputs[0], &args->outputs[1]}},
        .k = params->k,
    };
    const loop_nest *nest = &plan.geometry.nest;
    row_loops_make(&plan.geometry, TOP_K_OPERANDS,
                   (size_t)(params->axis + (params->axis < 0 ? (int64_t)x->rank : 0)));
    choose_variant(&plan, queue);
    plan.args = (top_k_args){
        .depth = (index_t)nest->depth,
        .largest = params->largest,
        .rows = loop_nest_count(nest, 1),
    };
    clarion_status status = launch_all(queue, &plan, error);
    buffer_destroy(queue, plan.old_entries);
    return status;
}
