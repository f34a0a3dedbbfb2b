/* Transposed convolutions, and the ops on volumes. */
#include "core/ops/volume.h"

#include "verify/families/linalg.h"

enum { MOST_KERNEL = 5, MOST_POOL_KERNEL = 19 };

typedef struct drawn_window {
    size_t axes;
    int64_t kernel[SPATIAL_AXES], stride[SPATIAL_AXES], dilation[SPATIAL_AXES];
    int64_t padding[2 * SPATIAL_AXES];
    int64_t sizes[SPATIAL_AXES]; /* Of x. */
} drawn_window;

static int64_t span_of(const drawn_window *w, size_t i)
{
    return (w->kernel[i] - 1) * w->dilation[i] + 1;
}

/* The kernel has up to `most_taps` along the last axis. The padding is less than its span. */
static drawn_window draw_window(verify_case *c, size_t axes, int64_t most_taps, int64_t most_stride)
{
    drawn_window w = {.axes = axes};
    for (size_t i = 0; i < axes; i++) {
        bool is_last = i + 1 == axes;
        w.kernel[i] = random_between(&c->random, 1, is_last ? most_taps : 3);
        w.stride[i] = draw_size(c, is_last ? most_stride : min_i64(most_stride, 2));
        w.dilation[i] = draw_size(c, is_last ? 4 : 2);
        w.sizes[i] = draw_size(c, is_last ? 37 : 4);
        w.padding[i] = random_between(&c->random, 0, span_of(&w, i) - 1);
        w.padding[axes + i] = random_between(&c->random, 0, span_of(&w, i) - 1);
    }
    case_set_list(c, "stride", w.stride, axes);
    case_set_list(c, "dilation", w.dilation, axes);
    return w;
}

/* Make x large enough for a window. */
static void fit_window(drawn_window *w)
{
    for (size_t i = 0; i < w->axes; i++)
        w->sizes[i] = max_i64(w->sizes[i], span_of(w, i) - w->padding[i] - w->padding[w->axes + i]);
}

static void add_volumes(verify_case *c, clarion_dtype dtype, int64_t channels,
                        const drawn_window *w)
{
    bool is_last = has_channels_last(c);
    shape s = {2 + w->axes, {draw_size(c, 2)}};
    s.sizes[is_last ? 1 + w->axes : 1] = channels;
    for (size_t i = 0; i < w->axes; i++)
        s.sizes[(is_last ? 1 : 2) + i] = w->sizes[i];
    case_set_list(c, "padding", w->padding, 2 * w->axes);
    case_set_text(c, "layout", is_last ? "NHWC" : "NCHW");
    sprinkle_non_finite(c, add_operand(c, dtype, &s));
}

/* Each is in both layouts. The last is for f16 and bf16 alone. */
enum { GENERAL, DEPTHWISE, UNIT_STRIDE, HALF_WEIGHT, CONV_FORMS };

static verify_depth conv_depth(const verify_plan *plan, unsigned pass)
{
    if (plan->variant / 2 == HALF_WEIGHT && !dtype_in(plan->dtype, DTYPES_HALF))
        return VERIFY_NEVER;
    return image_depth(plan, pass, plan->op->id == CLARION_OP_CONV_TRANSPOSE2D ? 2 : 0);
}

/* Also past a stride, which leaves outputs that no tap reaches. */
static void draw_output_padding(verify_case *c, drawn_window *w)
{
    int64_t extra[SPATIAL_AXES];
    for (size_t i = 0; i < w->axes; i++) {
        extra[i] = random_between(&c->random, 0, w->stride[i]);
        w->padding[i] += random_one_in(&c->random, 4) ? 2 : 0;
        int64_t cut = w->padding[i] + w->padding[w->axes + i] - span_of(w, i) - extra[i];
        w->sizes[i] += divide_up(max_i64(cut + 1, 0), w->stride[i]);
    }
    case_set_list(c, "output_padding", extra, w->axes);
}

static void draw_conv(verify_case *c)
{
    clarion_op op = c->plan.op->id;
    unsigned form = c->plan.variant / 2;
    int64_t groups = draw_size(c, form == DEPTHWISE ? 19 : 2);
    int64_t inputs = form == DEPTHWISE ? 1 : 1 + draw_size(c, 4);
    int64_t outputs = form == DEPTHWISE ? 1 : 1 + draw_size(c, 10);
    drawn_window w = draw_window(c, op == CLARION_OP_CONV_TRANSPOSE2D ? 2 : 3, MOST_KERNEL,
                                 form == UNIT_STRIDE ? 1 : 4);
    shape weight = {2 + w.axes, {groups * inputs, outputs, w.kernel[0], w.kernel[1], w.kernel[2]}};
    if (op == CLARION_OP_CONV3D) {
        weight.sizes[0] = groups * outputs;
        weight.sizes[1] = inputs;
        fit_window(&w);
    } else {
        draw_output_padding(c, &w);
    }
    case_set_int(c, "groups", groups);
    add_volumes(c, form == HALF_WEIGHT ? CLARION_F32 : c->plan.dtype, groups * inputs, &w);
    add_operand(c, c->plan.dtype, &weight);
    if (form != UNIT_STRIDE)
        add_epilogue(c, groups * outputs);
}

static void bound_conv(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *weight = &query->c->inputs[1];
    const int64_t *sizes = weight->shape.sizes;
    int64_t outputs = query->c->plan.op->id == CLARION_OP_CONV3D
                          ? sizes[0]
                          : sizes[1] * case_get_scalar(query->c, "groups").integer;
    bound_gemms(query, weight->count / outputs, bounds);
}

static const verify_family conv_family = {
    .variant_count = 2 * CONV_FORMS,
    .depth = conv_depth,
    .draw = draw_conv,
    .widen = widen_floats,
    .bound = bound_conv,
};

VERIFY_OP(conv_transpose2d, &conv_family);
VERIFY_OP(conv_transpose3d, &conv_family);
VERIFY_OP(conv3d, &conv_family);

static void draw_pool(verify_case *c)
{
    drawn_window w = draw_window(c, SPATIAL_AXES,
                                 random_one_in(&c->random, 3) ? MOST_POOL_KERNEL : MOST_KERNEL, 3);
    fit_window(&w);
    case_set_list(c, "kernel", w.kernel, w.axes);
    case_set_bool(c, "ceil_mode", random_one_in(&c->random, 2));
    add_volumes(c, c->plan.dtype, 1 + draw_size(c, 18), &w);
    if (c->plan.op->id == CLARION_OP_AVG_POOL3D)
        case_set_bool(c, "count_include_pad", random_one_in(&c->random, 2));
    else if (random_one_in(&c->random, 2))
        fill_anything(c, &c->inputs[0]);
}

static void bound_pool(const bound_query *query, verify_bound *bounds)
{
    if (query->c->plan.op->id == CLARION_OP_MAX_POOL3D)
        return;
    host_tensor means = result_on_magnitudes(query, 0);
    for (int64_t i = 0; i < means.count; i++)
        bounds[i] = bound_of_sum(query->dtype, MOST_POOL_KERNEL, host_real(&means, i));
}

static const verify_family pool_family = {
    .variant_count = 2,
    .draw = draw_pool,
    .widen = widen_floats,
    .bound = bound_pool,
};

VERIFY_OP(max_pool3d, &pool_family);
VERIFY_OP(avg_pool3d, &pool_family);
