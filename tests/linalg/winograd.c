/* Packed convolutions that Winograd's method takes, against direct sums. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/harness.h"

typedef struct layer {
    const char *why;
    int64_t image[4];  /* N, H, W, C */
    int64_t weight[3]; /* Output channels, kH, kW */
    int64_t padding[4], dilation[2];
    int64_t stride_y;
    bool has_channels_first; /* In the memory of the image and of the residual. */
} layer;

/* clang-format off */
static const layer layers[] = {
    {"squares, in blocks, with a partial panel", {2, 23, 26, 16}, {48, 3, 3}, {1, 1, 1, 1}, {1, 1}},
    {"a few squares, in chunks", {1, 7, 7, 144}, {128, 3, 3}, {1, 1, 1, 1}, {1, 1}},
    {"segments of squares", {1, 12, 11, 32}, {48, 5, 5}, {2, 0, 2, 7}, {1, 1}},
    {"dilated squares", {1, 15, 23, 32}, {48, 3, 3}, {2, 3, 2, 3}, {2, 3}, .has_channels_first = true},
    {"a line of 2 taps", {1, 1, 301, 128}, {128, 1, 2}, {0, 1, 0, 1}, {1, 1}},
    {"a line of 3 taps, dilated", {2, 1, 233, 64}, {64, 1, 3}, {0, 5, 0, 5}, {1, 5}},
    {"a line of 5 taps, at a stride across it", {1, 5, 99, 48}, {64, 2, 5}, {1, 2, 0, 2}, {1, 1}, 2},
    {"a column of 11 taps", {1, 150, 1, 96}, {48, 11, 1}, {15, 0, 15, 0}, {3, 1}},
};
/* clang-format on */

typedef struct operands {
    host_tensor x, weight, bias, residual;
} operands;

static host_tensor random_tensor(rng *random, shape s)
{
    host_tensor t = {.dtype = CLARION_F32, .shape = s, .count = shape_count(&s)};
    t.data = malloc(host_bytes(&t));
    ck_assert_ptr_nonnull(t.data);
    for (int64_t i = 0; i < t.count; i++)
        host_set_real(&t, i, random_real(random, -1, 1));
    return t;
}

static clarion_conv2d_params params_of(const layer *l)
{
    clarion_conv2d_params p;
    clarion_conv2d_params_init(&p, sizeof p);
    memcpy(p.padding, l->padding, sizeof p.padding);
    memcpy(p.dilation, l->dilation, sizeof p.dilation);
    p.stride[0] = max_i64(l->stride_y, 1);
    p.layout = CLARION_NHWC;
    return p;
}

static operands draw_operands(const layer *l)
{
    clarion_conv2d_params p = params_of(l);
    shape y = {4, {l->image[0], 0, 0, l->weight[0]}};
    for (size_t i = 0; i < 2; i++) {
        int64_t padded = p.padding[i] + l->image[1 + i] + p.padding[2 + i];
        y.sizes[1 + i] = (padded - (l->weight[1 + i] - 1) * p.dilation[i] - 1) / p.stride[i] + 1;
    }
    rng random = {1 + test_seed()};
    operands o;
    o.x = random_tensor(&random, (shape){4, {l->image[0], l->image[1], l->image[2], l->image[3]}});
    o.weight =
        random_tensor(&random, (shape){4, {l->weight[0], l->image[3], l->weight[1], l->weight[2]}});
    o.bias = random_tensor(&random, (shape){1, {l->weight[0]}});
    o.residual = random_tensor(&random, y);
    return o;
}

static void free_operands(operands *o)
{
    free(o->x.data);
    free(o->weight.data);
    free(o->bias.data);
    free(o->residual.data);
}

static clarion_tensor *upload(clarion_device *device, const host_tensor *t, clarion_dtype dtype)
{
    clarion_tensor *given = NULL;
    clarion_tensor *cast = NULL;
    ASSERT_OK(host_upload(t, device, &given));
    ASSERT_OK(clarion_cast(device, keep(given), dtype, &cast));
    return keep(cast);
}

static clarion_tensor *upload_image(clarion_device *device, const layer *l, const host_tensor *t)
{
    clarion_tensor *image = upload(device, t, CLARION_F32);
    if (!l->has_channels_first)
        return image;
    const int64_t *sizes = t->shape.sizes;
    int64_t area = sizes[1] * sizes[2];
    clarion_tensor *view = NULL;
    ASSERT_OK(clarion_tensor_view(upload(device, t, CLARION_F32), sizes,
                                  (int64_t[]){area * sizes[3], sizes[2], 1, area}, 4, 0, &view));
    ASSERT_OK(clarion_copy(device, view, image));
    return keep(view);
}

static uint64_t buffer_requests(clarion_device *device)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    ASSERT_OK(clarion_device_memory_usage(device, &usage));
    return usage.requests;
}

static host_tensor run_packed(const layer *l, const operands *o)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    clarion_conv2d_params p = params_of(l);
    clarion_packed_weight *packed = NULL;
    ASSERT_OK(clarion_conv2d_pack(device, upload(device, &o->weight, CLARION_F32), &p, &packed));
    clarion_tensor *x = upload_image(device, l, &o->x);
    clarion_tensor *bias = upload(device, &o->bias, CLARION_F32);
    clarion_tensor *residual = upload_image(device, l, &o->residual);
    clarion_tensor *y =
        l->has_channels_first ? upload(device, &o->residual, CLARION_F32) : residual;
    uint64_t before = buffer_requests(device);
    ASSERT_OK(clarion_conv2d_packed_residual(device, x, packed, bias, residual, &p, NULL, &y));
    clarion_packed_weight_release(packed);
    /* A GEMM would take no buffer. Other drivers may lack the local memory. */
    if (strstr(clarion_device_get_info(device)->platform, "Portable Computing Language"))
        ck_assert_msg(buffer_requests(device) > before, "%s: it ran as a GEMM", l->why);
    return read_tensor(device, y);
}

/* An unpacked weight is always summed directly. */
static host_tensor run_unpacked(const layer *l, const operands *o, test_target target)
{
    clarion_device *device = test_device(target);
    clarion_dtype dtype = target == ON_REFERENCE ? CLARION_F64 : CLARION_F32;
    clarion_conv2d_params p = params_of(l);
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_conv2d_residual(
        device, upload(device, &o->x, dtype), upload(device, &o->weight, dtype),
        upload(device, &o->bias, dtype), upload(device, &o->residual, dtype), &p, NULL, &y));
    return read_tensor(device, keep(y));
}

/* To the error that is documented for random operands. */
static void assert_near(const char *why, host_tensor got, host_tensor wanted)
{
    double largest = 0;
    for (int64_t i = 0; i < wanted.count; i++)
        if (isfinite(host_real(&wanted, i)))
            largest = fmax(largest, fabs(host_real(&wanted, i)));
    for (int64_t i = 0; i < wanted.count; i++) {
        double a = host_real(&got, i);
        double b = host_real(&wanted, i);
        if (isnan(b) ? !isnan(a) : a != b && !(fabs(a - b) <= 1e-5 * largest))
            ck_abort_msg("%s: element %" PRId64 " is %.9g, wanted %.9g", why, i, a, b);
    }
}

static void assert_agrees(const layer *l, const operands *o, test_target judge)
{
    assert_near(l->why, run_packed(l, o), run_unpacked(l, o, judge));
}

START_TEST(random_operands)
{
    operands o = draw_operands(&layers[_i]);
    assert_agrees(&layers[_i], &o, ON_REFERENCE);
    free_operands(&o);
}
END_TEST

/* An infinite weight also makes NaN of the padding. */
START_TEST(non_finite_values_stay_in_their_windows)
{
    operands o = draw_operands(&layers[_i]);
    host_set_real(&o.x, 0, INFINITY);
    host_set_real(&o.x, o.x.count / 3, NAN);
    host_set_real(&o.x, o.x.count / 2 + 5, -INFINITY);
    host_set_real(&o.weight, o.weight.count - 1, INFINITY);
    assert_agrees(&layers[_i], &o, ON_CPU_SCHEDULE);
    free_operands(&o);
}
END_TEST

START_TEST(only_the_definition_may_overflow)
{
    operands o = draw_operands(&layers[_i]);
    for (int64_t i = 0; i < o.x.count; i++)
        host_set_real(&o.x, i, host_real(&o.x, i) * FLT_MAX);
    for (int64_t i = 0; i < o.weight.count; i++)
        host_set_real(&o.weight, i, host_real(&o.weight, i) * 1e-4);
    assert_agrees(&layers[_i], &o, ON_CPU_SCHEDULE);
    free_operands(&o);
}
END_TEST

/* Equal terms, whose rounding errors do not cancel. */
START_TEST(the_bound_holds_where_errors_add_up)
{
    const layer *l = &layers[_i];
    operands o = draw_operands(l);
    for (int64_t i = 0; i < o.x.count; i++)
        host_set_real(&o.x, i, i / l->image[3] % 4 < 2 ? 0.1 : -0.1);
    for (int64_t i = 0; i < o.weight.count; i++)
        host_set_real(&o.weight, i, 0.7);
    host_tensor got = run_packed(l, &o);
    host_tensor wanted = run_unpacked(l, &o, ON_CPU_SCHEDULE);
    double terms = (double)(l->image[3] * l->weight[1] * l->weight[2]);
    double bound = 100 * terms * FLT_EPSILON * (terms * 0.7 * 0.1);
    for (int64_t i = 0; i < wanted.count; i++)
        if (!(fabs(host_real(&got, i) - host_real(&wanted, i)) <= bound))
            ck_abort_msg("%s: element %" PRId64 " is beyond the bound", l->why, i);
    free_operands(&o);
}
END_TEST

START_TEST(several_slabs)
{
    static const layer l = {"slabs", {1, 1, 40000, 32}, {32, 1, 7}, {0, 9, 0, 9}, {1, 3}};
    operands o = draw_operands(&l);
    assert_agrees(&l, &o, ON_CPU_SCHEDULE);
    free_operands(&o);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("Winograd");
    TCase *tests = test_case_add(suite, "packed convolutions");
    ADD_TABLE_TEST(tests, random_operands, layers);
    ADD_TABLE_TEST(tests, non_finite_values_stay_in_their_windows, layers);
    ADD_TABLE_TEST(tests, only_the_definition_may_overflow, layers);
    ADD_TABLE_TEST(tests, the_bound_holds_where_errors_add_up, layers);
    tcase_add_test(tests, several_slabs);
    return suite;
}
