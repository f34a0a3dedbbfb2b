/* Operators that copy elements into new places. */
#include "onnxruntime/ops/step.h"

static void run_gather(step *s)
{
    int64_t axis = attribute_int(s->node, "axis", 0);
    step_yield(s, 0, CALL(s, clarion_gather, s->inputs[0], step_input(s, 1), axis));
}

static void run_gather_elements(step *s)
{
    int64_t axis = attribute_int(s->node, "axis", 0);
    step_yield(s, 0, CALL(s, clarion_gather_elements, s->inputs[0], step_input(s, 1), axis));
}

static void run_gather_nd(step *s)
{
    int64_t batch_dims = attribute_int(s->node, "batch_dims", 0);
    step_yield(s, 0, CALL(s, clarion_gather_nd, s->inputs[0], step_input(s, 1), batch_dims));
}

/*
 * As the CPU provider does, this passes over an input that adds nothing to the axis, whatever its
 * other sizes. A decoder's first step is often given such a cache.
 */
static void run_concat(step *s)
{
    int64_t axis = attribute_int(s->node, "axis", 0);
    size_t count = 0;
    for (size_t k = 0; k < s->node->input_count; k++) {
        shape size = shape_of(s->inputs[k]);
        if (size.sizes[step_axis(s, axis, size.rank)] > 0 || size.rank == 0)
            s->inputs[count++] = step_cast(s, s->inputs[k], stored_dtype(s->node->outputs[0]));
    }
    step_yield(s, 0, CALL(s, clarion_concat, s->inputs, count ? count : 1, axis));
}

static void run_tile(step *s)
{
    integers repeats = step_integers(s, 1);
    if (repeats.count != clarion_tensor_ndim(s->inputs[0]))
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "it needs one repeat for each axis");
    step_yield(s, 0, CALL(s, clarion_tile, s->inputs[0], repeats.at, repeats.count));
}

typedef struct padding {
    size_t rank;
    int64_t before[MAX_RANK];
    int64_t after[MAX_RANK];
} padding;

static padding read_padding(step *s)
{
    padding p = {.rank = clarion_tensor_ndim(s->inputs[0])};
    integers pads = step_integers(s, 1), axes = step_integers(s, 3);
    size_t count = step_input(s, 3) ? axes.count : p.rank;
    if (pads.count != 2 * count)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "it has %zu pads for %zu axes", pads.count, count);
    for (size_t k = 0; k < pads.count; k++) {
        if (pads.at[k] < -MAX_ELEMENTS || pads.at[k] > MAX_ELEMENTS)
            STEP_REFUSE(s, CLARION_ERR_SHAPE, "a pad is past the limit of 2^56");
    }
    for (size_t k = 0; k < count && !s->status; k++) {
        size_t axis = step_axis(s, integer_or(axes, k, (int64_t)k), p.rank);
        p.before[axis] = pads.at[k];
        p.after[axis] = pads.at[count + k];
    }
    return p;
}

/* Padding comes first, since cropping one end may remove what was added at the other. */
static void run_pad_constant(step *s)
{
    padding p = read_padding(s), added = p, removed = p;
    bool crops = false;
    for (size_t d = 0; d < p.rank; d++) {
        added.before[d] = max_i64(p.before[d], 0);
        added.after[d] = max_i64(p.after[d], 0);
        removed.before[d] -= added.before[d];
        removed.after[d] -= added.after[d];
        crops |= removed.before[d] || removed.after[d];
    }
    clarion_scalar fill = step_number(s, 2, clarion_scalar_int(0));
    clarion_tensor *x = step_cast(s, s->inputs[0], stored_dtype(s->node->outputs[0]));
    clarion_tensor *y = CALL(s, clarion_pad, x, added.before, added.after, p.rank, fill);
    if (crops)
        y = CALL(s, clarion_pad, y, removed.before, removed.after, p.rank, fill);
    step_yield(s, 0, y);
}

/* The row's detail gives the source of position i on an axis of size n. Cropping comes first. */
static void run_pad_from_inside(step *s)
{
    padding p = read_padding(s);
    clarion_tensor *x = s->inputs[0];
    for (size_t d = 0; d < p.rank && !s->status; d++) {
        x = step_slice(s, x, d, max_i64(-p.before[d], 0), p.after[d] < 0 ? p.after[d] : INT64_MAX,
                       1);
        int64_t n = shape_of(x).sizes[d];
        int64_t before = max_i64(p.before[d], 0), after = max_i64(p.after[d], 0);
        if (!before && !after)
            continue;
        if (n == 0)
            STEP_REFUSE(s, CLARION_ERR_SHAPE, "axis %zu has nothing to pad with", d);
        clarion_tensor *i = step_positions(s, -before, n + after, 0);
        clarion_tensor *source = EVAL(s, s->node->row->detail, step_int(s, n), i);
        x = CALL(s, clarion_index_select, x, source, (int64_t)d);
    }
    step_yield(s, 0, x);
}

static void run_trilu(step *s)
{
    shape size = shape_of(s->inputs[0]);
    if (size.rank < 2) {
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "its input must have rank 2 or more");
        return;
    }
    clarion_tensor *row = step_positions(s, 0, size.sizes[size.rank - 2], 1);
    clarion_tensor *column = step_positions(s, 0, size.sizes[size.rank - 1], 0);
    clarion_tensor *k = step_int(s, step_number(s, 1, clarion_scalar_int(0)).integer);
    const char *text = attribute_int(s->node, "upper", 1) ? "where(column - row >= k, x, false)"
                                                          : "where(column - row <= k, x, false)";
    step_yield(s, 0, EVAL(s, text, column, row, k, s->inputs[0]));
}

#define PAD(mode, ...)                                                                             \
    {                                                                                              \
        "Pad", DTYPES_ALL, .since = 11, .when = {"mode", mode},                                    \
                           .flags = OPERATOR_GROWS | OPERATOR_SELECTS,                             \
                           .host_inputs = INPUT(1) | INPUT(2) | INPUT(3), __VA_ARGS__              \
    }

const operator_row movement_rows[] = {
    {"Gather", DTYPES_ALL, SELECTS, .run = run_gather},
    {"GatherElements", DTYPES_ALL, SELECTS, .run = run_gather_elements},
    {"GatherND", DTYPES_ALL, SELECTS, .run = run_gather_nd},
    {"Concat", DTYPES_ALL, SELECTS, .since = 4, .run = run_concat},
    {"Tile", DTYPES_ALL, .since = 6, .flags = OPERATOR_GROWS | OPERATOR_SELECTS,
     .host_inputs = INPUT(1), .run = run_tile},
    PAD("constant", .run = run_pad_constant),
    PAD("edge", .run = run_pad_from_inside, .detail = "minimum(n - 1, maximum(i, 0))"),
    PAD("wrap", .run = run_pad_from_inside, .detail = "size = n; i % size"),
    PAD("reflect", .run = run_pad_from_inside,
        .detail = "period = maximum(2 * n - 2, 1); j = i % period; minimum(j, period - j)"),
    {"Trilu", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .run = run_trilu},
    {0},
};
