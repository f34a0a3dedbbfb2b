/* Random numbers and dropout: cl/ops/random/. */
#include <string.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/random/args.h"

enum { MAX_OPERANDS = 3, WORDS_PER_COUNTER = 4 };

typedef struct random_variant {
    clarion_op op;
    geometry_variant geometry;
} random_variant;

static void write_random(source *s, const void *variant)
{
    const random_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    bool is_dropout = v->op == CLARION_OP_DROPOUT;
    clarion_dtype type = dtype_compute(g->dtypes[0]);
    geometry_write(s, g);
    source_define_int(s, "IS_BERNOULLI", v->op == CLARION_OP_BERNOULLI_MASK);
    source_define_int(s, "IS_UNIFORM", v->op == CLARION_OP_UNIFORM);
    source_define_int(s, "IS_NORMAL", v->op == CLARION_OP_NORMAL);
    source_define_int(s, "IS_DROPOUT", is_dropout);
    source_define_int(s, "HAS_MASK", g->operand_count == MAX_OPERANDS);

    if (is_dropout)
        storage_bind(s, "X", g->dtypes[0], g->access[0]);
    storage_bind(s, "OUT", g->dtypes[0], g->access[is_dropout]);
    if (g->operand_count == MAX_OPERANDS)
        storage_bind(s, "MASK", CLARION_U8, g->access[MAX_OPERANDS - 1]);
    if (v->op == CLARION_OP_NORMAL) {
        source_include_op(s, "log", type);
        source_include_op(s, "sqrt", type);
        source_include_op(s, "cos", type);
    }
    source_include(s, "ops/random/philox.cl", CLARION_I32);
    source_include(s, "ops/random/fill.cl", type);
}

static const kernel_recipe recipe = {"fill_random", write_random};

typedef struct random_job {
    clarion_op op;
    random_stream stream;
    random_scalars scalars;
    const clarion_view *views[MAX_OPERANDS];
    size_t input_count;
    size_t view_count;
} random_job;

/* `views` stand for the job's, and are row-major. */
static clarion_status launch(clarion_queue *queue, const random_job *job,
                             const clarion_view *const *views, clarion_message *error)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    clarion_dtype type = dtype_compute(views[0]->dtype);
    int64_t size = dtype_size(type);
    geometry g = {.input_count = job->input_count};
    for (size_t i = 0; i < job->view_count; i++)
        g.views[i] = views[i];
    loop_nest_make(&g.nest, g.views, job->view_count, ALL_AXES, ROW_MAJOR_ORDER);
    bool is_wide = dtype_in(views[0]->dtype, DTYPES_HALF) && queue->profile->max_lanes >= 8;
    int gpu_width = WORDS_PER_COUNTER * (is_wide ? 2 : 1);
    geometry_choose(&g, queue, is_cpu ? choose_width(queue, size, size) : gpu_width);

    random_variant variant;
    kernel *k;
    memset(&variant, 0, sizeof variant);
    variant.op = job->op;
    variant.geometry = g.variant;
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &k, error));

    index_struct packed;
    real_struct packed_scalars;
    kernel_arg args[MAX_OPERANDS + 4];
    size_t count = 0;
    for (; count < job->view_count; count++)
        args[count] = ARG_BUFFER(views[count]->buffer);
    args[count++] = geometry_pack(&packed, &g);
    args[count++] = ARG_VALUE(job->stream);
    args[count++] = ARG_REALS(&packed_scalars, type, job->scalars);

    int64_t vectors = is_cpu ? WORDS_PER_COUNTER : 1;
    task_grid tasks = {divide_up(geometry_vectors_per_row(&g), vectors), vectors,
                       g.variant.index_bits};
    return tasks_launch(queue, k, args, count, tasks, error);
}

/* A counter serves four elements in row-major order, so any other view goes through a copy. */
static clarion_status run_staged(clarion_queue *queue, const random_job *job,
                                 scratch_tensor *staged, clarion_message *error)
{
    const clarion_view *views[MAX_OPERANDS] = {job->views[0]};
    for (size_t i = 0; i < job->view_count; i++) {
        layout l = layout_of_view(job->views[i]);
        views[i] = job->views[i];
        if (layout_is_row_major(&l))
            continue;
        TRY(scratch_create(&staged[i], queue, &l.shape, views[i]->dtype, error));
        views[i] = &staged[i].view;
        if (i < job->input_count)
            TRY(copy_view(queue, views[i], job->views[i], error));
    }
    TRY(launch(queue, job, views, error));
    for (size_t i = job->input_count; i < job->view_count; i++)
        if (views[i] != job->views[i])
            TRY(copy_view(queue, job->views[i], views[i], error));
    return CLARION_OK;
}

static clarion_status run(clarion_queue *queue, const random_job *job, clarion_message *error)
{
    if (job->views[0]->rank > MAX_RANK)
        return CLARION_DECLINED;
    scratch_tensor staged[MAX_OPERANDS] = {0};
    clarion_status status = run_staged(queue, job, staged, error);
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        scratch_destroy(&staged[i], queue);
    return status;
}

clarion_status opencl_random(clarion_queue *queue, const clarion_random_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || op_route_of(args->op) != ROUTE_RANDOM)
        return CLARION_DECLINED;
    random_job job = {
        .op = args->op,
        .stream = {.seed = args->seed, .offset = args->offset, .threshold = args->threshold},
        .scalars = {.shift = args->shift, .scale = args->scale, .limit = args->limit},
        .views = {args->output},
        .view_count = 1,
    };
    return run(queue, &job, error);
}

clarion_status opencl_dropout(clarion_queue *queue, const clarion_dropout_args *args,
                              clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args))
        return CLARION_DECLINED;
    random_job job = {
        .op = CLARION_OP_DROPOUT,
        .stream = {.seed = args->seed, .offset = args->offset, .threshold = args->threshold},
        .scalars = {.scale = args->divisor},
        .views = {args->input, args->output, args->mask},
        .input_count = 1,
        .view_count = args->mask ? 3 : 2,
    };
    return run(queue, &job, error);
}
