/* Resize, and Upsample, which it replaced. */
#include <math.h>

#include "onnxruntime/ops/image/choice.h"

/* Before this opset there is no roi, coordinates are asymmetric, and an axis chooses its rounding.
 */
enum { MODERN_VERSION = 11 };

typedef struct resized_axis {
    size_t axis;
    int64_t length, size;
    double scale; /* 0 if it follows from the size. */
    double start, end;
} resized_axis;

typedef struct resizing {
    size_t count;
    resized_axis axes[MAX_RANK];
} resizing;

static const char *resize_obstacle(const node *n)
{
    if (read_interpolation(n, "nearest") < 0 ||
        read_choice(n, "coordinate_transformation_mode", CLARION_OP_RESIZE, "coordinates") < 0 ||
        read_choice(n, "nearest_mode", CLARION_OP_RESIZE, "rounding") < 0)
        return "it has a mode that is not known";
    const char *policy = "keep_aspect_ratio_policy";
    if (node_attribute(n, policy) && !attribute_is(n, policy, "stretch") &&
        !attribute_is(n, policy, "not_larger") && !attribute_is(n, policy, "not_smaller"))
        return "its policy for the aspect ratio is not known";
    if (read_interpolation(n, "nearest") != CLARION_INTERPOLATE_NEAREST &&
        dtype_in(n->inputs[0]->dtype, DTYPES_BOOL | CLARION_DTYPE_BIT(CLARION_I64)))
        return "it interpolates bool or i64";
    return NULL;
}

static resizing read_axes(op_context *ctx)
{
    shape x = shape_of(ctx->inputs[0]);
    integers axes = attribute_integers(ctx->node, "axes");
    uint64_t mask;
    if (x.rank == 0)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its input must have rank 1 or more");
    if (ctx->status == CLARION_OK)
        ctx->status = axes_resolve(axes.at, axes.count, x.rank, &mask, failure());
    resizing r = {.count = ctx->status ? 0 : axes.count ? axes.count : x.rank};
    for (size_t k = 0; k < r.count; k++) {
        size_t axis = ctx_axis(ctx, integer_or(axes, k, (int64_t)k), x.rank);
        r.axes[k] = (resized_axis){.axis = axis, .length = x.sizes[axis], .end = 1};
    }
    return r;
}

static void scale_axis(op_context *ctx, resized_axis *a, double scale, double size)
{
    if (!(scale > 0 && size <= INT32_MAX)) {
        CTX_REFUSE(ctx, CLARION_ERR_VALUE,
                   "a scale is %g, but must be above 0 and give a size below 2^31", scale);
        return;
    }
    a->scale = scale;
    a->size = (int64_t)size;
}

static void keep_aspect_ratio(op_context *ctx, resizing *r, bool is_not_larger)
{
    float scale = is_not_larger ? INFINITY : 0;
    for (const resized_axis *a = r->axes; a < r->axes + r->count; a++) {
        float own = a->length ? (float)a->size / (float)a->length : 1;
        scale = is_not_larger ? fminf(scale, own) : fmaxf(scale, own);
    }
    for (resized_axis *a = r->axes; a < r->axes + r->count; a++)
        scale_axis(ctx, a, scale, roundf(scale * (float)a->length));
}

static void read_sizes(op_context *ctx, resizing *r)
{
    const node *n = ctx->node;
    const attribute *listed = node_attribute(n, "scales");
    reals scales = listed ? listed->reals : ctx_reals(ctx, n->version < MODERN_VERSION ? 1 : 2);
    integers sizes = ctx_integers(ctx, 3);
    if ((scales.count && sizes.count) || scales.count + sizes.count != r->count)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "it has %zu scales and %zu sizes, but needs %zu of one and none of the other",
                   scales.count, sizes.count, r->count);
    for (size_t k = 0; k < r->count && !ctx->status; k++) {
        resized_axis *a = &r->axes[k];
        if (sizes.count)
            a->size = sizes.at[k];
        else if (scales.at[k] == 1)
            a->size = a->length;
        else /* In f32, as the CPU provider: the f32 nearest to 0.7 would take 10 to 6.9999999. */
            scale_axis(ctx, a, scales.at[k], floorf(scales.at[k] * (float)a->length));
    }
    bool is_not_larger = attribute_is(n, "keep_aspect_ratio_policy", "not_larger");
    if (sizes.count &&
        (is_not_larger || attribute_is(n, "keep_aspect_ratio_policy", "not_smaller")))
        keep_aspect_ratio(ctx, r, is_not_larger);
}

static void read_region(op_context *ctx, resizing *r)
{
    reals roi = ctx_reals(ctx, 1);
    if (roi.count && roi.count != 2 * r->count)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its roi has %zu numbers for %zu axes", roi.count,
                   r->count);
    for (size_t k = 0; k < roi.count / 2 && !ctx->status; k++) {
        r->axes[k].start = roi.at[k];
        r->axes[k].end = roi.at[r->count + k];
    }
}

static clarion_resize_params read_params(const node *n)
{
    clarion_resize_params p;
    clarion_resize_params_init(&p, sizeof p);
    p.mode = read_interpolation(n, "nearest");
    p.coordinates = n->version < MODERN_VERSION ? CLARION_RESIZE_ASYMMETRIC
                                                : read_choice(n, "coordinate_transformation_mode",
                                                              CLARION_OP_RESIZE, "coordinates");
    p.rounding = read_choice(n, "nearest_mode", CLARION_OP_RESIZE, "rounding");
    p.cubic_a = attribute_real(n, "cubic_coeff_a", p.cubic_a);
    p.fill = clarion_scalar_float(attribute_real(n, "extrapolation_value", 0));
    p.exclude_outside = attribute_int(n, "exclude_outside", 0);
    p.antialias = attribute_int(n, "antialias", 0);
    return p;
}

static bool keeps_extent(const resized_axis *a)
{
    return a->size == a->length && a->start == 0 && a->end == 1;
}

static bool stays(const resized_axis *a)
{
    return keeps_extent(a) && (a->scale == 0 || a->scale == 1);
}

/* The CPU provider copies an input that keeps its shape, whatever the scales are. */
static bool is_identity(const resizing *r)
{
    for (size_t k = 0; k < r->count; k++)
        if (!keeps_extent(&r->axes[k]))
            return false;
    return true;
}

static clarion_resize_rounding rounding_of(const node *n, const clarion_resize_params *p,
                                           const resized_axis *a)
{
    if (n->version >= MODERN_VERSION || p->mode != CLARION_INTERPOLATE_NEAREST)
        return p->rounding;
    return a->scale < 1 ? CLARION_RESIZE_CEIL : CLARION_RESIZE_FLOOR;
}

/* Resize as many axes as one call takes, from `*next` on. If `is_moved`, axis 1 of x is last. */
static clarion_tensor *resize_some(op_context *ctx, clarion_tensor *x, bool is_moved,
                                   clarion_resize_params p, const resizing *r, size_t *next)
{
    int64_t axes[CLARION_RESIZE_MAX_AXES], sizes[CLARION_RESIZE_MAX_AXES];
    size_t count = 0;
    for (; *next < r->count; ++*next) {
        const resized_axis *a = &r->axes[*next];
        clarion_resize_rounding rounding = rounding_of(ctx->node, &p, a);
        if (stays(a))
            continue;
        if (count == COUNT_OF(axes) || (count > 0 && rounding != p.rounding))
            break;
        p.rounding = rounding;
        p.scales[count] = a->scale;
        p.region[2 * count] = a->start;
        p.region[2 * count + 1] = a->end;
        sizes[count] = a->size;
        axes[count++] = !is_moved || a->axis == 0 ? (int64_t)a->axis
                        : a->axis == 1            ? -1
                                                  : (int64_t)a->axis - 1;
    }
    p.axes = (clarion_int_list){axes, count};
    p.sizes = (clarion_int_list){sizes, count};
    return count ? CALL(ctx, clarion_resize, x, &p) : x;
}

/* To nearest, and saturated. */
static clarion_tensor *round_to(op_context *ctx, clarion_tensor *x, clarion_dtype dtype)
{
    static const char *const formulas[] = {
        [CLARION_U8] = "cast(clamp(round(x), 0, 255), u8)",
        [CLARION_I8] = "cast(clamp(round(x), -128, 127), i8)",
        [CLARION_I16] = "cast(clamp(round(x), -32768, 32767), i16)",
        [CLARION_I32] = "cast(clamp(round(x), -2147483648, 2147483520), i32)",
    };
    return EVAL(ctx, formulas[dtype], x);
}

static void run_resize(op_context *ctx)
{
    clarion_resize_params p = read_params(ctx->node);
    resizing r = read_axes(ctx);
    read_sizes(ctx, &r);
    if (p.coordinates == CLARION_RESIZE_TF_CROP_AND_RESIZE)
        read_region(ctx, &r);

    clarion_tensor *x = ctx->inputs[0];
    if (is_identity(&r)) {
        ctx_set_output(ctx, 0, x);
        return;
    }
    clarion_dtype dtype = clarion_tensor_dtype(x);
    bool is_moved = has_channels_last(x);
    bool rounds = p.mode != CLARION_INTERPOLATE_NEAREST && dtype_in(dtype, DTYPES_INT);
    if (is_moved)
        x = ctx_channels_last(ctx, x);
    if (rounds)
        x = ctx_cast(ctx, x, CLARION_F32);
    for (size_t next = 0; next < r.count && !ctx->status;)
        x = resize_some(ctx, x, is_moved, p, &r, &next);
    if (rounds)
        x = round_to(ctx, x, dtype);
    ctx_set_output(ctx, 0, is_moved ? ctx_channels_first(ctx, x) : x);
}

#define RESIZING                                                                                   \
    .flags = OPERATOR_GROWS, .host_inputs = INPUT(1) | INPUT(2) | INPUT(3),                        \
    .obstacle = resize_obstacle, .run = run_resize

const operator_row resize_rows[] = {
    {"Resize", DTYPES_NOT_COMPLEX, RESIZING},
    {"Upsample", DTYPES_NOT_COMPLEX, .since = 7, RESIZING},
    {0},
};
