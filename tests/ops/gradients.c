/* Each elementwise and softmax backward op against finite differences of its forward op, in f64. */
#include <math.h>
#include <string.h>

#include "core/elementwise.h"
#include "harness/harness.h"

enum { ROWS = 8, COLUMNS = 9, COUNT = ROWS * COLUMNS };

/* A central difference is off by about step^2, and by epsilon / step from rounding. */
#define STEP 1e-5
#define TOLERANCE 1e-8

typedef struct gradient {
    const char *forward;
    const char *backward;
    double low, high;
} gradient;

static const gradient gradients[] = {
    {"relu", "relu_backward", -4, 4},
    {"leaky_relu slope=0.3", "leaky_relu_backward slope=0.3", -4, 4},
    {"gelu", "gelu_backward", -5, 5},
    {"gelu approximate=true", "gelu_backward approximate=true", -5, 5},
    {"sigmoid", "sigmoid_backward", -8, 8},
    {"log_sigmoid", "log_sigmoid_backward", -8, 8},
    {"silu", "silu_backward", -8, 8},
    {"hard_swish", "hard_swish_backward", -5, 5},
    {"tanh", "tanh_backward", -4, 4},
    {"asin", "asin_backward", -0.9, 0.9},
    {"asinh", "asinh_backward", -8, 8},
    {"acosh", "acosh_backward", 1.1, 8},
    {"softmax axis=1", "softmax_backward axis=1", -3, 3},
    {"softmax axis=0", "softmax_backward axis=0", -3, 3},
    {"log_softmax axis=1", "log_softmax_backward axis=1", -3, 3},
    {"log_softmax axis=0", "log_softmax_backward axis=0", -3, 3},
};

static clarion_tensor *matrix_of(clarion_device *device, const double values[COUNT])
{
    clarion_tensor *tensor = NULL;
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_F64, (const int64_t[]){ROWS, COLUMNS}, 2,
                                       values, COUNT * sizeof *values, &tensor));
    return keep(tensor);
}

static clarion_tensor *apply(clarion_device *device, const char *call, clarion_tensor **inputs,
                             size_t count)
{
    clarion_tensor *output = NULL;
    ASSERT_OK(run_op(device, call, inputs, count, &output, 1));
    return output;
}

/* Odd multiples of 1/2048 keep clear of the kinks, which lie at whole numbers. */
static void draw_points(rng *r, double low, double high, double values[COUNT])
{
    for (int i = 0; i < COUNT; i++)
        values[i] = (floor(random_real(r, low, high) * 1024) + 0.5) / 1024;
}

static double weighted_output(clarion_device *device, const char *call, const double x[COUNT],
                              const double dy[COUNT])
{
    clarion_tensor *input = matrix_of(device, x);
    host_tensor y = read_tensor(device, apply(device, call, &input, 1));
    long double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += (long double)host_real(&y, i) * dy[i];
    return (double)sum;
}

static double difference_quotient(clarion_device *device, const char *call, double x[COUNT],
                                  const double dy[COUNT], int at)
{
    double centre = x[at];
    x[at] = centre + STEP;
    double above = weighted_output(device, call, x, dy);
    x[at] = centre - STEP;
    double below = weighted_output(device, call, x, dy);
    x[at] = centre;
    return (above - below) / (2 * STEP);
}

static void assert_close(const char *call, test_target target, double x, double got, double wanted)
{
    if (!(fabs(got - wanted) <= TOLERANCE * fmax(1, fabs(wanted))))
        ck_abort_msg("%s on %s at %.17g: got %.17g, but the differences give %.17g", call,
                     test_target_name(target), x, got, wanted);
}

/* A backward op says by its first input's name whether it takes the forward op's output. */
static bool takes_output(const char *call)
{
    clarion_message name;
    message_set(&name, "%.*s", (int)strcspn(call, " "), call);
    const clarion_op_info *op;
    ASSERT_OK(clarion_op_find(name.text, &op));
    return strcmp(clarion_op_input(op->id, 0)->name, "y") == 0;
}

static void assert_gradient(test_target target, const gradient *g)
{
    clarion_device *device = test_device(target);
    rng random = {test_seed()};
    double x[COUNT];
    double dy[COUNT];
    draw_points(&random, g->low, g->high, x);
    draw_points(&random, -2, 2, dy);

    clarion_tensor *inputs[] = {matrix_of(device, x), matrix_of(device, dy)};
    if (takes_output(g->backward))
        inputs[0] = apply(device, g->forward, inputs, 1);
    host_tensor dx = read_tensor(device, apply(device, g->backward, inputs, 2));
    for (int i = 0; i < COUNT; i++)
        assert_close(g->backward, target, x[i], host_real(&dx, i),
                     difference_quotient(device, g->forward, x, dy, i));
}

/* The property tests hold devices to the reference, so they take part only in the wide sweep. */
static bool takes_part(test_target target)
{
    bool is_reference = target == ON_REFERENCE || target == ON_REFERENCE_RULES;
    return (is_reference || test_is_wide()) && test_device_has(target, CLARION_F64);
}

START_TEST(matches_differences)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        if (takes_part(target))
            assert_gradient(target, &gradients[_i]);
}
END_TEST

/* No op computes this loss. */
static double cross_entropy(double logit, double label)
{
    double p = 1 / (1 + exp(-logit));
    return -label * log(p) - (1 - label) * log(1 - p);
}

START_TEST(cross_entropy_matches_differences)
{
    if (!takes_part(_i))
        return;
    const char *call = "sigmoid_cross_entropy_backward";
    clarion_device *device = test_device(_i);
    rng random = {test_seed()};
    double x[COUNT];
    double label[COUNT];
    double dy[COUNT];
    draw_points(&random, -4, 4, x);
    draw_points(&random, 0, 1, label);
    draw_points(&random, -2, 2, dy);

    clarion_tensor *inputs[] = {matrix_of(device, x), matrix_of(device, label),
                                matrix_of(device, dy)};
    host_tensor dx = read_tensor(device, apply(device, call, inputs, 3));
    for (int i = 0; i < COUNT; i++) {
        double rise = cross_entropy(x[i] + STEP, label[i]) - cross_entropy(x[i] - STEP, label[i]);
        assert_close(call, _i, x[i], host_real(&dx, i), dy[i] * rise / (2 * STEP));
    }
}
END_TEST

static bool has_row(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(gradients); i++)
        if (strcspn(gradients[i].backward, " ") == length &&
            strncmp(gradients[i].backward, name, length) == 0)
            return true;
    return false;
}

START_TEST(every_elementwise_backward_op_is_here)
{
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (elementwise_find(op->id) && strstr(op->name, "_backward") &&
            op->id != CLARION_OP_SIGMOID_CROSS_ENTROPY_BACKWARD)
            ck_assert_msg(has_row(op->name), "%s needs a row in this file", op->name);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gradients");
    TCase *differences = test_case_add(suite, "differences");
    ADD_TABLE_TEST(differences, matches_differences, gradients);
    tcase_add_loop_test(differences, cross_entropy_matches_differences, 0, CHEAP_COUNT);
    tcase_add_test(differences, every_elementwise_backward_op_is_here);
    return suite;
}
