/* The slots of attention and cached_attention, and their launches. */
#include "opencl/ops/attention/attention.h"

#include <math.h>

#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"

#include "cl/ops/attention/args.h"

/* Kernels count rows, keys and positions in ints. A window of UNBOUNDED hides nothing. */
enum { MAX_COUNT = 1 << 28, UNBOUNDED = 1 << 29 };

enum { BATCH, HEAD, ROW, ELEMENT, RANK };

/* In the order of the kernels' parameters. */
enum { Q, NEW_KEYS, NEW_VALUES, KEYS, VALUES, MASK, LENGTHS, COS, SIN, POSITIONS, Y, OPERANDS };

/* A call of either op. An operand that it lacks is all zeros. */
typedef struct problem {
    clarion_op op;
    const clarion_attention_params *params;
    clarion_view views[OPERANDS];
    const clarion_view *old_caches; /* The inputs that KEYS and VALUES update, or NULL. */
    int64_t greatest_length;
} problem;

static bool has(const problem *p, int operand)
{
    return p->views[operand].dtype != CLARION_DTYPE_NONE;
}

static bool has_kernel(const problem *p)
{
    const clarion_view *q = &p->views[Q];
    for (int i = 0; i < OPERANDS; i++)
        if (has(p, i) && view_count(&p->views[i]) == 0)
            return false;
    return q->dtype != CLARION_F64 && q->shape[ELEMENT] <= MAX_HEAD_SIZE &&
           p->views[Y].shape[ELEMENT] <= MAX_HEAD_SIZE &&
           q->shape[HEAD] * q->shape[ROW] <= MAX_COUNT && p->views[KEYS].shape[ROW] <= MAX_COUNT &&
           p->params->query_offset <= MAX_COUNT;
}

/* The stride of the axis that is `back` before the view's last: 0 if it is absent or of size 1. */
static int64_t stride_from_end(const clarion_view *view, size_t back)
{
    size_t axis = view->rank - 1 - back;
    return back < view->rank && view->shape[axis] > 1 ? view->strides[axis] : 0;
}

static attention_strides strides_of(const problem *p, int operand)
{
    const clarion_view *v = &p->views[operand];
    int64_t last = stride_from_end(v, 0), before = stride_from_end(v, 1);
    if (operand == LENGTHS)
        return (attention_strides){.offset = v->offset, .batch = last};
    if (operand == POSITIONS)
        return (attention_strides){.offset = v->offset, .batch = before, .row = last};
    return (attention_strides){v->offset, stride_from_end(v, 3), stride_from_end(v, 2), before,
                               last};
}

/* The access that serves all of these operands. */
static access_kind common_access(const clarion_queue *queue, const problem *p, unsigned operands,
                                 int64_t width)
{
    bool is_aligned = queue->schedule == SCHEDULE_GPU;
    for (int i = 0; i < OPERANDS; i++) {
        const clarion_view *view = &p->views[i];
        if (!(operands >> i & 1) || !has(p, i))
            continue;
        attention_strides s = strides_of(p, i);
        if (s.element != 1 && view->shape[view->rank - 1] > 1)
            return ACCESS_STRIDED;
        is_aligned &= (s.offset | s.batch | s.head | s.row) % width == 0 &&
                      view->buffer->alignment >= width * dtype_size(view->dtype);
    }
    return is_aligned ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS;
}

static int64_t partial_floats(const attention_shape *s, const attention_plan *plan)
{
    int64_t width = plan->tiling.width;
    return s->groups * s->rows * plan->splits * (round_up(s->value_size, width) + width);
}

static bool fits_narrow_indices(const problem *p, int64_t scratch_floats)
{
    bool fits = scratch_floats < UNBOUNDED;
    for (int i = 0; i < OPERANDS && fits; i++) {
        layout l = layout_of_view(&p->views[i]);
        extent e;
        fits = !has(p, i) || (layout_extent(&l, &e) && e.first + e.count < UNBOUNDED);
    }
    return fits;
}

static attention_shape shape_of(const problem *p)
{
    const clarion_view *q = &p->views[Q], *values = &p->views[VALUES];
    int64_t window = p->params->window, keys = p->greatest_length;
    return (attention_shape){
        .groups = q->shape[BATCH] * values->shape[HEAD],
        .rows = q->shape[HEAD] / values->shape[HEAD] * q->shape[ROW],
        .keys = window > 0 && window < keys ? min_i64(window + q->shape[ROW], keys) : keys,
        .key_size = q->shape[ELEMENT],
        .value_size = values->shape[ELEMENT],
        .kv_dtype = values->dtype,
        .has_soft_cap = p->params->soft_cap != 0,
    };
}

static attention_variant variant_of(const clarion_queue *queue, const problem *p,
                                    const attention_shape *s, const attention_plan *plan)
{
    const unsigned kv = 1U << KEYS | 1U << VALUES;
    const unsigned rows =
        1U << Q | 1U << NEW_KEYS | 1U << NEW_VALUES | 1U << COS | 1U << SIN | 1U << Y;
    bool is_narrow =
        queue->schedule == SCHEDULE_GPU && fits_narrow_indices(p, partial_floats(s, plan));
    return (attention_variant){
        .tiling = plan->tiling,
        .key_size = (uint16_t)s->key_size,
        .value_size = (uint16_t)s->value_size,
        .pairs = has(p, COS) ? (uint16_t)p->views[COS].shape[1] : 0,
        .index_bits = is_narrow ? 32 : 64,
        .q_dtype = (uint8_t)p->views[Q].dtype,
        .kv_dtype = (uint8_t)s->kv_dtype,
        .mask_dtype = (uint8_t)p->views[MASK].dtype,
        .length_dtype = (uint8_t)p->views[LENGTHS].dtype,
        .table_dtype = (uint8_t)p->views[COS].dtype,
        .position_dtype = (uint8_t)p->views[POSITIONS].dtype,
        .row_access = (uint8_t)common_access(queue, p, rows, plan->tiling.width),
        .kv_access = (uint8_t)common_access(queue, p, kv, plan->tiling.width),
        .is_interleaved = has(p, COS) && p->params->interleaved,
        .has_soft_cap = s->has_soft_cap,
        .appends = has(p, NEW_KEYS) && plan->tiling.is_decode,
    };
}

static attention_args args_of(const problem *p, const attention_plan *plan)
{
    const clarion_attention_params *params = p->params;
    const clarion_view *q = &p->views[Q];
    int64_t groups = p->views[KEYS].shape[HEAD];
    return (attention_args){
        .q = strides_of(p, Q),
        .new_keys = strides_of(p, NEW_KEYS),
        .new_values = strides_of(p, NEW_VALUES),
        .keys = strides_of(p, KEYS),
        .values = strides_of(p, VALUES),
        .mask = strides_of(p, MASK),
        .y = strides_of(p, Y),
        .lengths = strides_of(p, LENGTHS),
        .cosines = strides_of(p, COS),
        .sines = strides_of(p, SIN),
        .positions = strides_of(p, POSITIONS),
        .groups = groups,
        .members = q->shape[HEAD] / groups,
        .queries = q->shape[ROW],
        .blocks = plan->blocks,
        .splits = plan->splits,
        .block_rows = plan->block_rows,
        .greatest_length = p->greatest_length,
        .query_offset = params->query_offset,
        .window = params->window ? min_i64(params->window, UNBOUNDED) : UNBOUNDED,
        .lookahead = params->causal ? 0 : UNBOUNDED,
        .table_rows = has(p, COS) ? p->views[COS].shape[0] : 0,
        .op = p->op,
        .rope_op = CLARION_OP_ROPE,
    };
}

/* A call's plan, and its kernels. */
typedef struct launcher {
    attention_shape shape;
    attention_plan plan;
    attention_variant variant;
    kernel *attend;
    kernel *append, *combine; /* NULL if not needed. */
    int64_t row_tasks;        /* Of `append`. */
} launcher;

/* Lower `max_threads` to what the kernels allow. */
static clarion_status find_kernels(clarion_queue *queue, const problem *p, launcher *l,
                                   int64_t *max_threads, clarion_message *error)
{
    const attention_tiling *t = &l->plan.tiling;
    l->variant = variant_of(queue, p, &l->shape, &l->plan);
    l->append = l->combine = NULL;
    TRY(attention_find_kernel(queue, &l->variant, &l->attend, error));
    int64_t limit = kernel_max_group_size(l->attend);
    if (l->plan.splits > 1) {
        TRY(attention_find_combine(queue, &l->variant, t->threads, &l->combine, error));
        limit = min_i64(limit, kernel_max_group_size(l->combine));
    }
    *max_threads = min_i64(*max_threads, floor_power_of_two(limit));
    if (!has(p, NEW_KEYS) || l->variant.appends)
        return CLARION_OK;
    l->row_tasks = queue->schedule == SCHEDULE_CPU ? 1 : divide_up(l->shape.key_size, t->width);
    return attention_find_append(queue, &l->variant, l->row_tasks, &l->append, error);
}

static clarion_status launch_all(clarion_queue *queue, const problem *p, const launcher *l,
                                 const clarion_buffer *partials, clarion_message *error)
{
    enum { PARTIALS = OPERANDS, FAULT, INDICES, REALS, ARG_COUNT };
    const attention_shape *s = &l->shape;
    const attention_plan *plan = &l->plan;
    attention_args indices = args_of(p, plan);
    double scale = p->params->scale != 0 ? p->params->scale : 1 / sqrt((double)s->key_size);
    attention_reals reals = {.scale = scale, .soft_cap = p->params->soft_cap};
    index_struct packed_indices;
    real_struct packed_reals;
    kernel_arg args[ARG_COUNT + 1]; /* With room for a range of tasks. */
    for (int i = 0; i < OPERANDS; i++)
        args[i] = arg_optional_buffer(p->views[i].buffer);
    args[PARTIALS] = arg_optional_buffer(partials);
    /* A launch that may fault makes the next wait read the record. */
    args[FAULT] = has(p, LENGTHS) || has(p, COS) ? ARG_FAULT : arg_optional_buffer(NULL);
    args[INDICES] = ARG_INDICES(&packed_indices, l->variant.index_bits, indices);
    args[REALS] = ARG_REALS(&packed_reals, CLARION_F32, reals);

    int64_t threads = plan->tiling.threads;
    if (l->append) {
        int64_t vectors = divide_up(s->key_size + s->value_size, plan->tiling.width * l->row_tasks);
        task_grid tasks = {s->groups * indices.queries * l->row_tasks, vectors,
                           l->variant.index_bits};
        TRY(tasks_launch(queue, l->append, args, ARG_COUNT, tasks, error));
    }
    launch_grid grid = {s->groups * plan->blocks * plan->splits, threads,
                        plan->task_cost / (double)threads};
    TRY(kernel_launch(queue, l->attend, args, ARG_COUNT, grid, error));
    if (!l->combine)
        return CLARION_OK;
    kernel_arg combined[] = {args[PARTIALS], args[Y], args[INDICES]};
    grid = (launch_grid){s->groups * s->rows, threads,
                         vectors_cost(plan->splits, divide_up(s->value_size, threads), 2)};
    return kernel_launch(queue, l->combine, combined, COUNT_OF(combined), grid, error);
}

/* An output that is not its input starts as a copy. */
static clarion_status copy_caches(clarion_queue *queue, const problem *p, clarion_message *error)
{
    for (int i = 0; p->old_caches && i < 2; i++) {
        const clarion_view *from = &p->old_caches[i], *to = &p->views[KEYS + i];
        if (from->buffer != to->buffer || from->offset != to->offset)
            TRY(copy_view(queue, to, from, error));
    }
    return CLARION_OK;
}

static clarion_status attend(clarion_queue *queue, const problem *p, clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(p->params) || !has_kernel(p))
        return CLARION_DECLINED;
    attention_shape s = shape_of(p);
    launcher l = {.shape = s};
    /* Only a built kernel knows the limit of its work-group. */
    int64_t max_threads = gpu_group_limit(queue, 0);
    do {
        if (!attention_plan_choose(&l.plan, queue, &s, max_threads))
            return CLARION_DECLINED;
        TRY(find_kernels(queue, p, &l, &max_threads, error));
    } while (max_threads < l.plan.tiling.threads);

    TRY(copy_caches(queue, p, error));
    clarion_buffer *partials = NULL;
    if (l.combine)
        TRY(buffer_create(queue, (uint64_t)partial_floats(&s, &l.plan) * sizeof(cl_float),
                          &partials, error));
    clarion_status status = launch_all(queue, p, &l, partials, error);
    buffer_destroy(queue, partials);
    return status;
}

clarion_status general_attention(clarion_queue *queue, const clarion_op_args *args,
                                 clarion_message *error)
{
    const clarion_view *in = args->inputs;
    problem p = {
        .op = args->op,
        .params = args->params,
        .views = {[Q] = in[0], [KEYS] = in[1], in[2], in[3], in[4], [Y] = args->outputs[0]},
        .greatest_length = in[1].shape[ROW],
    };
    return attend(queue, &p, error);
}

clarion_status general_cached_attention(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    problem p = {.op = args->op, .params = args->params, .old_caches = &args->inputs[KEYS]};
    for (int i = 0; i < Y; i++)
        p.views[i] = args->inputs[i];
    p.views[Y] = args->outputs[0];
    p.views[KEYS] = args->outputs[1];
    p.views[VALUES] = args->outputs[2];
    const clarion_view *mask = &p.views[MASK];
    int64_t masked = mask->rank > 0 ? mask->shape[mask->rank - 1] : 1;
    p.greatest_length = masked == 1 ? p.views[KEYS].shape[ROW] : masked;
    return attend(queue, &p, error);
}
