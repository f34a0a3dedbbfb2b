/* Operators that draw random numbers. */
#include "onnxruntime/ops/context.h"
#include "onnxruntime/ops/random/stream.h"

/* From the input of a Like operator, or else from the attribute. */
static shape drawn_shape(op_context *ctx)
{
    clarion_tensor *model = ctx_input(ctx, 0);
    return model ? shape_of(model) : ctx_shape(ctx, attribute_integers(ctx->node, "shape"));
}

static stream_part take_draws(op_context *ctx, const shape *s)
{
    if (ctx->status == CLARION_OK)
        ctx->status = shape_check(s, failure());
    return random_stream_take(ctx->node->stream, ctx->status || ctx->is_dry ? 0 : shape_count(s));
}

static clarion_tensor *draw_uniform(op_context *ctx, shape s, clarion_dtype dtype, double low,
                                    double high)
{
    stream_part part = take_draws(ctx, &s);
    return CALL(ctx, clarion_uniform, s.sizes, s.rank, dtype, low, high, part.seed, part.offset);
}

/* It draws halves even if they are then widened, since an f32 might round up to `high`. */
static void run_uniform(op_context *ctx)
{
    const node *n = ctx->node;
    ctx_set_output(ctx, 0,
                   draw_uniform(ctx, drawn_shape(ctx), n->outputs[0]->dtype,
                                attribute_real(n, "low", 0), attribute_real(n, "high", 1)));
}

static void run_normal(op_context *ctx)
{
    const node *n = ctx->node;
    shape s = drawn_shape(ctx);
    stream_part part = take_draws(ctx, &s);
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_normal, s.sizes, s.rank, stored_dtype(n->outputs[0]),
                        attribute_real(n, "mean", 0), attribute_real(n, "scale", 1), part.seed,
                        part.offset));
}

static void run_bernoulli(op_context *ctx)
{
    clarion_tensor *p = ctx->inputs[0];
    clarion_tensor *u = draw_uniform(ctx, shape_of(p), CLARION_F32, 0, 1);
    ctx_set_output(ctx, 0, EVAL(ctx, "u < p", u, p));
}

/*
 * Running sums of the classes' weights. They are integers, so that no rounding gives a class of
 * weight 0 a chance. As on the CPU provider, that is the weight of a logit that is not finite.
 */
static clarion_tensor *cumulative_weights(op_context *ctx, clarion_tensor *logits)
{
    logits = ctx_cast(ctx, logits, dtype_compute(clarion_tensor_dtype(logits)));
    clarion_tensor *x = EVAL(ctx, "where(isfinite(x), x, -inf)", logits);
    clarion_tensor *top = CALL(ctx, clarion_reduce_max, x, &(int64_t){1}, 1, true);
    clarion_tensor *weights =
        EVAL(ctx, "cast(where(isfinite(x), exp(x - top), 0) * 4294967296.0, i64)", x, top);
    return CALL(ctx, clarion_cumsum, weights, 1);
}

/* Each sample is a binary search for the first class whose running sum passes its draw. */
static void run_multinomial(op_context *ctx)
{
    shape logits = shape_of(ctx->inputs[0]);
    shape s = {2, {logits.sizes[0], attribute_int(ctx->node, "sample_size", 1)}};
    int64_t classes = logits.sizes[1];
    if (logits.rank != 2 || classes < 1 || classes > INT32_MAX) {
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "its input is %s, but must be [batches, classes], with 1 to 2^31 - 1 classes",
                   format_shape(&logits).text);
        return;
    }
    clarion_tensor *sums = cumulative_weights(ctx, ctx->inputs[0]);
    clarion_tensor *u = draw_uniform(ctx, s, CLARION_F32, 0, 1);
    clarion_tensor *total = ctx_slice(ctx, sums, 1, -1, INT64_MAX, 1);
    clarion_tensor *draw = EVAL(
        ctx, "n = 16777216; k = cast(u * n, i64); total // n * k + total % n * k // n", u, total);

    clarion_tensor *last = ctx_int(ctx, classes - 1);
    clarion_tensor *class =
        CALL(ctx, clarion_full, s.sizes, s.rank, clarion_scalar_int(0), CLARION_I64);
    for (int64_t step = ceil_power_of_two(classes) / 2; step > 0; step /= 2) {
        clarion_tensor *probe =
            EVAL(ctx, "minimum(class + step - 1, last)", class, ctx_int(ctx, step), last);
        clarion_tensor *sum = CALL(ctx, clarion_gather_elements, sums, probe, 1);
        class = EVAL(ctx, "where(sum <= draw, minimum(probe + 1, last), class)", sum, draw, probe,
                     last, class);
    }
    ctx_set_output(ctx, 0, class);
}

static void pass_through(op_context *ctx)
{
    ctx_set_output(ctx, 0, ctx->inputs[0]);
    if (ctx_wants(ctx, 1))
        ctx_set_output(
            ctx, 1,
            CALL(ctx, clarion_full_like, ctx->inputs[0], clarion_scalar_int(1), CLARION_BOOL));
}

static const char *unless_inference(const node *n)
{
    clarion_scalar training = value_number(node_input(n, 2));
    return !node_input(n, 2) || (training.kind && !training.integer) ? NULL : "it may be training";
}

static void run_dropout(op_context *ctx)
{
    if (!ctx_number(ctx, 2, clarion_scalar_bool(false)).integer) {
        pass_through(ctx);
        return;
    }
    shape s = shape_of(ctx->inputs[0]);
    stream_part part = take_draws(ctx, &s);
    clarion_dropout_params params;
    clarion_dropout_params_init(&params, sizeof params);
    params.p = scalar_real(ctx_number(ctx, 1, clarion_scalar_float(0.5)));
    params.seed = part.seed;
    params.offset = part.offset;
    clarion_tensor *y = NULL, *mask = NULL;
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_dropout(ctx->device, ctx->inputs[0], &params, &y,
                                       ctx_wants(ctx, 1) ? &mask : NULL));
    ctx_set_output(ctx, 0, ctx_keep(ctx, y));
    ctx_set_output(ctx, 1, ctx_keep(ctx, mask));
}

#define DRAWS(more) .flags = (OPERATOR_DRAWS | (more))

const operator_row random_rows[] = {
    {"RandomUniform", DTYPES_FLOAT, DRAWS(OPERATOR_NULLARY), .run = run_uniform},
    {"RandomNormal", DTYPES_FLOAT, DRAWS(OPERATOR_NULLARY), .run = run_normal},
    {"RandomUniformLike", DTYPES_ALL, DRAWS(OPERATOR_SHAPE_ONLY), .run = run_uniform},
    {"RandomNormalLike", DTYPES_ALL, DRAWS(OPERATOR_SHAPE_ONLY), .run = run_normal},
    {"Bernoulli", DTYPES_FLOAT, .flags = OPERATOR_DRAWS, .run = run_bernoulli},
    {"Multinomial", DTYPES_FLOAT, .flags = OPERATOR_DRAWS, .run = run_multinomial},
    {"Dropout", DTYPES_FLOAT, SELECTS, .since = 7, .obstacle = unless_inference,
     .run = pass_through},
    {"Dropout", DTYPES_FLOAT, .since = 7, .flags = OPERATOR_DRAWS,
     .host_inputs = INPUT(1) | INPUT(2), .run = run_dropout},
    {0},
};
