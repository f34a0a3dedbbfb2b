/* add_layer_norm and add_rms_norm: norms of [rows, C, 1], which add as they load x. */
#include "opencl/ops/norm/norm.h"
#include "opencl/ops/slots.h"

enum { X, RESIDUAL, SUM_BIAS, SCALE, BIAS };
enum { Y, SUM };

static const clarion_view *if_present(const clarion_view *view)
{
    return view->dtype == CLARION_DTYPE_NONE ? NULL : view;
}

/* `view` points into `layout`. */
typedef struct row_view {
    layout layout;
    clarion_view view;
} row_view;

/* False if the leading axes do not merge. */
static bool see_as_rows(row_view *rows, const clarion_view *view)
{
    int64_t channels = view->shape[view->rank - 1];
    layout given = layout_of_view(view);
    if (!layout_reshape(&given, &(shape){3, {view_count(view) / channels, channels, 1}},
                        &rows->layout))
        return false;
    rows->view = view_of_layout(&rows->layout, view->buffer, view->dtype);
    return true;
}

/* The rule takes rows of one element, whose layer norm is special, and what needs a copy. */
static bool suits_kernels(const clarion_op_args *args)
{
    const clarion_add_norm_params *params = args->params;
    const clarion_view *x = &args->inputs[X];
    bool suits = CLARION_ARGS_KNOWN(params) && x->rank <= MAX_RANK && x->shape[x->rank - 1] > 1;
    for (size_t i = SUM_BIAS; i < args->input_count; i++)
        suits &= !if_present(&args->inputs[i]) || args->inputs[i].strides[0] == 1;
    return suits;
}

static clarion_status add_norm(clarion_queue *queue, const clarion_op_args *args, uint32_t flags,
                               clarion_message *error)
{
    const clarion_view *in = args->inputs, *out = args->outputs;
    bool has_sum = if_present(&out[SUM]);
    row_view x, residual, y, sum;
    if (!suits_kernels(args) || !see_as_rows(&x, &in[X]) ||
        !see_as_rows(&residual, &in[RESIDUAL]) || !see_as_rows(&y, &out[Y]) ||
        (has_sum && !see_as_rows(&sum, &out[SUM])))
        return CLARION_DECLINED;

    clarion_norm_args norm = {
        .flags = flags,
        .x = &x.view,
        .out = &y.view,
        .scale = if_present(&in[SCALE]),
        .bias = args->input_count > BIAS ? if_present(&in[BIAS]) : NULL,
        .groups = 1,
        .eps = ((const clarion_add_norm_params *)args->params)->eps,
    };
    norm_addition addition = {&residual.view, if_present(&in[SUM_BIAS]),
                              has_sum ? &sum.view : NULL};
    return norm_run(queue, &norm, &addition, error);
}

clarion_status general_add_layer_norm(clarion_queue *queue, const clarion_op_args *args,
                                      clarion_message *error)
{
    return add_norm(queue, args, 0, error);
}

clarion_status general_add_rms_norm(clarion_queue *queue, const clarion_op_args *args,
                                    clarion_message *error)
{
    return add_norm(queue, args, CLARION_NORM_UNCENTERED, error);
}
