/* Matrix products, convolution and pooling. */
#include "verify/families/linalg.h"

#include <string.h>

/* Each has a slope of at most ACTIVATION_SLOPE, and an error of a few epsilon of 1 + |x|. */
static const char *const activations[] = {
    "relu", "gelu", "clamp(min=-1, max=0.75)", "leaky_relu(0.25)", "gelu(approximate=true)", "tanh",
};
#define ACTIVATION_SLOPE 1.2

static bool is_half(const verify_plan *plan)
{
    return dtype_in(plan->dtype, DTYPES_HALF);
}

host_tensor *add_operand(verify_case *c, clarion_dtype dtype, const shape *s)
{
    host_tensor *t = case_add_input(c, dtype, s);
    if (dtype_in(dtype, DTYPES_INT))
        fill_anything(c, t);
    else
        fill_uniform(c, t, -1, 1);
    return t;
}

void add_epilogue(verify_case *c, int64_t channels)
{
    add_operand(c, c->plan.dtype, &(shape){1, {channels}});
    size_t choice = (c->plan.variant + c->plan.dtype + 3 * c->plan.layout) % COUNT_OF(activations);
    if (dtype_in(c->plan.dtype, DTYPES_FLOAT))
        case_set_text(c, "activation", activations[choice]);
}

/* The error of a sum of products, a bias and a residual, in epsilons of the sum of their
 * magnitudes. */
static double epsilons_of_products(clarion_dtype dtype, int64_t terms)
{
    enum { MOST_PLAIN_TERMS = 4096, LONG_SUM_EPSILONS = 400 };
    /* A complex product is two real ones in each part. */
    int64_t parts = dtype_in(dtype, DTYPES_COMPLEX) ? 2 : 1;
    return terms * parts > MOST_PLAIN_TERMS ? LONG_SUM_EPSILONS : (double)((terms + 1) * parts);
}

void bound_gemms(const bound_query *query, int64_t terms, verify_bound *bounds)
{
    if (dtype_in(query->dtype, DTYPES_INT))
        return;
    verify_case *c = query->c;
    verify_case plain = *c;
    const char *activation = case_get_text(c, "activation");
    bool is_activated = *activation && strcmp(activation, "none") != 0;
    if (is_activated)
        case_set_text(c, "activation", "none");
    host_tensor sums = result_on_magnitudes(query, 0);
    memcpy(c->attributes, plain.attributes, sizeof plain.attributes);

    double count = epsilons_of_products(query->dtype, terms);
    for (int64_t i = 0; i < sums.count; i++) {
        double sum = host_real(&sums, i);
        double error = is_activated ? ACTIVATION_SLOPE * count * sum + 4 * (1 + sum) : count * sum;
        bounds[i] = (verify_bound){.absolute = error * epsilon_of(query->dtype), .any_zero = true};
    }
}

/* matmul and linear, which has a residual in all but the first. The last two are for halves alone.
 */
enum { MATRICES, WITH_VECTOR, BATCHES, WITH_F32, TO_F32, GEMM_VARIANTS };

static verify_depth gemm_depth(const verify_plan *plan, unsigned pass)
{
    if (plan->variant >= WITH_F32 && !is_half(plan))
        return VERIFY_NEVER;
    verify_depth standard = standard_depth(plan, pass);
    bool is_common = plan->variant == WITH_VECTOR && plan->layout == LAYOUT_DENSE;
    return is_common && standard == VERIFY_WIDE ? VERIFY_QUICK : standard;
}

static shape stack_of(shape batch, int64_t rows, int64_t columns)
{
    batch.sizes[batch.rank++] = rows;
    batch.sizes[batch.rank++] = columns;
    return batch;
}

static void draw_gemm(verify_case *c)
{
    enum { MOST_SIDE = 70, MOST_K = 70, MOST_IN_BATCH = 20, MOST_VECTOR = 300 };
    unsigned variant = c->plan.variant;
    bool is_linear = c->plan.op->id == CLARION_OP_LINEAR;
    int64_t side = variant == BATCHES ? MOST_IN_BATCH : MOST_SIDE;
    int64_t m = 1 + draw_size(c, side);
    int64_t n = 1 + draw_size(c, side);
    int64_t k = 1 + draw_size(c, variant == WITH_VECTOR ? MOST_VECTOR : MOST_K);
    shape batch = {0};
    if (variant == BATCHES) {
        batch = draw_shape(c, 0, MAX_RANK - 2, 12);
        m--, n--, k = k == 2 ? 0 : k;
    }

    shape a = stack_of(draw_broadcast_shape(c, &batch), m, k);
    shape b = is_linear ? (shape){2, {n, k}} : stack_of(draw_broadcast_shape(c, &batch), k, n);
    if (variant == WITH_VECTOR && (is_linear || c->draw % 3 != 0))
        a = (shape){1, {k}};
    if (variant == WITH_VECTOR && !is_linear && c->draw % 3 != 1)
        b = (shape){1, {k}};

    sprinkle_non_finite(c, add_operand(c, variant == WITH_F32 ? CLARION_F32 : c->plan.dtype, &a));
    add_operand(c, variant == TO_F32 && is_linear ? CLARION_F32 : c->plan.dtype, &b);
    if (is_linear && variant != BATCHES)
        add_epilogue(c, n);
    if (is_linear && variant != MATRICES) {
        if (variant == BATCHES)
            case_add_absent(c);
        a.sizes[a.rank - 1] = n;
        add_operand(c, c->plan.dtype, &a);
    }
    if (!is_linear && variant == TO_F32)
        case_set_text(c, "out_dtype", "f32");
}

static void bound_gemm(const bound_query *query, verify_bound *bounds)
{
    const shape *a = &query->c->inputs[0].shape;
    bound_gemms(query, a->sizes[a->rank - 1], bounds);
}

static const verify_family gemm_family = {
    .variant_count = GEMM_VARIANTS,
    .depth = gemm_depth,
    .draw = draw_gemm,
    .widen = widen_with_out_dtype,
    .bound = bound_gemm,
};

VERIFY_OP(matmul, &gemm_family);
VERIFY_OP(linear, &gemm_family);

/* Images. */

bool has_channels_last(const verify_case *c)
{
    return c->plan.variant % 2 == 1;
}

static void add_images(verify_case *c, clarion_dtype dtype, int64_t channels, const int64_t *sizes)
{
    int64_t count = draw_size(c, 3);
    shape s = has_channels_last(c) ? (shape){4, {count, sizes[0], sizes[1], channels}}
                                   : (shape){4, {count, channels, sizes[0], sizes[1]}};
    case_set_text(c, "layout", has_channels_last(c) ? "NHWC" : "NCHW");
    sprinkle_non_finite(c, add_operand(c, dtype, &s));
}

typedef struct drawn_window {
    int64_t kernel[2], stride[2], dilation[2], padding[4];
    int64_t image[2]; /* Large enough for it. */
} drawn_window;

static drawn_window draw_window(verify_case *c, int64_t most_kernel, int64_t most_dilation)
{
    drawn_window w;
    for (size_t i = 0; i < 2; i++) {
        w.kernel[i] = random_between(&c->random, 1, most_kernel);
        w.stride[i] = random_between(&c->random, 1, most_kernel > 1 ? 3 : 1);
        w.dilation[i] = random_between(&c->random, 1, most_dilation);
        int64_t span = (w.kernel[i] - 1) * w.dilation[i] + 1;
        /* A dilated window may lie wholly in the padding. */
        int64_t most_padding = most_dilation > 1 ? span : span - 1;
        w.padding[i] = random_between(&c->random, 0, most_padding);
        w.padding[2 + i] = random_between(&c->random, 0, most_padding);
        w.image[i] = max_i64(span - w.padding[i] - w.padding[2 + i], 1 + draw_size(c, i ? 40 : 6));
    }
    case_set_list(c, "stride", w.stride, 2);
    case_set_list(c, "padding", w.padding, 4);
    return w;
}

verify_depth image_depth(const verify_plan *plan, unsigned pass, unsigned quick_variants)
{
    verify_depth standard = standard_depth(plan, pass);
    bool is_common = plan->variant < quick_variants && plan->layout == LAYOUT_DENSE &&
                     plan->dtype == quick_dtype(plan->op, plan->op->dtypes, pass);
    return is_common ? VERIFY_QUICK : standard;
}

/* conv2d has each of these in both layouts. The last is for f16 and bf16 alone. */
enum { GENERAL, DEPTHWISE, POINTWISE, HALF_WEIGHT, CONV_FORMS };

static verify_depth conv_depth(const verify_plan *plan, unsigned pass)
{
    if (plan->variant / 2 == HALF_WEIGHT && !is_half(plan))
        return VERIFY_NEVER;
    return image_depth(plan, pass, 2 * POINTWISE);
}

static void add_image_residual(verify_case *c, const drawn_window *w, int64_t channels)
{
    shape s = c->inputs[0].shape;
    s.sizes[has_channels_last(c) ? 3 : 1] = channels;
    for (size_t i = 0; i < 2; i++) {
        int64_t span = (w->kernel[i] - 1) * w->dilation[i] + 1;
        int64_t padded = w->padding[i] + w->image[i] + w->padding[2 + i];
        s.sizes[(has_channels_last(c) ? 1 : 2) + i] = (padded - span) / w->stride[i] + 1;
    }
    add_operand(c, c->plan.dtype, &s);
}

static void draw_conv(verify_case *c)
{
    unsigned form = c->plan.variant / 2;
    int64_t groups = form == DEPTHWISE ? 1 + draw_size(c, 35) : draw_size(c, 2);
    int64_t inputs = form == DEPTHWISE ? 1 : 1 + draw_size(c, form == POINTWISE ? 20 : 5);
    int64_t outputs = form == DEPTHWISE ? groups : groups * (1 + draw_size(c, 18));
    drawn_window w = form == POINTWISE ? draw_window(c, 1, 1) : draw_window(c, 4, 2);
    case_set_list(c, "dilation", w.dilation, 2);
    case_set_int(c, "groups", groups);

    add_images(c, form == HALF_WEIGHT ? CLARION_F32 : c->plan.dtype, groups * inputs, w.image);
    add_operand(c, c->plan.dtype, &(shape){4, {outputs, inputs, w.kernel[0], w.kernel[1]}});
    if (form != POINTWISE)
        add_epilogue(c, outputs);
    else
        case_add_absent(c);
    if (form >= POINTWISE || (form == GENERAL && has_channels_last(c)))
        add_image_residual(c, &w, outputs);
}

static void bound_conv(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *weight = &query->c->inputs[1];
    bound_gemms(query, weight->count / weight->shape.sizes[0], bounds);
}

static const verify_family conv_family = {
    .variant_count = 2 * CONV_FORMS,
    .depth = conv_depth,
    .draw = draw_conv,
    .widen = widen_with_out_dtype,
    .bound = bound_conv,
};

VERIFY_OP(conv2d, &conv_family);

enum { MOST_POOL_KERNEL = 5 };

static verify_depth pool_depth(const verify_plan *plan, unsigned pass)
{
    return image_depth(plan, pass, 2);
}

static void draw_pool(verify_case *c)
{
    drawn_window w = draw_window(c, MOST_POOL_KERNEL, 1);
    case_set_list(c, "kernel", w.kernel, 2);
    case_set_bool(c, "ceil_mode", random_one_in(&c->random, 2));
    add_images(c, c->plan.dtype, 1 + draw_size(c, 35), w.image);
    if (c->plan.op->id == CLARION_OP_AVG_POOL2D)
        case_set_bool(c, "count_include_pad", random_one_in(&c->random, 2));
    else if (random_one_in(&c->random, 2))
        fill_anything(c, &c->inputs[0]);
}

static void bound_pool(const bound_query *query, verify_bound *bounds)
{
    if (query->c->plan.op->id == CLARION_OP_MAX_POOL2D)
        return;
    host_tensor means = result_on_magnitudes(query, 0);
    for (int64_t i = 0; i < means.count; i++)
        bounds[i] = bound_of_sum(query->dtype, (int64_t)MOST_POOL_KERNEL * MOST_POOL_KERNEL,
                                 host_real(&means, i));
}

static const verify_family pool_family = {
    .variant_count = 2,
    .depth = pool_depth,
    .draw = draw_pool,
    .widen = widen_floats,
    .bound = bound_pool,
};

VERIFY_OP(max_pool2d, &pool_family);
VERIFY_OP(avg_pool2d, &pool_family);
