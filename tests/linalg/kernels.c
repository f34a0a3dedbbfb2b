/* Our own kernels and the rules, at the edges of their tiles, chunks and paths. */
#include <stdlib.h>

#include "linalg/gemms.h"

/* clang-format off */
static const trial others[] = {
    GEMM("reversed", {{"9,20", "-20,-1", 179}, {"20,19", "-19,-1", 379}}, {"9,19", "-19,-1", 170}),
    GEMM("spread out", {{"9,20", "61,3"}, {"20,19", "2,40"}}, {"9,19", "40,2"}),
    GEMM("a spread row", {{"45", "3"}, {"45,19", "40,2"}}, {"19", "2"}),
    GEMM("repeated elements", {{"9,20", "1,0"}, {"20,19", "0,1"}}, {"9,19"}),
    GEMM("the highest rank", {{"2,1,1,1,1,1,1,1,1,2,3,4"}, {"4,5"}}, {"2,1,1,1,1,1,1,1,1,2,3,5"}),
    GEMM("long sums in several tiles", {{"15,4700"}, {"4700,70"}}, {"15,70"}),
    GEMM("a long row", {{"9001"}, {"9001,40"}}, {"40"}),
    GEMM("a long column", {{"19,20011"}, {"20011"}}, {"19"}),
    GEMM("a very long sum", {{"2,270000"}, {"270000,2"}}, {"2,2"}),
    GEMM("more than a rule takes at once", {{"170,150"}, {"150,171"}}, {"170,171"}),

    {"a residual of one row, repeated", "linear activation=relu",
     {{"37,41"}, {"71,41"}, {"71"}, {"37,71", "0,1"}}, {"37,71"}},

    {"padded 3 by 3", "conv2d padding=1", {{"2,5,9,23"}, {"13,5,3,3"}}, {"2,13,9,23"}},
    {"narrow rows", "conv2d padding=1", {{"1,70,7,7"}, {"7,70,3,3"}}, {"1,7,7,7"}},
    {"a stem", "conv2d stride=2 padding=3", {{"1,3,21,70"}, {"8,3,7,7"}}, {"1,8,11,35"}},
    {"patches", "conv2d stride=4", {{"1,3,8,72"}, {"5,3,4,4"}}, {"1,5,2,18"}},
    {"a window larger than a chunk", "conv2d", {{"1,2,25,26"}, {"3,2,24,23"}}, {"1,3,2,4"}},
    {"groups, dilated", "conv2d groups=2 dilation=2,3 padding=1,0,2,4", {{"2,6,8,20"}, {"10,3,2,3"}},
     {"2,10,9,18"}},
    {"a channel multiplier", "conv2d groups=3", {{"1,3,5,6"}, {"6,1,2,2"}}, {"1,6,4,5"}},
    {"pointwise", "conv2d", {{"2,19,5,7"}, {"11,19,1,1"}}, {"2,11,5,7"}},
    {"into a crop", "conv2d", {{"2,3,6,7"}, {"4,3,3,3"}}, {"2,4,4,5", "200,50,8,1", 9}},
    {"channels last", "conv2d layout=NHWC padding=1", {{"2,6,7,70"}, {"67,70,3,3"}}, {"2,6,7,67"}},
    {"a stem, last", "conv2d layout=NHWC stride=2 padding=3", {{"1,13,20,3"}, {"8,3,7,7"}},
     {"1,7,10,8"}},
    {"groups, last", "conv2d layout=NHWC groups=2 dilation=2", {{"1,7,8,8"}, {"12,4,2,3"}},
     {"1,5,4,12"}},
    {"first in, last out", "conv2d", {{"1,3,6,7"}, {"20,3,3,3"}}, {"1,20,4,5", "400,1,100,20"}},
    {"several bands", "conv2d layout=NHWC padding=1", {{"1,45,41,2"}, {"5,2,3,3"}}, {"1,45,41,5"}},
    {"a band of far lines, padded past the window", "conv2d layout=NHWC dilation=2,1 padding=6,4,0,5",
     {{"1,9,11,5"}, {"6,5,3,3"}}, {"1,11,18,6"}},
    {"a band of a reversed image", "conv2d layout=NHWC padding=1",
     {{"1,6,7,19", "0,-140,-20,1", 820}, {"6,19,3,3"}}, {"1,6,7,6"}},
    {"a band of one group", "conv2d layout=NHWC groups=2 padding=1", {{"1,6,7,36"}, {"6,18,3,3"}},
     {"1,6,7,6"}},
    {"patches too far apart for a band", "conv2d layout=NHWC stride=3 padding=1",
     {{"1,8,11,20"}, {"6,20,2,2"}}, {"1,3,4,6"}},
    {"bands of a dilated line", "conv2d layout=NHWC dilation=1,12 padding=0,36,0,40",
     {{"2,1,1700,3"}, {"37,3,1,7"}}, {"2,1,1704,37"}},
    {"a band wholly in the padding", "conv2d layout=NHWC stride=1,2 padding=0,2000,0,2000",
     {{"1,1,30,2"}, {"5,2,1,5"}}, {"1,1,2013,5"}},
    {"bands within a row", "conv2d layout=NHWC padding=1", {{"1,2,1700,2"}, {"5,2,3,3"}},
     {"1,2,1700,5"}},
    {"a long window on one channel", "conv2d layout=NHWC stride=1,150 padding=0,300,0,300",
     {{"1,1,2000,1", "0,0,1,2000"}, {"19,1,1,600"}}, {"1,1,14,19"}},
    {"one channel out", "conv2d layout=NHWC padding=0,3", {{"1,1,50,20"}, {"1,20,1,7"}}, {"1,1,50,1"}},
    {"a stride that picks pixels", "conv2d layout=NHWC stride=2,3", {{"2,7,11,19"}, {"70,19,1,1"}},
     {"2,4,4,70"}},
    {"pointwise, last", "conv2d layout=NHWC", {{"2,5,7,19"}, {"11,19,1,1"}}, {"2,5,7,11"}},

    {"depthwise", "conv2d groups=3 padding=1", {{"2,3,140,35"}, {"3,1,3,3"}}, {"2,3,140,35"}},
    {"depthwise by twos", "conv2d groups=3 padding=1 stride=2", {{"1,3,9,67"}, {"3,1,3,3"}},
     {"1,3,5,34"}},
    {"depthwise, last", "conv2d layout=NHWC groups=36 padding=1 stride=2",
     {{"2,7,9,36"}, {"36,1,3,3"}}, {"2,4,5,36"}},
    {"depthwise, padded past the window", "conv2d groups=3 padding=4,5,3,4",
     {{"2,3,2,15"}, {"3,1,3,3"}}, {"2,3,7,22"}},
    {"depthwise, last, in several runs", "conv2d layout=NHWC groups=19 padding=3,4,0,1 stride=3,2",
     {{"2,4,140,19"}, {"19,1,3,3"}}, {"2,2,72,19"}},
    {"depthwise, tall", "conv2d groups=3 padding=10,2", {{"2,3,19,21"}, {"3,1,21,5"}}, {"2,3,19,21"}},
    {"depthwise, last, wide", "conv2d layout=NHWC groups=19 padding=2,9 dilation=1,2 stride=1,2",
     {{"2,4,61,19"}, {"19,1,5,11"}}, {"2,4,30,19"}},
    {"depthwise, first in, last out", "conv2d groups=19 padding=0,3", {{"1,19,2,20"}, {"19,1,1,7"}},
     {"1,19,2,20", "760,1,380,19"}},
    {"ResNet's pool", "max_pool2d kernel=3 stride=2 padding=1", {{"1,2,9,70"}}, {"1,2,5,35"}},
    {"a pool too large to slide", "avg_pool2d kernel=32", {{"1,3,32,64"}}, {"1,3,1,2"}},
};

static const trial other_dtypes[] = {
    GEMM("f16", {{"13,530"}, {"530,70"}}, {"13,70"}, CLARION_F16),
    GEMM("f64", {{"13,37"}, {"37,35", "1,37"}}, {"13,35"}, CLARION_F64),
    GEMM("i32", {{"13,37"}, {"37,70"}}, {"13,70"}, CLARION_I32),
    GEMM("i64", {{"37"}, {"37,35"}}, {"35"}, CLARION_I64),
    GEMM("c64", {{"2,7,9", "63,1,7"}, {"9,11"}}, {"2,7,11", "160,22,2"}, CLARION_C64),
    {"a c64 residual", "linear", {{"3,9"}, {"5,9"}, {"5"}, {"3,5", "1,3"}}, {"3,5"}, CLARION_C64},
    {"a band, f16", "conv2d layout=NHWC padding=1", {{"1,6,7,5"}, {"6,5,3,3"}}, {"1,6,7,6"},
     CLARION_F16},
    {"a bf16 weight", "linear activation=relu", {{"9,600"}, {"70,600"}, {"70"}}, {"9,70"},
     .weight_dtype = CLARION_BF16},
};

#define RELU "linear activation=relu"
#define RELU_LAST "conv2d activation=relu layout=NHWC padding=1"
static const trial residuals[] = {
    {"tiles and chunks", RELU, {{"37,601"}, {"71,601"}, {"71"}, {"37,71"}}, {"37,71"}},
    {"a long sum", RELU, {{"17,4701"}, {"9,4701"}, {"9"}, {"17,9"}}, {"17,9"}},
    {"a row", RELU, {{"601"}, {"71,601"}, {"71"}, {"71", "-2", 141}}, {"71"}},
    {"a few rows", RELU, {{"3,601"}, {"71,601"}, {"71"}, {"3,71"}}, {"3,71"}},
    {"a column", RELU, {{"71,41"}, {"1,41"}, {"1"}, {"71,1"}}, {"71,1"}},
    {"transposed", RELU, {{"37,41"}, {"71,41"}, {"71"}, {"37,71", "1,37"}}, {"37,71"}},
    {"aligned, in tiles", RELU, {{"36,40"}, {"72,40"}, {"72"}, {"36,72"}}, {"36,72"}},
    {"aligned, after a split of K", RELU, {{"20,600"}, {"8,600"}, {"8"}, {"20,8"}}, {"20,8"}},
    {"aligned, with a partial vector", RELU, {{"40"}, {"70,40"}, {"70"}, {"70"}}, {"70"}},
    {"aligned but not adjacent, in tiles", RELU,
     {{"36,40"}, {"72,40"}, {"72"}, {"36,72", "4,144"}}, {"36,72"}},
    {"the same in a few rows", RELU, {{"2,40"}, {"72,40"}, {"72"}, {"2,72", "4,8"}}, {"2,72"}},
    {"it alone keeps a batch from merging", RELU,
     {{"2,19,41"}, {"71,41"}, {"71"}, {"2,19,71", "1400,71,1", 3}}, {"2,19,71"}},
    {"channels last", RELU_LAST, {{"2,5,6,7"}, {"21,7,3,3"}, {"21"}, {"2,5,6,21"}}, {"2,5,6,21"}},
    {"groups, and a residual with its channels first", RELU_LAST " groups=3",
     {{"2,5,6,21"}, {"21,7,3,3"}, {"21"}, {"2,5,6,21", "630,6,1,30"}}, {"2,5,6,21"}},
    {"a cropped residual", RELU_LAST,
     {{"2,5,6,7"}, {"21,7,3,3"}, {"21"}, {"2,5,6,21", "800,150,21,1"}}, {"2,5,6,21"}},
    {"depthwise", RELU_LAST " groups=7", {{"2,5,6,7"}, {"7,1,3,3"}, {"7"}, {"2,5,6,7"}}, {"2,5,6,7"}},
};

/* The attributes in each `call` are those of `params`. */
static const struct packing {
    trial trial;
    clarion_conv2d_params params;
} packings[] = {
    {.trial = {"whole and partial panels", "linear activation=relu", {{"200,600"}, {"70,600"}, {"70"}},
               {"200,70"}}},
    {.trial = {"one partial panel", "linear activation=relu", {{"2,3,9"}, {"5,9", "1,5"}, {"5"}},
               {"2,3,5"}}},
    {.trial = {"a few rows", "linear activation=relu", {{"3,41"}, {"150,41"}, {"150"}}, {"3,150"}}},
    {.trial = {"a row, f16", "linear activation=relu", {{"41"}, {"150,41"}, {"150"}}, {"150"},
               .weight_dtype = CLARION_F16}},
    {{"channels last", "conv2d activation=relu layout=NHWC padding=1",
      {{"2,5,6,8"}, {"70,8,3,3"}, {"70"}}, {"2,5,6,70"}},
     {.padding = {1, 1, 1, 1}, .groups = 1, .layout = CLARION_NHWC}},
    {{"groups", "conv2d activation=relu layout=NHWC groups=2", {{"1,5,6,8"}, {"10,4,2,3"}, {"10"}},
      {"1,4,4,10"}},
     {.groups = 2, .layout = CLARION_NHWC}},
    {{"depthwise", "conv2d activation=relu layout=NHWC groups=20",
      {{"1,5,6,20"}, {"20,1,3,3"}, {"20"}}, {"1,3,4,20"}},
     {.groups = 20, .layout = CLARION_NHWC}},
    {{"channels first", "conv2d activation=relu", {{"1,3,5,6"}, {"70,3,2,2"}, {"70"}}, {"1,70,4,5"}},
     {.groups = 1}},
};

/* An f32 input meets each of these in f16, and in bf16. */
static const struct packing half_packings[] = {
    {.trial = {"a row", "linear activation=relu", {{"48"}, {"152,48"}, {"152"}}, {"152"}}},
    {.trial = {"rows", "linear activation=relu", {{"9,41"}, {"70,41"}, {"70"}}, {"9,70"}}},
    {{"a convolution", "conv2d activation=relu layout=NHWC padding=1",
      {{"1,5,6,8"}, {"70,8,3,3"}, {"70"}}, {"1,5,6,70"}},
     {.padding = {1, 1, 1, 1}, .groups = 1, .layout = CLARION_NHWC}},
    {{"depthwise", "conv2d activation=relu layout=NHWC groups=20",
      {{"1,5,6,20"}, {"20,1,3,3"}, {"20"}}, {"1,3,4,20"}},
     {.groups = 20, .layout = CLARION_NHWC}},
};
/* clang-format on */

static void assert_on(test_target target, const trial *t)
{
    clarion_message why;
    message_set(&why, "%s, on %s", t->why, test_target_name(target));
    trial named = *t;
    named.why = why.text;
    assert_trial(test_device(target), test_device(ON_REFERENCE), &named);
}

static void assert_on_targets(const trial *t)
{
    assert_on(ON_CPU_SCHEDULE, t);
    assert_on(ON_GPU_SCHEDULE, t);
    assert_on(ON_REFERENCE_RULES, t);
}

/* Each takes programs of its own, so the usual run has the schedules take turns. */
START_TEST(other_dtype)
{
    if (test_is_wide())
        assert_on_targets(&other_dtypes[_i]);
    else
        assert_on((test_target)(_i % SCHEDULE_COUNT), &other_dtypes[_i]);
}
END_TEST

START_TEST(blas_gemm)
{
    assert_on_targets(&blas_gemms[_i]);
}
END_TEST

START_TEST(other_call)
{
    assert_on_targets(&others[_i]);
}
END_TEST

START_TEST(residual)
{
    assert_on_targets(&residuals[_i]);
}
END_TEST

static uint64_t buffer_requests(clarion_device *device)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    ASSERT_OK(clarion_device_memory_usage(device, &usage));
    return usage.requests;
}

/* Gives the result, and in `buffers` how many the call took. */
static host_tensor run_with_residual(clarion_device *device, const trial *t, bool in_place,
                                     uint64_t *buffers)
{
    clarion_tensor *inputs[COUNT_OF(t->inputs)];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = trial_input(device, t, i);
    clarion_tensor *y = in_place ? inputs[3] : trial_input(device, t, 3);
    uint64_t before = buffer_requests(device);
    ASSERT_OK(run_op(device, t->call, inputs, COUNT_OF(inputs), &y, 1));
    *buffers = buffer_requests(device) - before;
    return read_tensor(device, y);
}

START_TEST(the_output_may_be_the_residual)
{
    static const test_target targets[] = {ON_CPU_SCHEDULE, ON_GPU_SCHEDULE, ON_REFERENCE,
                                          ON_REFERENCE_RULES};
    const trial *t = &residuals[_i];
    uint64_t apart;
    uint64_t in_place;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        host_tensor wanted = run_with_residual(test_device(targets[i]), t, false, &apart);
        host_tensor got = run_with_residual(test_device(targets[i]), t, true, &in_place);
        assert_same_elements(t->why, &got, &wanted);
        ck_assert_msg(in_place == apart, "%s: in place it takes a temporary", t->why);
    }
}
END_TEST

/* Of the last layer that run_packed() ran, its result included. */
static uint64_t layer_buffers;

/* `packed_for` need not be the layout of the call. */
static host_tensor run_packed(const struct packing *p, clarion_device *packer, clarion_device *user,
                              clarion_layout packed_for)
{
    clarion_conv2d_params params = p->params;
    params.size = sizeof params;
    params.stride[0] = params.stride[1] = params.dilation[0] = params.dilation[1] = 1;
    params.layout = packed_for;
    bool is_linear = params.groups == 0;

    clarion_tensor *weight = trial_input(packer, &p->trial, 1);
    clarion_packed_weight *packed = NULL;
    ASSERT_OK(is_linear ? clarion_linear_pack(packer, weight, &packed)
                        : clarion_conv2d_pack(packer, weight, &params, &packed));
    ASSERT_OK(clarion_neg(packer, weight, &weight)); /* The packed weight is a copy. */

    clarion_activation relu;
    ASSERT_OK(clarion_activation_init(&relu, sizeof relu, "relu"));
    clarion_tensor *x = trial_input(user, &p->trial, 0);
    clarion_tensor *bias = trial_input(user, &p->trial, 2);
    clarion_tensor *y = NULL;
    params.layout = p->params.layout;
    uint64_t before = buffer_requests(user);
    ASSERT_OK(is_linear ? clarion_linear_packed(user, x, packed, bias, &relu, &y)
                        : clarion_conv2d_packed(user, x, packed, bias, &params, &relu, &y));
    layer_buffers = buffer_requests(user) - before;
    clarion_packed_weight_release(packed);

    host_tensor got = read_tensor(user, keep(y));
    got.shape = (shape){1, {got.count}};
    return got;
}

START_TEST(packed_weight)
{
    static const test_target pairs[][2] = {
        {ON_CPU_SCHEDULE, ON_CPU_SCHEDULE}, {ON_GPU_SCHEDULE, ON_GPU_SCHEDULE},
        {ON_CPU_SCHEDULE, ON_GPU_SCHEDULE}, {ON_REFERENCE, ON_REFERENCE},
        {ON_REFERENCE, ON_REFERENCE_RULES},
    };
    const struct packing *p = &packings[_i];
    host_tensor wanted = trial_run(test_device(ON_REFERENCE), &p->trial);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        clarion_message why;
        message_set(&why, "%s, from %s to %s", p->trial.why, test_target_name(pairs[i][0]),
                    test_target_name(pairs[i][1]));
        host_tensor got =
            run_packed(p, test_device(pairs[i][0]), test_device(pairs[i][1]), p->params.layout);
        assert_same_elements(why.text, &got, &wanted);
    }
    clarion_device *cpu = test_device(ON_CPU_SCHEDULE);
    host_tensor got = run_packed(p, cpu, cpu, p->params.layout ? CLARION_NCHW : CLARION_NHWC);
    assert_same_elements("packed for the other layout", &got, &wanted);
}
END_TEST

/* The result is f32, and the weight is read as it is: never widened or copied. */
START_TEST(half_weight_with_f32_input)
{
    struct packing p = half_packings[_i];
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        clarion_device *device = test_device((test_target)target);
        p.trial.weight_dtype = (_i + target) % 2 ? CLARION_F16 : CLARION_BF16;
        host_tensor wanted = trial_run(test_device(ON_REFERENCE), &p.trial);
        host_tensor got = run_packed(&p, device, device, p.params.layout);
        assert_same_elements(p.trial.why, &got, &wanted);
        ck_assert_uint_eq(layer_buffers, 1);
    }
}
END_TEST

static uint64_t buffers_taken(clarion_device *device, const trial *t)
{
    uint64_t before = buffer_requests(device);
    trial_run(device, t);
    return buffer_requests(device) - before;
}

/* Views go to the kernels as they are, and im2col is implicit. */
START_TEST(no_scratch_is_taken)
{
    static const trial calls[] = {
        GEMM("views", {{"21,35", "1,24", 1}, {"35,40", "1,36", 2}}, {"21,40", "41,1"}),
        {"a batch", "conv2d padding=1", {{"8,5,9,23"}, {"13,5,3,3"}}, .output = {"8,13,9,23"}},
    };
    enum { OPERANDS = 3 };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ck_assert_uint_eq(buffers_taken(test_device((test_target)_i), &calls[i]), OPERANDS);
}
END_TEST

Suite *test_suite(void)
{
    setenv("CLARION_GEMM", "own", true);
    Suite *suite = suite_create("linalg kernels");
    ADD_TABLE_TEST(test_case_add(suite, "gemm"), blas_gemm, blas_gemms);
    ADD_TABLE_TEST(test_case_add(suite, "others"), other_call, others);
    ADD_TABLE_TEST(test_case_add(suite, "dtypes"), other_dtype, other_dtypes);
    TCase *skips = test_case_add(suite, "residuals");
    ADD_TABLE_TEST(skips, residual, residuals);
    ADD_TABLE_TEST(skips, the_output_may_be_the_residual, residuals);
    ADD_TABLE_TEST(test_case_add(suite, "packed"), packed_weight, packings);
    ADD_TABLE_TEST(test_case_add(suite, "half weights"), half_weight_with_f32_input, half_packings);
    tcase_add_loop_test(test_case_add(suite, "memory"), no_scratch_is_taken, 0, SCHEDULE_COUNT);
    return suite;
}
