/*
 * Layers on block-quantised weights. A slot sees only packed weights, so the reference cannot judge
 * the packing. This family expands the caller's weight itself, and multiplies by that in f64.
 */
#include <math.h>

#include "verify/definition.h"

enum { X, CODES, SCALES, ZERO_POINTS, BIAS, RESIDUAL };
enum { PANEL = 16, QUICK_FORMS = 2 };

/* The greatest slope of the activations below. Their error is a few epsilon of 1 + |x|. */
#define ACTIVATION_SLOPE 1.2

typedef enum zero_kind { NO_ZEROS, PACKED_ZEROS, FLOAT_ZEROS } zero_kind;

/* quantized_embedding takes only the weight from these. */
static const struct form {
    int64_t bits, block;
    zero_kind zeros;
    bool mixes_dtypes; /* Halves with f32 scales, or f32 with f16 scales. */
    bool is_int8, is_gated, has_bias, has_residual;
    const char *activation;
} forms[] = {
    {4, 32, PACKED_ZEROS, .has_bias = true, .has_residual = true, .activation = "none"},
    {4, 32, NO_ZEROS, .is_int8 = true, .is_gated = true, .activation = "silu"},
    {8, 16, FLOAT_ZEROS, .is_gated = true, .has_bias = true, .activation = "gelu"},
    {8, 128, PACKED_ZEROS, .mixes_dtypes = true, .is_int8 = true, .activation = "none"},
    {2, 16, PACKED_ZEROS, .is_int8 = true, .has_residual = true, .activation = "relu"},
    {2, 256, NO_ZEROS, .mixes_dtypes = true, .has_bias = true, .activation = "clamp(-1, 0.75)"},
    {4, 64, FLOAT_ZEROS, .mixes_dtypes = true, .is_int8 = true, .activation = "none"},
    {8, 32, NO_ZEROS, .is_int8 = true, .has_bias = true, .activation = "none"},
    {4, 16, NO_ZEROS, .activation = "none"},
};

static const struct form *form_of(const verify_case *c)
{
    return &forms[c->plan.variant];
}

static bool is_linear(const verify_case *c)
{
    return c->plan.op->id == CLARION_OP_QUANTIZED_LINEAR;
}

/* The second form is that of a language model's MLP. Only the first pass has time for it. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    verify_plan like_the_first = *plan;
    if (plan->variant < QUICK_FORMS && plan->op->id == CLARION_OP_QUANTIZED_LINEAR && pass == 0)
        like_the_first.variant = 0;
    return standard_depth(&like_the_first, pass);
}

static clarion_dtype scale_dtype(const verify_case *c)
{
    if (!form_of(c)->mixes_dtypes)
        return c->plan.dtype;
    bool takes_f16 = c->plan.dtype == CLARION_F32 && dtype_in(CLARION_F16, c->device_dtypes);
    return takes_f16 ? CLARION_F16 : CLARION_F32;
}

/*
 * Packing is made of copies, which take other programs where a size is small or even. The quick
 * forms keep clear of that, and have several panels and blocks, of which the last is partial.
 */
static bool shares_programs(const verify_case *c)
{
    return c->plan.variant < QUICK_FORMS;
}

static int64_t draw_channels(verify_case *c, int64_t most)
{
    if (!shares_programs(c))
        return draw_size(c, most);
    return PANEL * random_between(&c->random, 2, most / PANEL) +
           2 * random_between(&c->random, 1, PANEL / 2 - 1) + 1;
}

static int64_t draw_in_features(verify_case *c)
{
    enum { MOST_K = 300 };
    int64_t block = form_of(c)->block;
    if (shares_programs(c))
        return 2 * block * random_between(&c->random, 2, 3) + random_between(&c->random, 1, block);
    int64_t k = draw_size(c, MOST_K);
    return random_one_in(&c->random, 2) ? round_up(k, block) : k;
}

static void add_weight(verify_case *c, int64_t n, int64_t k)
{
    const struct form *f = form_of(c);
    int64_t blocks = divide_up(k, f->block);
    double levels = 1 << f->bits;
    case_set_int(c, "bits", f->bits);
    case_set_int(c, "block", f->block);
    case_set_int(c, "in_features", k % f->block || random_one_in(&c->random, 2) ? k : 0);

    shape codes = {3, {n, blocks, f->block * f->bits / 8}}, scales = {2, {n, blocks}};
    shape zeros = {2, {n, divide_up(blocks * f->bits, 8)}};
    fill_uniform(c, case_add_input(c, CLARION_U8, &codes), 0, UINT8_MAX);
    fill_uniform(c, case_add_input(c, scale_dtype(c), &scales), -1 / levels, 1 / levels);
    if (f->zeros == PACKED_ZEROS)
        fill_uniform(c, case_add_input(c, CLARION_U8, &zeros), 0, UINT8_MAX);
    else if (f->zeros == FLOAT_ZEROS)
        fill_uniform(c, case_add_input(c, scale_dtype(c), &scales), -1, levels);
    else
        case_add_absent(c);
}

/*
 * The bound for int8 is wide enough to hide a wrong term. So most cases have an x that rounding
 * leaves as it is: integers, with 127 in every block, times a power of two for each block.
 */
static void fill_for_int8(verify_case *c, const host_tensor *x, int64_t k)
{
    int64_t block = form_of(c)->block;
    for (int64_t row = 0; row < x->count; row += k) {
        for (int64_t first = 0; first < k; first += block) {
            int64_t count = min_i64(block, k - first), at = row + first;
            int exponent = (int)random_between(&c->random, -9, -6);
            double scale = random_one_in(&c->random, 16) ? 0 : ldexp(1, exponent);
            for (int64_t i = 0; i < count; i++)
                host_set_real(x, at + i, scale * (double)random_between(&c->random, -127, 127));
            host_set_real(x, at + random_between(&c->random, 0, count - 1),
                          scale * (random_one_in(&c->random, 2) ? 127 : -127));
        }
    }
}

static void add_optional(verify_case *c, bool is_present, const shape *s)
{
    if (is_present)
        fill_uniform(c, case_add_input(c, c->plan.dtype, s), -1, 1);
    else
        case_add_absent(c);
}

/* Draws take turns at one row and at many, which have kernels of their own. */
static void draw_linear(verify_case *c)
{
    enum { MOST_N = 64, MANY_ROWS = 17, MOST_ROWS = 27 };
    const struct form *f = form_of(c);
    int64_t n = draw_channels(c, f->is_gated ? MOST_N / 2 : MOST_N), k = draw_in_features(c);
    if (f->is_gated && (shares_programs(c) || c->draw % 5 != 4))
        n = round_up(n, PANEL);
    shape s = {1, {c->draw % 2 ? random_between(&c->random, MANY_ROWS, MOST_ROWS) : 1}};
    if (!shares_programs(c) && c->draw % 4 != 1)
        s = draw_shape(c, 0, 3, c->draw % 2 ? MOST_ROWS : 1);
    s.sizes[s.rank++] = k;
    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    if (f->is_int8 && c->draw % 3 != 2)
        fill_for_int8(c, x, k);
    else
        fill_uniform(c, x, -1, 1);

    int64_t channels = f->is_gated ? 2 * n : n;
    add_weight(c, channels, k);
    add_optional(c, f->has_bias, &(shape){1, {channels}});
    s.sizes[s.rank - 1] = n;
    add_optional(c, f->has_residual, &s);
    case_set_text(c, "activation", f->activation);
    case_set_bool(c, "gated", f->is_gated);
    case_set_bool(c, "int8_activations", f->is_int8);
}

static void draw_embedding(verify_case *c)
{
    enum { MOST_N = 70, MOST_INDICES = 12 };
    int64_t n = draw_channels(c, MOST_N);
    shape s = draw_shape(c, 0, 3, MOST_INDICES);
    host_tensor *indices = case_add_input(c, c->plan.variant % 2 ? CLARION_I32 : CLARION_I64, &s);
    fill_uniform(c, indices, (double)-n, (double)n - 1);
    if (random_one_in(&c->random, 4))
        sprinkle(c, indices, 2, random_one_in(&c->random, 2) ? (double)n : (double)-n - 1);
    add_weight(c, n, draw_in_features(c));
    if (form_of(c)->mixes_dtypes)
        case_set_text(c, "dtype", dtype_name(c->plan.dtype));
}

/* A weight, as its case describes it. Cases also come from the table of calls. */
typedef struct weight {
    const host_tensor *codes, *scales, *zeros;
    int64_t bits, block, blocks, n, k;
} weight;

static weight weight_of(const verify_case *c)
{
    weight w = {&c->inputs[CODES],
                &c->inputs[SCALES],
                &c->inputs[ZERO_POINTS],
                .bits = case_get_scalar(c, "bits").integer,
                .block = case_get_scalar(c, "block").integer,
                .k = case_get_scalar(c, "in_features").integer};
    w.n = w.scales->shape.sizes[0];
    w.blocks = w.scales->shape.sizes[1];
    w.k = w.k ? w.k : w.blocks * w.block;
    return w;
}

/* Field i of row n of packed bytes. */
static double field_of(const weight *w, const host_tensor *bytes, int64_t n, int64_t i)
{
    int64_t byte = host_get(bytes, n * (bytes->count / w->n) + i * w->bits / 8).integer;
    return (double)(byte >> (i * w->bits % 8) & ((1 << w->bits) - 1));
}

static double zero_point(const weight *w, int64_t n, int64_t block)
{
    if (!host_is_present(w->zeros))
        return 1 << (w->bits - 1);
    return w->zeros->dtype == CLARION_U8 ? field_of(w, w->zeros, n, block)
                                         : host_real(w->zeros, n * w->blocks + block);
}

typedef enum expansion {
    VALUES,
    MAGNITUDES,
    TERMS /* The magnitudes of the code's and the zero point's terms, which may be summed apart. */
} expansion;

static host_tensor expand(verify_case *c, expansion kind)
{
    weight w = weight_of(c);
    host_tensor t = case_tensor(c, CLARION_F64, &(shape){2, {w.n, w.k}});
    for (int64_t i = 0; i < t.count; i++) {
        int64_t n = i / w.k, k = i % w.k;
        double code = field_of(&w, w.codes, n, k), zero = zero_point(&w, n, k / w.block);
        double scale = host_real(w.scales, n * w.blocks + k / w.block);
        double value = (kind == TERMS ? code + fabs(zero) : code - zero) * scale;
        host_set_real(&t, i, kind == VALUES ? value : fabs(value));
    }
    return t;
}

/* x weight' + bias + residual, for tensors of f64. The last two may be absent. */
static host_tensor multiply(verify_case *c, host_tensor x, host_tensor w, host_tensor bias,
                            host_tensor residual)
{
    int64_t n = w.shape.sizes[0], k = w.shape.sizes[1];
    x.shape.sizes[x.shape.rank - 1] = n;
    host_tensor sums = case_tensor(c, CLARION_F64, &x.shape);
    for (int64_t i = 0; i < sums.count && !c->overflowed; i++) {
        const double *row = (const void *)host_element(&x, i / n * k);
        const double *channel = (const void *)host_element(&w, i % n * k);
        double sum = (bias.count ? host_real(&bias, i % n) : 0) +
                     (residual.count ? host_real(&residual, i) : 0);
        for (int64_t j = 0; j < k; j++)
            sum += row[j] * channel[j];
        host_set_real(&sums, i, sum);
    }
    return sums;
}

/* All N sums of a widened case. */
static host_tensor sums_of(verify_case *c)
{
    return multiply(c, c->inputs[X], expand(c, VALUES), c->inputs[BIAS], c->inputs[RESIDUAL]);
}

static bool is_gated(const verify_case *c)
{
    return case_get_scalar(c, "gated").integer;
}

/* Where element i of a gated result finds its gate among the sums. Its other factor is `half` on.
 */
static int64_t gate_index(int64_t i, int64_t half)
{
    return i + i / half * half;
}

static bool define(verify_case *c, case_results *exact)
{
    if (!is_linear(c)) {
        *exact =
            run_instead(c, "gather", (host_tensor[]){expand(c, VALUES), c->inputs[X]}, 2, NULL);
        return true;
    }
    host_tensor sums = sums_of(c), gates = exact->outputs[0] = activated(c, sums);
    if (!is_gated(c) || !host_is_present(&gates))
        return true;
    shape s = gates.shape;
    int64_t half = s.sizes[s.rank - 1] /= 2;
    host_tensor y = exact->outputs[0] = case_tensor(c, CLARION_F64, &s);
    for (int64_t i = 0; i < y.count; i++) {
        int64_t at = gate_index(i, half);
        host_set_real(&y, i, host_real(&gates, at) * host_real(&sums, at + half));
    }
    return true;
}

static host_tensor magnitudes(verify_case *c, const host_tensor *t)
{
    host_tensor sizes = host_is_present(t) ? case_tensor(c, CLARION_F64, &t->shape) : *t;
    for (int64_t i = 0; i < sizes.count; i++)
        host_set_real(&sizes, i, host_magnitude(t, i));
    return sizes;
}

/* How far rounding to int8 may move each element of x: to the nearest step, either way at a tie. */
static host_tensor rounding_errors(verify_case *c)
{
    weight w = weight_of(c);
    const host_tensor *x = &c->inputs[X];
    host_tensor errors = case_tensor(c, CLARION_F64, &x->shape);
    if (!case_get_scalar(c, "int8_activations").integer)
        return errors;
    for (int64_t first = 0, end; first < errors.count; first = end) {
        end = first + min_i64(w.block, w.k - first % w.k);
        double step = 0;
        for (int64_t i = first; i < end; i++)
            step = fmax(step, host_magnitude(x, i) / INT8_MAX);
        for (int64_t i = first; i < end && step > 0; i++)
            host_set_real(&errors, i,
                          fabs(remainder(host_real(x, i), step)) +
                              4 * epsilon_of(CLARION_F32) * INT8_MAX * step);
    }
    return errors;
}

static void bound_linear(const bound_query *query, verify_bound *bounds)
{
    enum { OTHER_ROUNDINGS = 8 };
    verify_case *c = query->c;
    host_tensor sizes =
        multiply(c, magnitudes(c, &c->inputs[X]), expand(c, TERMS), magnitudes(c, &c->inputs[BIAS]),
                 magnitudes(c, &c->inputs[RESIDUAL]));
    host_tensor errors =
        multiply(c, rounding_errors(c), expand(c, MAGNITUDES), (host_tensor){0}, (host_tensor){0});
    host_tensor sums = sums_of(c), gates = activated(c, sums);
    if (c->overflowed || !host_is_present(&gates))
        return;

    weight w = weight_of(c);
    double epsilon = epsilon_of(CLARION_F32);
    for (int64_t i = 0; i < errors.count; i++)
        host_set_real(&errors, i,
                      host_real(&errors, i) +
                          (double)(w.k + OTHER_ROUNDINGS) * epsilon * host_real(&sizes, i));
    bool is_activated = strcmp(case_get_text(c, "activation"), "none") != 0;
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++) {
        int64_t at = is_gated(c) ? gate_index(i, w.n / 2) : i;
        double error = host_real(&errors, at);
        if (is_activated)
            error = ACTIVATION_SLOPE * error + 4 * epsilon * (1 + host_magnitude(&sums, at));
        if (is_gated(c)) {
            double up = host_magnitude(&sums, at + w.n / 2);
            double up_error = host_real(&errors, at + w.n / 2);
            error = error * (up + up_error) + host_magnitude(&gates, at) * up_error;
        }
        bounds[i] = (verify_bound){.absolute = error, .any_zero = true};
    }
}

/* The difference and the product are each rounded once. */
static void bound_embedding(const bound_query *query, verify_bound *bounds)
{
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++)
        bounds[i] = (verify_bound){.ulps = 1.5};
}

static const verify_family linear_family = {
    .variant_count = COUNT_OF(forms),
    .depth = depth,
    .draw = draw_linear,
    .widen = widen_floats,
    .define = define,
    .bound = bound_linear,
};

static const verify_family embedding_family = {
    .variant_count = COUNT_OF(forms),
    .depth = depth,
    .draw = draw_embedding,
    .widen = widen_floats,
    .define = define,
    .bound = bound_embedding,
};

VERIFY_OP(quantized_linear, &linear_family);
VERIFY_OP(quantized_embedding, &embedding_family);
