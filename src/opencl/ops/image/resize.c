/* Resizing, as launches that each apply one or two of its filters. */
#include "core/scalar.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/image/resample.h"
#include "opencl/runtime/memory/scratch.h"
#include "opencl/runtime/memory/transfer.h"

enum {
    MAX_FUSED_TAPS = 16, /* Past this, a launch for each axis does less work. */
    MAX_TAPS = 128,      /* A longer sum goes to the rule, whose reduction is compensated. */
};

static clarion_status fill_view(clarion_queue *queue, const clarion_view *y, clarion_scalar value,
                                clarion_message *error)
{
    char element[MAX_ITEM_SIZE];
    scalar_store(value, y->dtype, element);
    layout everywhere = {.shape = layout_of_view(y).shape};
    clarion_view from = view_of_layout(&everywhere, NULL, y->dtype);
    uint64_t bytes = (uint64_t)dtype_size(y->dtype);
    TRY(buffer_create(queue, bytes, &from.buffer, error));
    clarion_status status = buffer_upload(queue, from.buffer, element, bytes, error);
    if (status == CLARION_OK)
        status = copy_view(queue, y, &from, error);
    buffer_destroy(queue, from.buffer);
    return status;
}

/* Give `l` dense strides, with its axes in the order that they have in `model`. */
static void order_like(layout *l, const clarion_view *model)
{
    for (size_t d = 0; d < model->rank; d++) {
        l->strides[d] = 1;
        for (size_t e = 0; e < model->rank; e++) {
            int64_t gap = abs_i64(model->strides[d]) - abs_i64(model->strides[e]);
            l->strides[d] *= gap > 0 || (gap == 0 && e > d) ? l->shape.sizes[e] : 1;
        }
    }
}

/* Apply the plan's filters from `first` on. */
static clarion_status apply_filters(clarion_queue *queue, const resize_plan *plan, size_t first,
                                    const clarion_view *x, const clarion_view *y,
                                    clarion_message *error)
{
    const resize_filter *f = &plan->filters[first];
    size_t left = plan->filter_count - first;
    bool fuses = left >= MAX_LAUNCH_FILTERS && f[0].taps * f[1].taps <= MAX_FUSED_TAPS;
    resampling step = {plan, f, fuses ? MAX_LAUNCH_FILTERS : 1, x, y};
    if (step.filter_count == left)
        return resample(queue, &step, error);

    shape s = layout_of_view(x).shape;
    for (size_t k = 0; k < step.filter_count; k++)
        s.sizes[f[k].axis] = f[k].count;
    scratch_tensor between = {0};
    TRY(scratch_create(&between, queue, &s, dtype_compute(x->dtype), error));
    order_like(&between.layout, y);
    step.y = &between.view;
    clarion_status status = resample(queue, &step, error);
    if (status == CLARION_OK)
        status = apply_filters(queue, plan, first + step.filter_count, step.y, y, error);
    scratch_destroy(&between, queue);
    return status;
}

clarion_status general_resize(clarion_queue *queue, const clarion_op_args *args,
                              clarion_message *error)
{
    const clarion_resize_params *params = args->params;
    if (!CLARION_ARGS_KNOWN(params) || args->inputs->rank > MAX_RANK)
        return CLARION_DECLINED;
    layout from = layout_of_view(args->inputs), whole = layout_of_view(args->outputs);
    resize_plan plan = resize_plan_make(params, &from.shape, args->inputs->dtype);
    for (size_t k = 0; k < plan.filter_count; k++)
        if (plan.filters[k].taps > MAX_TAPS)
            return CLARION_DECLINED;

    layout inside = resize_inside(&plan, &whole);
    clarion_view x = *args->inputs, y = view_of_layout(&inside, args->outputs->buffer, x.dtype);
    if (!shape_equal(&inside.shape, &whole.shape))
        TRY(fill_view(queue, args->outputs, params->fill, error));
    if (view_count(&y) == 0)
        return CLARION_OK;
    if (plan.filter_count == 0)
        return copy_view(queue, &y, &x, error);
    if (!plan.weight_dtype) {
        x = view_as_bits(&x);
        y = view_as_bits(&y);
    }
    return apply_filters(queue, &plan, 0, &x, &y, error);
}
