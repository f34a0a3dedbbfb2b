/* resize and grid_sample. */
#include <math.h>
#include <stdio.h>

#include "verify/family.h"

enum { LARGEST = 100, MOST_AXES = 3 };

static const char *const modes[] = {"nearest", "linear", "cubic"};

static void pick_choice(verify_case *c, size_t attribute)
{
    const clarion_parameter_info *info = clarion_op_attribute(c->plan.op->id, attribute);
    int64_t count = 1;
    while (info->choices[count])
        count++;
    case_set_text(c, info->name, info->choices[random_between(&c->random, 0, count - 1)]);
}

/* Coordinates are rounded to the compute type, so f32 must stay f32. */
static void widen_halves(verify_case *c, const host_tensor *outputs)
{
    (void)outputs;
    for (size_t i = 0; i < c->input_count; i++)
        c->inputs[i] = case_convert(c, &c->inputs[i], dtype_compute(c->inputs[i].dtype));
}

static bool is_nearest(const verify_case *c)
{
    return strcmp(case_get_text(c, "mode"), "nearest") == 0;
}

/* The magnitudes of a cubic's weights add up to less than 1.5 on each axis. */
static void bound(const bound_query *query, verify_bound *bounds)
{
    bool is_cubic = strcmp(case_get_text(query->c, "mode"), "cubic") == 0;
    double magnitude = LARGEST * (is_cubic ? pow(1.5, MOST_AXES) : 1);
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++)
        bounds[i] = is_nearest(query->c) ? (verify_bound){.any_zero = true}
                                         : bound_of_sum(query->dtype, 1, magnitude);
}

static const struct resize_form {
    clarion_interpolation mode;
    unsigned axes;
    bool has_channels_last, grows, antialiases;
} resize_forms[] = {
    {CLARION_INTERPOLATE_NEAREST, 2, .grows = true},
    {CLARION_INTERPOLATE_LINEAR, 2, .grows = true},
    {CLARION_INTERPOLATE_CUBIC, 2, .has_channels_last = true},
    {CLARION_INTERPOLATE_LINEAR, 1, .antialiases = true},
    {CLARION_INTERPOLATE_NEAREST, 2, .has_channels_last = true},
    {CLARION_INTERPOLATE_LINEAR, 3, .has_channels_last = true},
    {CLARION_INTERPOLATE_CUBIC, 2, .antialiases = true},
};

/* Nearest only moves bits, so linear is the form that each float takes. */
static verify_depth resize_depth(const verify_plan *plan, unsigned pass)
{
    bool is_float = dtype_in(plan->dtype, DTYPES_FLOAT);
    if (!is_float && resize_forms[plan->variant].mode != CLARION_INTERPOLATE_NEAREST)
        return VERIFY_NEVER;
    verify_plan swapped = *plan;
    swapped.variant = is_float && plan->variant < 2 ? 1 - plan->variant : plan->variant;
    return standard_depth(&swapped, pass);
}

static void set_reals(verify_case *c, const char *name, const double *values, size_t count)
{
    short_text list = {""};
    for (size_t k = 0, used = 0; k < count; k++, used = strlen(list.text))
        snprintf(list.text + used, sizeof list.text - used, "%s%.4f", k ? "," : "", values[k]);
    case_set_text(c, name, list.text);
}

static void draw_resize(verify_case *c)
{
    enum { COORDINATES = 3, ROUNDING = 4 };
    const struct resize_form *form = &resize_forms[c->plan.variant];
    int64_t longest = form->axes == 1 ? 300 : form->axes == 2 ? 14 : 5;
    int64_t sizes[MOST_AXES], axes[MOST_AXES];
    double scales[MOST_AXES] = {0}, region[2 * MOST_AXES] = {0};
    shape s = {1, {random_one_in(&c->random, 16) ? 0 : draw_size(c, 2)}};
    for (size_t k = 0; k < form->axes; k++) {
        int64_t length = draw_size(c, longest) + (form->grows ? 8 : 0);
        sizes[k] = draw_size(c, longest) + (form->grows ? length : 0);
        scales[k] = ((double)sizes[k] + random_real(&c->random, 0, 0.9)) / (double)length;
        region[2 * k] = random_real(&c->random, -0.2, form->grows ? 0.3 : 1.2);
        region[2 * k + 1] = random_real(&c->random, form->grows ? 0.7 : -0.2, 1.2);
        axes[k] = (int64_t)s.rank;
        s.sizes[s.rank++] = length;
    }
    if (form->has_channels_last)
        s.sizes[s.rank++] = 15 + draw_size(c, 20);

    case_set_text(c, "mode", modes[form->mode]);
    case_set_list(c, "sizes", sizes, form->axes);
    if (form->has_channels_last)
        case_set_list(c, "axes", axes, form->axes);
    if (random_one_in(&c->random, 2))
        set_reals(c, "scales", scales, form->axes);
    set_reals(c, "region", region, 2 * (size_t)form->axes);
    pick_choice(c, COORDINATES);
    pick_choice(c, ROUNDING);
    case_set_int(c, "fill", 7);
    case_set_real(c, "cubic_a", random_one_in(&c->random, 2) ? -0.5 : -0.75);
    case_set_bool(c, "exclude_outside", random_one_in(&c->random, 2));
    case_set_bool(c, "antialias", form->antialiases);

    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    if (form->mode == CLARION_INTERPOLATE_NEAREST) {
        fill_anything(c, x);
        return;
    }
    fill_uniform(c, x, -LARGEST, LARGEST);
    /* Where a widened filter ends, a rounding decides whether a weight is zero. */
    if (!form->antialiases && random_one_in(&c->random, 4))
        sprinkle(c, x, 2, NAN);
}

static const verify_family resize_family = {
    .variant_count = COUNT_OF(resize_forms),
    .depth = resize_depth,
    .draw = draw_resize,
    .widen = widen_halves,
    .bound = bound,
};

VERIFY_OP(resize, &resize_family);

static const struct grid_form {
    clarion_interpolation mode;
    size_t axes;
} grid_forms[] = {
    {CLARION_INTERPOLATE_LINEAR, 2}, {CLARION_INTERPOLATE_NEAREST, 2},
    {CLARION_INTERPOLATE_CUBIC, 2},  {CLARION_INTERPOLATE_LINEAR, 3},
    {CLARION_INTERPOLATE_CUBIC, 1},  {CLARION_INTERPOLATE_CUBIC, 3},
};

static void draw_grid_sample(verify_case *c)
{
    enum { PADDING = 1 };
    const struct grid_form *form = &grid_forms[c->plan.variant];
    int64_t images = random_one_in(&c->random, 16) ? 0 : draw_size(c, 2);
    shape image = {2, {images, draw_size(c, 5)}}, points = {1, {images}};
    for (size_t k = 0; k < form->axes; k++) {
        image.sizes[image.rank++] = draw_size(c, 9);
        points.sizes[points.rank++] = k + 1 < form->axes ? draw_size(c, 3) : 1 + draw_size(c, 36);
    }
    points.sizes[points.rank++] = (int64_t)form->axes;
    case_set_text(c, "mode", modes[form->mode]);
    pick_choice(c, PADDING);
    case_set_bool(c, "align_corners", random_one_in(&c->random, 2));

    host_tensor *x = case_add_input(c, c->plan.dtype, &image);
    fill_uniform(c, x, -LARGEST, LARGEST);
    if (form->mode != CLARION_INTERPOLATE_CUBIC && random_one_in(&c->random, 4))
        sprinkle(c, x, 2, NAN);
    host_tensor *grid = case_add_input(c, c->plan.dtype, &points);
    double reach = random_one_in(&c->random, 3) ? 9 : 1.3;
    fill_uniform(c, grid, -reach, reach);
    static const double awkward[] = {-1, 0, 0.5, 1, 3, 6e4, -1e20, INFINITY, -INFINITY, NAN};
    for (size_t k = 0; k < COUNT_OF(awkward); k++)
        sprinkle(c, grid, random_between(&c->random, 0, 1), awkward[k]);
}

static const verify_family grid_sample_family = {
    .variant_count = COUNT_OF(grid_forms),
    .draw = draw_grid_sample,
    .widen = widen_halves,
    .bound = bound,
};

VERIFY_OP(grid_sample, &grid_sample_family);
