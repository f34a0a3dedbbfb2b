/* The elementwise engine: cl/ops/elementwise.cl. */
#include <string.h>

#include "opencl/launch/expression.h"
#include "opencl/launch/row_plan.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/queue.h"

#include "cl/ops/elementwise_args.h"

static void write_elementwise(source *s, const void *variant)
{
    const expression_variant *v = variant;
    expression_write(s, v);
    source_define_int(s, "ANY_STRIDES", v->geometry.access[0] == ACCESS_ANY);
    source_define_int(s, "ITEM_VECTORS", v->item_vectors);
    source_include(s, "ops/elementwise.cl", CLARION_DTYPE_NONE);
}

static const kernel_recipe recipe = {"elementwise", write_elementwise};

/*
 * Whether to use the expression's general program, which tests the strides as it runs. That is as
 * fast as any for long, contiguous rows. For others it takes up to half as long again, which is
 * little unless the tensor is large.
 */
static bool suits_general_program(const clarion_queue *queue, const geometry *g)
{
    enum { MAX_SMALL_ELEMENTS = 1 << 20, MIN_LONG_ROW = 256 };
    if (queue->schedule != SCHEDULE_CPU)
        return false;
    bool is_small = loop_nest_count(&g->nest, 0) <= MAX_SMALL_ELEMENTS;
    if (!is_small && g->nest.loops[0].size < MIN_LONG_ROW)
        return false;
    for (size_t i = 0; i < g->nest.operand_count; i++) {
        access_kind access = g->variant.access[i];
        if (dtype_in(g->variant.dtypes[i], DTYPES_COMPLEX) || access == ACCESS_STREAMED ||
            (access != ACCESS_CONTIGUOUS && !is_small))
            return false;
    }
    return true;
}

/* The loops follow the memory order of the first output. */
static void lay_out(geometry *g, const clarion_queue *queue, const clarion_expression_args *args)
{
    int width = expression_choose_width(queue, args, 1);
    size_t view_count = expression_list_views(args, g);
    loop_nest_make(&g->nest, g->views, view_count, ALL_AXES, (int)args->input_count);
    row_choose_vector_loop(g, width, 4 * (int64_t)width);
    geometry_choose(g, queue, width);
    if (suits_general_program(queue, g))
        memset(g->variant.access, ACCESS_ANY, view_count);
}

static int64_t gpu_item_vectors(const clarion_queue *queue)
{
    return knob_or(&queue->knobs, KNOB_ITEM_VECTORS, 1);
}

static clarion_status launch(clarion_queue *queue, kernel *k, const clarion_expression_args *e,
                             const geometry *g, expression_arguments *arguments,
                             clarion_message *error)
{
    task_grid tasks = {geometry_vectors_per_row(g) * loop_nest_count(&g->nest, 1), 1,
                       g->variant.index_bits};
    elementwise_args indices = {.depth = (index_t)g->nest.depth};
    launch_grid grid = tasks_divide(queue, k, tasks, gpu_item_vectors(queue), &indices.range);
    grid.item_cost = expression_cost(e, g, indices.range.block);

    index_struct packed_geometry;
    index_struct packed_indices;
    arguments->args[arguments->count++] = geometry_pack(&packed_geometry, g);
    arguments->args[arguments->count++] = ARG_INDICES(&packed_indices, tasks.index_bits, indices);
    return kernel_launch(queue, k, arguments->args, arguments->count, grid, error);
}

clarion_status opencl_evaluate(clarion_queue *queue, const clarion_expression_args *args,
                               clarion_message *error)
{
    if (!expression_is_supported(args))
        return CLARION_DECLINED;
    geometry g;
    expression_arguments arguments;
    lay_out(&g, queue, args);
    expression_arguments_make(&arguments, args);
    if (!expression_arguments_fit(queue, &arguments, &g, sizeof(elementwise_args)))
        return CLARION_DECLINED;

    expression_variant variant;
    kernel *k;
    size_t variant_size = expression_variant_make(&variant, args, &g);
    variant.item_vectors = (uint8_t)gpu_item_vectors(queue);
    TRY(kernel_find(queue, &recipe, &variant, variant_size, &k, error));
    return launch(queue, k, args, &g, &arguments, error);
}
