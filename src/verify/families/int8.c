/* Quantisation and the integer layers. All results are exact, but a layer's floats. */
#include <math.h>

#include "core/ops/int8.h"
#include "verify/families/int8_definition.h"

static clarion_dtype draw_byte_dtype(verify_case *c)
{
    return random_one_in(&c->random, 2) ? CLARION_U8 : CLARION_I8;
}

/* Anywhere in the dtype's range, and often at its ends, where 16-bit sums of products saturate. */
static void add_codes(verify_case *c, clarion_dtype dtype, const shape *s)
{
    host_tensor *t = case_add_input(c, dtype, s);
    fill_uniform(c, t, least_code(dtype), greatest_code(dtype));
    sprinkle(c, t, t->count / 4, least_code(dtype));
    sprinkle(c, t, t->count / 4, greatest_code(dtype));
}

static host_tensor *add_uniform(verify_case *c, clarion_dtype dtype, const shape *s, double low,
                                double high)
{
    host_tensor *t = case_add_input(c, dtype, s);
    fill_uniform(c, t, low, high);
    return t;
}

/* Quantisation. A variant is a dtype of codes, or of scales. */

static void draw_quantize(verify_case *c)
{
    static const clarion_dtype codes[] = {CLARION_I8, CLARION_DTYPE_NONE, CLARION_I16};
    shape s = draw_shape(c, 0, 4, 2000), each = draw_broadcast_shape(c, &s);
    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    const host_tensor *scale = add_uniform(c, c->plan.dtype, &each, 0.01, 3);
    /* Ties and their neighbours, which only a correctly rounded quotient tells apart. */
    for (int64_t i = 0; i < x->count; i++) {
        double tie = (double)random_between(&c->random, -300, 300) + 0.5;
        double nudge = (double)random_between(&c->random, -2, 2) * 0x1p-24;
        host_set_real(x, i, tie * (1 + nudge) * host_get_broadcast(scale, &s, i).real);
    }
    sprinkle_non_finite(c, x);
    if (codes[c->plan.variant])
        add_codes(c, codes[c->plan.variant], &each);
}

VERIFY_OP(quantize, &(const verify_family){.variant_count = 3, .draw = draw_quantize});

static void draw_dequantize(verify_case *c)
{
    shape s = draw_shape(c, 0, 4, 2000), each = draw_broadcast_shape(c, &s);
    add_anything(c, c->plan.dtype, &s);
    bool takes_f16 = c->plan.variant == 1 && dtype_in(CLARION_F16, c->device_dtypes);
    add_uniform(c, takes_f16 ? CLARION_F16 : CLARION_F32, &each, 0.01, 3);
    if (c->plan.variant == 0)
        add_anything(c, c->plan.dtype, &each);
}

VERIFY_OP(dequantize, &(const verify_family){.variant_count = 2, .draw = draw_dequantize});

static void draw_dynamic(verify_case *c)
{
    static const double ranges[][2] = {{-3, 5}, {-900, -2}, {0.25, 7}, {0, 0}};
    const double *range = ranges[c->draw % COUNT_OF(ranges)];
    shape s = c->draw == 0 ? (shape){2, {3, 11000 + draw_size(c, 99)}} : draw_shape(c, 0, 4, 3000);
    sprinkle_non_finite(c, add_uniform(c, CLARION_F32, &s, range[0], range[1]));
}

VERIFY_OP(dynamic_quantize, &(const verify_family){.variant_count = 1, .draw = draw_dynamic});

/* Layers. Past the first four, a convolution is depthwise, and a linear layer has a batch. */

typedef enum result_form { CODES, FLOATS, CODES_WITH_RESIDUAL, SUMS, RESULT_FORMS } result_form;

static const shape one = {0};

/* Half of the time it is like a trained one, with few codes near the ends. */
static void add_weight(verify_case *c, const shape *s)
{
    clarion_dtype dtype = draw_byte_dtype(c);
    if (random_one_in(&c->random, 2)) {
        add_codes(c, dtype, s);
        return;
    }
    host_tensor *t = add_uniform(c, dtype, s, least_code(dtype) + 64, greatest_code(dtype) - 63);
    sprinkle(c, t, t->count / 99, greatest_code(dtype));
}

static void add_zero_point(verify_case *c, clarion_dtype dtype, const shape *s)
{
    if (random_one_in(&c->random, 5))
        case_add_absent(c);
    else
        add_codes(c, dtype, s);
}

/* Scales near `size`. With few `bits` their products are exact, and so alike if fused or not. */
static void add_scale(verify_case *c, const shape *s, double size, int bits)
{
    host_tensor *t = case_add_input(c, CLARION_F32, s);
    for (int64_t i = 0; i < t->count; i++) {
        int64_t digits = random_between(&c->random, 1 << (bits - 1), (1 << bits) - 1);
        host_set_real(t, i, ldexp((double)digits, ilogb(size) + 1 - bits));
    }
}

/* All after x and the weight, for sums of `terms` products. */
static void add_operands(verify_case *c, int64_t channels, int64_t terms, const shape *result)
{
    static const char *const clamps[] = {"none", "relu", "clamp(-0.7, 1.3)", "clamp(1, 0.5)"};
    result_form form = c->plan.variant % RESULT_FORMS;
    bool has_float_bias = form != SUMS && random_one_in(&c->random, 2);
    int bits = has_float_bias && form != FLOATS ? 1 : 24;
    shape row = {1, {channels}};
    for (size_t i = CLARION_INT8_X; i <= CLARION_INT8_WEIGHT; i++) {
        const shape *s = i == CLARION_INT8_X || random_one_in(&c->random, 3) ? &one : &row;
        if (form == SUMS)
            case_add_absent(c);
        else
            add_scale(c, s, i == CLARION_INT8_X ? 1e-2 : 4e-3 / pow((double)terms + 1, 0.75), bits);
        add_zero_point(c, c->inputs[i].dtype, s);
    }
    if (has_float_bias)
        add_uniform(c, CLARION_F32, &row, -1, 1);
    else if (random_one_in(&c->random, 4))
        case_add_absent(c);
    else
        add_uniform(c, CLARION_I32, &row, form == SUMS ? INT32_MIN : -9999,
                    form == SUMS ? INT32_MAX : 9999);

    if (form == FLOATS) {
        add_uniform(c, CLARION_F32, result, -1, 1);
        case_set_text(c, "activation", "gelu");
    }
    if (form == FLOATS || form == SUMS)
        return;
    if (form == CODES_WITH_RESIDUAL) {
        add_codes(c, draw_byte_dtype(c), result);
        add_scale(c, &one, 1e-2, 12);
        add_zero_point(c, c->inputs[CLARION_INT8_RESIDUAL].dtype, &one);
        add_scale(c, &one, 2e-2, bits == 1 ? 1 : 12);
        add_zero_point(c, draw_byte_dtype(c), &one);
    }
    while (c->input_count < CLARION_INT8_Y_SCALE)
        case_add_absent(c);
    add_scale(c, &one, 2e-2, bits);
    add_zero_point(c, draw_byte_dtype(c), &one);
    case_set_text(c, "activation", RANDOM_PICK(&c->random, clamps));
}

static void draw_linear(verify_case *c)
{
    bool is_deep = c->draw % 4 == 1;
    int64_t m = draw_size(c, is_deep ? 8 : 150), n = draw_size(c, 70);
    int64_t k = is_deep ? 700 + draw_size(c, 700) : draw_size(c, 70) - (c->draw % 4 == 3);
    shape x = {2, {m, k}}, weight = {2, {n, k}};
    if (c->plan.variant >= RESULT_FORMS) {
        int64_t batch = draw_size(c, 3);
        x = (shape){3, {batch, m, k}};
        weight = (shape){3, {batch, n, k}};
    } else if (c->draw % 4 == 2) {
        x = draw_shape(c, 0, 3, 20);
        x.sizes[x.rank++] = k;
    }
    add_codes(c, c->plan.dtype, &x);
    add_weight(c, &weight);
    x.sizes[x.rank - 1] = n;
    add_operands(c, n, k, &x);
}

static void draw_conv(verify_case *c)
{
    bool is_depthwise = c->plan.variant >= RESULT_FORMS, is_deep = c->draw % 4 == 1;
    bool is_last = c->draw % 4 != 3;
    int64_t groups = is_depthwise ? 1 + draw_size(c, 35) : draw_size(c, 2);
    int64_t inputs = is_depthwise ? 1
                     : is_deep    ? 70 + draw_size(c, 40)
                                  : groups - 1 + draw_size(c, 19);
    int64_t outputs = groups * draw_size(c, is_depthwise ? 2 : 35), batch = draw_size(c, 2);
    shape x = {4, {batch}}, y = x, weight = {4, {outputs, inputs}};
    x.sizes[is_last ? 3 : 1] = groups * inputs;
    y.sizes[is_last ? 3 : 1] = outputs;

    int64_t stride[2], dilation[2], padding[4];
    for (size_t i = 0; i < 2; i++) {
        int64_t kernel = weight.sizes[WEIGHT_Y + i] =
            is_deep ? 3 : random_between(&c->random, 1, 4);
        stride[i] = random_between(&c->random, 1, 3);
        dilation[i] = random_between(&c->random, 1, 2);
        int64_t span = (kernel - 1) * dilation[i] + 1;
        padding[i] = random_between(&c->random, 0, span);
        padding[2 + i] = random_between(&c->random, 0, span);
        int64_t room = padding[i] + padding[2 + i] - span;
        int64_t size = max_i64(-room, draw_size(c, is_deep || i == 0 ? 5 : 24));
        x.sizes[(is_last ? 1 : 2) + i] = size;
        y.sizes[(is_last ? 1 : 2) + i] = (size + room) / stride[i] + 1;
    }
    case_set_list(c, "stride", stride, 2);
    case_set_list(c, "padding", padding, 4);
    case_set_list(c, "dilation", dilation, 2);
    case_set_int(c, "groups", groups);
    case_set_text(c, "layout", is_last ? "NHWC" : "NCHW");
    add_codes(c, c->plan.dtype, &x);
    add_weight(c, &weight);
    add_operands(c, outputs, shape_count(&weight) / outputs, &y);
}

/* The bias and the residual are at most 1 each, so no term is much greater than the result. */
static void bound_layer(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *exact = &query->exact->outputs[0];
    for (int64_t i = 0; query->dtype == CLARION_F32 && i < exact->count; i++)
        bounds[i] = (verify_bound){.absolute = 4 * epsilon_of(CLARION_F32) *
                                               (fabs(host_real(exact, i)) + 2),
                                   .any_zero = true};
}

static const verify_family linear_family = {
    .variant_count = 2 * RESULT_FORMS,
    .draw = draw_linear,
    .define = define_int8_linear,
    .bound = bound_layer,
};

static const verify_family conv_family = {
    .variant_count = 2 * RESULT_FORMS,
    .draw = draw_conv,
    .define = define_int8_conv2d,
    .bound = bound_layer,
};

VERIFY_OP(int8_linear, &linear_family);
VERIFY_OP(int8_conv2d, &conv_family);
