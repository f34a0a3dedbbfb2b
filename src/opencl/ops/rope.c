/* Rotary position embedding: cl/ops/rope.cl. */
#include "opencl/launch/geometry.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/slots.h"

#include "cl/ops/rope_args.h"

/* The most vectors of pairs in one task. A GPU's work-item takes one. */
static int64_t vectors_per_task(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? 64 : 1;
}

typedef struct rope_variant {
    uint8_t is_interleaved;
    uint8_t has_positions;
    geometry_variant geometry;
} rope_variant;

static void write_rope(source *s, const void *variant)
{
    const rope_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    geometry_write(s, g);
    source_define_int(s, "RUN", vectors_per_task(s->queue));
    source_define_int(s, "INTERLEAVED", v->is_interleaved);
    source_define_int(s, "HAS_POSITIONS", v->has_positions);
    source_define(s, "position_t", "%s", storage_element_name(g->dtypes[ROPE_POSITIONS]));
    storage_bind(s, "X", g->dtypes[ROPE_X], g->access[ROPE_X]);
    storage_bind(s, "COS", g->dtypes[ROPE_COS], g->access[ROPE_COS]);
    storage_bind(s, "SIN", g->dtypes[ROPE_SIN], g->access[ROPE_SIN]);
    storage_bind(s, "Y", g->dtypes[ROPE_Y], g->access[ROPE_Y]);
    source_include(s, "ops/rope.cl", dtype_compute(g->dtypes[ROPE_X]));
}

static const kernel_recipe recipe = {"rope", write_rope};

typedef struct rope_plan {
    layout layouts[ROPE_OPERANDS];
    clarion_view views[ROPE_OPERANDS]; /* Each has the rank of x, and is broadcast to its heads. */
    geometry geometry;
    int64_t pairs;
    bool has_positions;
    rope_rows rows;
} rope_plan;

/* The layout of a table's first row, or of the whole table if there are no positions. */
static layout table_layout(const rope_plan *plan, const clarion_view *table)
{
    if (!plan->has_positions)
        return layout_of_view(table);
    return (layout){{1, {plan->pairs}}, {table->strides[1]}, table->offset};
}

static void set_views(rope_plan *plan, const clarion_op_args *args)
{
    const clarion_view *in = args->inputs;
    /* Without positions, the kernel is given x again in their place, and does not read it. */
    const clarion_view *positions = plan->has_positions ? &in[ROPE_POSITIONS] : &in[ROPE_X];
    layout one_for_each_head = plan->has_positions ? layout_of_view(positions) : (layout){0};
    one_for_each_head.shape.sizes[one_for_each_head.shape.rank++] = 1;

    layout *l = plan->layouts;
    l[ROPE_X] = layout_of_view(&in[ROPE_X]);
    l[ROPE_Y] = layout_of_view(args->outputs);
    shape heads = l[ROPE_X].shape;
    heads.sizes[heads.rank - 1] = plan->pairs;
    for (int i = ROPE_COS; i <= ROPE_SIN; i++) {
        layout table = table_layout(plan, &in[i]);
        l[i] = layout_broadcast(&table, &heads);
    }
    l[ROPE_POSITIONS] = layout_broadcast(&one_for_each_head, &heads);

    for (int i = 0; i < ROPE_OPERANDS; i++) {
        const clarion_view *given = i == ROPE_Y           ? args->outputs
                                    : i == ROPE_POSITIONS ? positions
                                                          : &in[i];
        plan->views[i] = view_of_layout(&l[i], given->buffer, given->dtype);
        plan->geometry.views[i] = &plan->views[i];
    }
}

static void choose_geometry(rope_plan *plan, const clarion_queue *queue)
{
    geometry *g = &plan->geometry;
    size_t last = plan->views[ROPE_X].rank - 1;
    g->input_count = ROPE_Y;
    loop_nest_make(&g->nest, g->views, ROPE_OPERANDS, ~((uint64_t)1 << last), ROPE_Y);
    loop *head = &g->nest.loops[g->nest.depth++];
    head->size = 2 * plan->pairs;
    for (int i = 0; i < ROPE_OPERANDS; i++)
        head->strides[i] = i == ROPE_POSITIONS ? 0 : plan->views[i].strides[last];
    geometry_move_loop(g, g->nest.depth - 1, 0);

    clarion_dtype dtype = plan->views[ROPE_X].dtype;
    int width = choose_width(queue, dtype_size(dtype), dtype_size(dtype_compute(dtype)));
    geometry_choose(g, queue, width);
    /* The geometry sees neither the second half of a head nor the tables' later rows. */
    if ((plan->pairs | plan->rows.cos_stride | plan->rows.sin_stride) % width != 0)
        for (int i = 0; i < ROPE_OPERANDS; i++)
            if (g->variant.access[i] == ACCESS_ALIGNED || g->variant.access[i] == ACCESS_STREAMED)
                g->variant.access[i] = ACCESS_CONTIGUOUS;
}

static clarion_status turn_pairs(clarion_queue *queue, const rope_plan *plan, bool is_interleaved,
                                 clarion_message *error)
{
    const geometry *g = &plan->geometry;
    rope_variant variant = {is_interleaved, plan->has_positions, g->variant};
    kernel *k;
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &k, error));

    int64_t vectors = divide_up(plan->pairs, g->variant.width);
    int64_t run = min_i64(vectors, vectors_per_task(queue));
    rope_args work = {.depth = (index_t)g->nest.depth, .runs = divide_up(vectors, run)};
    index_struct packed_geometry, packed_work;
    kernel_arg args[] = {
        ARG_BUFFER(plan->views[ROPE_X].buffer),
        ARG_BUFFER(plan->views[ROPE_COS].buffer),
        ARG_BUFFER(plan->views[ROPE_SIN].buffer),
        ARG_BUFFER(plan->views[ROPE_POSITIONS].buffer),
        ARG_BUFFER(plan->views[ROPE_Y].buffer),
        ARG_FAULT,
        geometry_pack(&packed_geometry, g),
        ARG_VALUE(plan->rows),
        ARG_INDICES(&packed_work, g->variant.index_bits, work),
        {0}, /* For the range of tasks. */
    };
    task_grid tasks = {work.runs * loop_nest_count(&g->nest, 1), 2 * run, g->variant.index_bits};
    return tasks_launch(queue, k, args, COUNT_OF(args) - 1, tasks, error);
}

/* The elements of each head that follow its pairs. */
static clarion_view rest_of_heads(const clarion_view *view, int64_t pairs, layout *room)
{
    *room = layout_of_view(view);
    room->shape.sizes[view->rank - 1] -= 2 * pairs;
    room->offset += 2 * pairs * view->strides[view->rank - 1];
    return view_of_layout(room, view->buffer, view->dtype);
}

clarion_status general_rope(clarion_queue *queue, const clarion_op_args *args,
                            clarion_message *error)
{
    const clarion_rope_params *params = args->params;
    const clarion_view *x = &args->inputs[ROPE_X], *y = args->outputs;
    const clarion_view *cos = &args->inputs[ROPE_COS], *sin = &args->inputs[ROPE_SIN];
    if (!CLARION_ARGS_KNOWN(params) || x->rank > MAX_RANK || view_count(cos) == 0)
        return CLARION_DECLINED;

    rope_plan plan = {.pairs = cos->shape[cos->rank - 1],
                      .has_positions = args->inputs[ROPE_POSITIONS].dtype != CLARION_DTYPE_NONE};
    if (plan.has_positions)
        plan.rows = (rope_rows){.size = cos->shape[0],
                                .cos_stride = cos->strides[0],
                                .sin_stride = sin->strides[0],
                                .op = args->op};
    set_views(&plan, args);
    choose_geometry(&plan, queue);
    TRY(turn_pairs(queue, &plan, params->interleaved, error));

    layout rooms[2];
    clarion_view from = rest_of_heads(x, plan.pairs, &rooms[0]);
    clarion_view to = rest_of_heads(y, plan.pairs, &rooms[1]);
    bool is_in_place = x->buffer == y->buffer && x->offset == y->offset;
    return is_in_place || view_count(&to) == 0 ? CLARION_OK : copy_view(queue, &to, &from, error);
}
