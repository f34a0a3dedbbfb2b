/* attention and cached_attention. */
#include <math.h>

#include "verify/family.h"

enum { BATCH, HEAD, ROW, ELEMENT, RANK };
enum { Q, K, V, KEY_CACHE, VALUE_CACHE, CACHED_MASK, COS = 7, SIN, MASK = V + 1 };
enum { DECODED_ROWS = 8, MOST_ROWS = 140, FEW_KEYS = 5, MOST_KEYS = 700, SMALL_DRAWS = 3 };
enum { MOST_PRODUCTS = 1 << 19, GREATEST_BIAS = 8 };

typedef enum mask_kind { NO_MASK, BOOL_MASK, BIAS } mask_kind;

/* What a program depends on. The first two reach nearly every branch of the kernels. */
static const struct form {
    int64_t key_size, value_size;
    int64_t members, decoded; /* The heads in a group, and the queries when decoding. */
    int64_t rotated;          /* By cached_attention. */
    mask_kind mask;
    clarion_dtype lengths, positions;
    bool mixes_dtypes; /* f32 with a half cache, or halves with an f32 bias and tables. */
    bool is_interleaved, has_soft_cap;
} forms[] = {
    {32, 32, 3, 1, 32, BIAS, CLARION_I32, CLARION_DTYPE_NONE, false, false, false},
    {22, 37, 2, 4, 14, BOOL_MASK, CLARION_I64, CLARION_I64, true, true, true},
    {64, 64, 1, 1, 0, NO_MASK, CLARION_DTYPE_NONE, CLARION_DTYPE_NONE, false, false, false},
    {80, 80, 9, 1, 20, NO_MASK, CLARION_I32, CLARION_I32, true, false, false},
    {256, 128, 1, 2, 256, BIAS, CLARION_I64, CLARION_DTYPE_NONE, true, true, true},
};

typedef struct sizes {
    int64_t batch, groups, heads, queries, keys;
    int64_t limit; /* The greatest length: less than `keys` under a short mask. */
} sizes;

static bool is_cached(const verify_case *c)
{
    return c->plan.op->id == CLARION_OP_CACHED_ATTENTION;
}

/* An axis of size 1 gives the rule other programs, so the form of the quick run has fewer. */
static bool has_few_programs(const verify_case *c)
{
    return c->plan.variant == 0 && c->plan.layout == LAYOUT_DENSE;
}

static clarion_dtype key_dtype(const verify_case *c)
{
    clarion_dtype half = c->plan.variant % 4 == 1 ? CLARION_F16 : CLARION_BF16;
    bool narrows = forms[c->plan.variant].mixes_dtypes && c->plan.dtype == CLARION_F32;
    return narrows && dtype_in(half, c->device_dtypes) ? half : c->plan.dtype;
}

static clarion_dtype table_dtype(const verify_case *c)
{
    return forms[c->plan.variant].mixes_dtypes ? dtype_compute(c->plan.dtype) : c->plan.dtype;
}

/*
 * Decoding, often with a context that is long enough to split, takes turns with prompts. The first
 * draws are small, for the runs that make only a few of every plan on a slow device.
 */
static sizes draw_sizes(verify_case *c)
{
    const struct form *form = &forms[c->plan.variant];
    bool is_decoding = c->draw % 2 == 0, is_small = c->draw < SMALL_DRAWS;
    sizes s = {.batch = 1 + random_one_in(&c->random, 3), .groups = draw_size(c, is_small ? 2 : 3)};
    if (has_few_programs(c))
        s.batch = 2;
    int64_t rows = DECODED_ROWS + draw_size(c, is_small ? 2 : MOST_ROWS);
    s.heads = s.groups * form->members;
    s.queries = is_decoding ? form->decoded : divide_up(rows, form->members);
    int64_t most = MOST_PRODUCTS / (s.batch * s.heads * s.queries * form->key_size);
    most = is_small ? FEW_KEYS : min_i64(max_i64(most, FEW_KEYS), MOST_KEYS);
    s.keys = random_one_in(&c->random, 2) ? most : has_few_programs(c) + draw_size(c, most);
    if (is_cached(c))
        s.keys += s.queries - 1;
    bool may_be_short = is_cached(c) && form->mask && form->lengths && s.keys > 1;
    s.limit = may_be_short && random_one_in(&c->random, 2) ? random_between(&c->random, 2, s.keys)
                                                           : s.keys;
    return s;
}

static void draw_attributes(verify_case *c, const sizes *s)
{
    rng *r = &c->random;
    bool is_causal = !random_one_in(r, 3);
    case_set_bool(c, "causal", is_causal);
    if (is_causal && random_one_in(r, 3))
        case_set_int(c, "window", draw_size(c, s->keys));
    if (random_one_in(r, 2))
        case_set_real(c, "scale",
                      random_real(r, -4, 4) / sqrt((double)forms[c->plan.variant].key_size));
    if (forms[c->plan.variant].has_soft_cap)
        case_set_real(c, "soft_cap", random_real(r, 0.5, 30));
    if (random_one_in(r, 4))
        case_set_int(c, "query_offset",
                     random_between(r, 0, is_cached(c) ? s->keys - s->queries : s->keys));
}

/* Values from -1 to 1: multiples of 1 / `steps`, or any if that is 0. */
static host_tensor *add_values(verify_case *c, clarion_dtype dtype, shape s, int steps)
{
    host_tensor *t = case_add_input(c, dtype, &s);
    fill_uniform(c, t, -1, 1);
    for (int64_t i = 0; steps > 0 && i < t->count; i++)
        host_set_real(t, i, round(host_real(t, i) * steps) / steps);
    return t;
}

static void add_mask(verify_case *c, const sizes *s)
{
    mask_kind kind = forms[c->plan.variant].mask;
    if (kind == NO_MASK) {
        case_add_absent(c);
        return;
    }
    shape own = {RANK, {s->batch, s->heads, s->queries, s->limit}};
    if (!has_few_programs(c))
        own = draw_broadcast_shape(c, &own);
    host_tensor *mask = case_add_input(c, kind == BIAS ? table_dtype(c) : CLARION_BOOL, &own);
    fill_uniform(c, mask, kind == BIAS ? -GREATEST_BIAS : 0, kind == BIAS ? GREATEST_BIAS : 1);
    if (kind == BIAS)
        sprinkle(c, mask, mask->count / 3, -INFINITY);
}

/*
 * Keys and values past a length become NaN, which must reach no result. But in the mixed layout
 * they may share memory with earlier ones.
 */
static void add_lengths(verify_case *c, const sizes *s, const host_tensor *keys_and_values)
{
    clarion_dtype dtype = forms[c->plan.variant].lengths;
    if (!dtype) {
        case_add_absent(c);
        return;
    }
    host_tensor *lengths = case_add_input(c, dtype, &(shape){1, {s->batch}});
    fill_uniform(c, lengths, random_one_in(&c->random, 4) ? 0 : 0.5 * (double)s->limit,
                 (double)s->limit);
    if (random_one_in(&c->random, 8))
        sprinkle(c, lengths, 1, random_one_in(&c->random, 2) ? -1 : (double)s->keys + 1);
    for (const host_tensor *t = keys_and_values; t < keys_and_values + 2; t++) {
        for (int64_t i = 0; i < t->count && lengths->count > 0 && c->plan.layout != LAYOUT_MIXED;
             i++) {
            int64_t row = i / t->shape.sizes[ELEMENT], batch = row / s->keys / s->groups;
            if (row % s->keys >= host_get(lengths, batch).integer)
                host_set_real(t, i, NAN);
        }
    }
}

static void add_rotation(verify_case *c, const sizes *s, int steps)
{
    const struct form *form = &forms[c->plan.variant];
    case_set_int(c, "rotary_dim", form->rotated == form->key_size ? 0 : form->rotated);
    case_set_bool(c, "interleaved", form->is_interleaved);
    int64_t count = random_one_in(&c->random, 8) ? draw_size(c, s->keys) : s->keys;
    for (int i = 0; i < 2; i++)
        add_values(c, table_dtype(c), (shape){2, {count, form->rotated / 2}}, steps);
    if (!form->positions)
        return;
    shape own = draw_broadcast_shape(c, &(shape){2, {s->batch, s->queries}});
    fill_uniform(c, case_add_input(c, form->positions, &own), (double)-s->keys,
                 (double)s->keys - 1);
}

static void draw(verify_case *c)
{
    const struct form *form = &forms[c->plan.variant];
    sizes s = draw_sizes(c);
    draw_attributes(c, &s);
    c->is_aligned = c->plan.layout == LAYOUT_DENSE && c->plan.variant % 2 == 0;
    int64_t element_counts[] = {form->key_size, form->value_size};
    /* The reference has f64 caches, so what goes into halves must need no rounding. */
    int steps = dtype_in(key_dtype(c), DTYPES_HALF) ? 8 : 0;

    add_values(c, c->plan.dtype, (shape){RANK, {s.batch, s.heads, s.queries, form->key_size}}, 0);
    for (int i = 0; i < 2 && is_cached(c); i++)
        add_values(c, c->plan.dtype,
                   (shape){RANK, {s.batch, s.groups, s.queries, element_counts[i]}}, steps);
    const host_tensor *keys_and_values = &c->inputs[c->input_count];
    for (int i = 0; i < 2; i++)
        add_values(c, key_dtype(c), (shape){RANK, {s.batch, s.groups, s.keys, element_counts[i]}},
                   0);
    add_mask(c, &s);
    add_lengths(c, &s, keys_and_values);
    if (is_cached(c) && form->rotated)
        add_rotation(c, &s, steps);
}

/* The greatest finite magnitude in an input, or 0. */
static double greatest(const verify_case *c, size_t input)
{
    double most = 0;
    for (int64_t i = 0; i < c->inputs[input].count; i++) {
        double size = host_magnitude(&c->inputs[input], i);
        most = isfinite(size) ? fmax(most, size) : most;
    }
    return most;
}

/* How much a rotation may lengthen a pair. */
static double rotation_gain(const verify_case *c)
{
    return fmax(hypot(greatest(c, COS), greatest(c, SIN)), 1);
}

/* The greatest length of a row of an input, as a vector. NaNs count as 0. */
static double longest_row(const host_tensor *t)
{
    double most = 0, length = 0;
    for (int64_t i = 0; i < t->count; i++) {
        length = hypot(length, isfinite(host_real(t, i)) ? host_real(t, i) : 0);
        if ((i + 1) % t->shape.sizes[ELEMENT] == 0) {
            most = fmax(most, length);
            length = 0;
        }
    }
    return most;
}

/*
 * The terms of a product add up to at most |q| |k|. An error of e in each score changes a weight by
 * at most 2e of itself, and the weights add up to 1.
 */
static verify_bound bound_of_y(const verify_case *c, clarion_dtype dtype)
{
    const host_tensor *keys = &c->inputs[is_cached(c) ? KEY_CACHE : K];
    int64_t size = keys->shape.sizes[ELEMENT];
    double scale = fabs(scalar_real(case_get_scalar(c, "scale"))), gain = rotation_gain(c);
    double terms = (scale != 0 ? scale : 1 / sqrt((double)size)) * gain *
                   longest_row(&c->inputs[Q]) *
                   fmax(longest_row(keys), gain * longest_row(&c->inputs[K]));
    double score_error = bound_of_sum(dtype, size, terms).absolute +
                         epsilon_of(dtype) * greatest(c, is_cached(c) ? CACHED_MASK : MASK);
    double value = fmax(greatest(c, V), is_cached(c) ? greatest(c, VALUE_CACHE) : 0);
    verify_bound b = bound_of_sum(dtype, keys->shape.sizes[ROW], value);
    b.absolute += 2 * score_error * value;
    return b;
}

/* The caches are exact, but for the rotation of a key. */
static void bound(const bound_query *query, verify_bound *bounds)
{
    const verify_case *c = query->c;
    verify_bound b = {0};
    if (query->output == 0)
        b = bound_of_y(c, query->dtype);
    else if (query->output == 1 && host_is_present(&c->inputs[COS]))
        b = bound_of_sum(query->dtype, 2, 2 * rotation_gain(c) * greatest(c, K));
    for (int64_t i = 0; i < query->exact->outputs[query->output].count; i++)
        bounds[i] = b;
}

static const verify_family attention_family = {
    .variant_count = COUNT_OF(forms),
    .draw = draw,
    .widen = widen_floats,
    .bound = bound,
    .updates = {0, KEY_CACHE, VALUE_CACHE},
};

VERIFY_OP(attention, &attention_family);
VERIFY_OP(cached_attention, &attention_family);
