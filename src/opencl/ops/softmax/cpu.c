/* The softmax family in the cpu schedule: cl/ops/softmax/cpu.cl. */
#include <string.h>

#include "opencl/launch/schedule.h"
#include "opencl/ops/softmax/softmax.h"
#include "opencl/runtime/queue.h"

#include "cl/ops/softmax/args.h"

/* On an inner axis a tile has about this many vectors, which fit in L1. */
enum { ROW_TILE_VECTORS = 64 };

/* The most lines in a tile, and the fewest of an outer axis that are worth caching. */
enum { MOST_TILE_LINES = 64, FEWEST_CACHED_COLUMNS = 4 };

/* At worst three loads, two exponentials and a store. */
enum { OPS_PER_ELEMENT = 6 };

typedef struct cpu_variant {
    clarion_op op;
    uint16_t caches;
    uint16_t is_inner;
    geometry_variant geometry;
} cpu_variant;

static void write_cpu(source *s, const void *variant)
{
    const cpu_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    softmax_write_start(s, v->op, v->is_inner, g);
    source_define_int(s, "CACHES", v->caches);
    source_define_int(s, "TILE", MOST_TILE_LINES);
    source_define_int(s, "STREAMS", g->access[g->operand_count - 1] == ACCESS_STREAMED);
    source_include(s, "ops/softmax/cpu.cl", dtype_compute(g->dtypes[0]));
}

static const kernel_recipe recipe = {"softmax_cpu", write_cpu};

typedef struct tiling {
    int64_t block, tile; /* Lines for each work-item, and in each tile. */
    bool caches;
} tiling;

/* A CPU's local memory is the size of a core's own cache. Half is left for the operands. */
static int64_t lines_that_fit(const clarion_queue *queue, const softmax_plan *plan)
{
    return queue->device->local_memory_bytes / 2 / (plan->rows.line_vectors * plan->vector_bytes);
}

static tiling tile_rows(const clarion_queue *queue, clarion_op op, const softmax_plan *plan)
{
    tiling t = {
        .block = divide_up(plan->rows.lines,
                           cpu_item_count(queue, plan->rows.lines * plan->rows.line_vectors)),
        .tile = min_i64(divide_up(ROW_TILE_VECTORS, plan->rows.line_vectors), MOST_TILE_LINES),
    };
    bool reuses_terms = op == CLARION_OP_SOFTMAX || op == CLARION_OP_SOFTMIN;
    t.caches = reuses_terms && t.tile <= lines_that_fit(queue, plan);
    return t;
}

static tiling tile_columns(const clarion_queue *queue, const softmax_plan *plan)
{
    int64_t for_each_core = divide_up(plan->rows.lines, queue->device->info.compute_units);
    int64_t widest =
        min_i64(min_i64(for_each_core, MOST_TILE_LINES), geometry_vectors_per_row(&plan->geometry));
    /* Only a CPU lets one work-item run for as long as it needs. */
    if (!queue->device->runs_natively)
        widest = min_i64(widest, max_i64(item_vector_limit(queue) / plan->rows.line_vectors, 1));
    int64_t fitting = lines_that_fit(queue, plan);
    bool is_forward = plan->geometry.input_count == 1;

    tiling t = {.caches = is_forward && fitting >= min_i64(widest, FEWEST_CACHED_COLUMNS)};
    t.tile = t.caches ? min_i64(widest, fitting) : widest;
    int64_t items = cpu_item_count(queue, plan->rows.lines * plan->rows.line_vectors);
    t.block = round_up(divide_up(plan->rows.lines, items), t.tile);
    return t;
}

clarion_status softmax_run_cpu(clarion_queue *queue, clarion_op op, const softmax_plan *plan,
                               clarion_message *error)
{
    /*
     * A line is never split here. A few long ones are faster by the rule, whose reductions do
     * split.
     */
    bool are_few = plan->rows.lines < queue->device->info.compute_units;
    if ((are_few || queue->device->needs[WORKAROUND_SHORT_LOOPS]) &&
        plan->rows.line_vectors > item_vector_limit(queue))
        return CLARION_DECLINED;

    const geometry *g = &plan->geometry;
    tiling t = plan->rows.is_inner ? tile_rows(queue, op, plan) : tile_columns(queue, plan);
    cpu_variant variant;
    memset(&variant, 0, sizeof variant);
    variant.op = op;
    variant.caches = t.caches;
    variant.is_inner = plan->rows.is_inner;
    variant.geometry = g->variant;
    kernel *k;
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &k, error));

    softmax_cpu_args indices = {
        .depth = (index_t)g->nest.depth,
        .lines = plan->rows.lines,
        .block = t.block,
        .tile = t.tile,
    };
    index_struct packed[2];
    kernel_arg args[] = {
        ARG_BUFFER(g->views[0]->buffer),
        ARG_BUFFER(g->views[g->input_count - 1]->buffer),
        ARG_BUFFER(g->views[g->input_count]->buffer),
        geometry_pack(&packed[0], g),
        ARG_INDICES(&packed[1], g->variant.index_bits, indices),
        ARG_LOCAL(plan->vector_bytes * (t.caches ? t.tile * plan->rows.line_vectors : 1)),
    };
    double cost =
        vectors_cost(t.block * plan->rows.line_vectors, g->variant.width, OPS_PER_ELEMENT);
    launch_grid grid = {divide_up(plan->rows.lines, t.block), 1, cost};
    return kernel_launch(queue, k, args, COUNT_OF(args), grid, error);
}
