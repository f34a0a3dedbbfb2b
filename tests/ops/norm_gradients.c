/* Each norm's backward op against finite differences of its forward op, in f64, by their functions.
 */
#include <math.h>

#include "harness/harness.h"

/* A central difference is off by about step^2, and by epsilon / step from rounding. */
#define STEP 1e-5
#define TOLERANCE 1e-8
#define EPS 0.01

enum { X, SCALE, BIAS, VARIABLE_COUNT, MOST_VALUES = 48, GROUPS = 2 };

typedef struct norm {
    const char *name;
    clarion_op op;
    clarion_layout order;
    bool is_frozen;
    int64_t channels;
} norm;

/* x is [2, 4, 6]. */
static const norm norms[] = {
    {"batch", CLARION_OP_BATCH_NORM, CLARION_NCHW, false, 4},
    {"batch, channels last", CLARION_OP_BATCH_NORM, CLARION_NHWC, false, 6},
    {"frozen batch", CLARION_OP_BATCH_NORM, CLARION_NCHW, true, 4},
    {"layer", CLARION_OP_LAYER_NORM, CLARION_NCHW, false, 24},
    {"instance", CLARION_OP_INSTANCE_NORM, CLARION_NCHW, false, 4},
    {"group", CLARION_OP_GROUP_NORM, CLARION_NCHW, false, 4},
    {"group, channels last", CLARION_OP_GROUP_NORM, CLARION_NHWC, false, 6},
    {"rms", CLARION_OP_RMS_NORM, CLARION_NCHW, false, 6},
};

typedef struct model {
    const norm *norm;
    clarion_device *device;
    clarion_batch_norm_params params;
    double values[VARIABLE_COUNT][MOST_VALUES];
    double dy[MOST_VALUES];
    clarion_tensor *variables[VARIABLE_COUNT];
    clarion_tensor *running_mean, *running_var;
    clarion_tensor *y, *mean, *spread;
} model;

static int64_t count_of(const model *m, int variable)
{
    return variable == X ? MOST_VALUES : m->norm->channels;
}

static clarion_tensor *upload(const model *m, int variable, const double *values)
{
    const int64_t *sizes = variable == X ? (const int64_t[]){2, 4, 6} : &m->norm->channels;
    clarion_tensor *tensor = NULL;
    ASSERT_OK(clarion_tensor_from_host(m->device, CLARION_F64, sizes, variable == X ? 3 : 1, values,
                                       (size_t)count_of(m, variable) * sizeof *values, &tensor));
    return keep(tensor);
}

static clarion_status forward(model *m)
{
    clarion_device *d = m->device;
    clarion_tensor **v = m->variables;
    switch (m->norm->op) {
    case CLARION_OP_BATCH_NORM:
        return clarion_batch_norm(d, v[X], m->running_mean, m->running_var, v[SCALE], v[BIAS],
                                  &m->params, &m->y, NULL, NULL, &m->mean, &m->spread);
    case CLARION_OP_LAYER_NORM:
        return clarion_layer_norm(d, v[X], v[SCALE], v[BIAS], EPS, 1, &m->y, &m->mean, &m->spread);
    case CLARION_OP_INSTANCE_NORM:
        return clarion_instance_norm(d, v[X], v[SCALE], v[BIAS], EPS, &m->y, &m->mean, &m->spread);
    case CLARION_OP_GROUP_NORM:
        return clarion_group_norm(d, v[X], v[SCALE], v[BIAS], GROUPS, EPS, m->norm->order, &m->y,
                                  &m->mean, &m->spread);
    default:
        return clarion_rms_norm(d, v[X], v[SCALE], EPS, -1, &m->y, &m->spread);
    }
}

static clarion_status backward(const model *m, clarion_tensor *g[VARIABLE_COUNT])
{
    clarion_device *d = m->device;
    clarion_tensor *x = m->variables[X];
    clarion_tensor *scale = m->variables[SCALE];
    clarion_tensor *dy = upload(m, X, m->dy);
    clarion_tensor *mean = m->norm->is_frozen ? m->running_mean : m->mean;
    clarion_tensor *spread = m->norm->is_frozen ? m->running_var : m->spread;
    switch (m->norm->op) {
    case CLARION_OP_BATCH_NORM:
        return clarion_batch_norm_backward(d, x, dy, scale, mean, spread, &m->params, &g[X],
                                           &g[SCALE], &g[BIAS]);
    case CLARION_OP_LAYER_NORM:
        return clarion_layer_norm_backward(d, x, dy, scale, mean, spread, EPS, 1, &g[X], &g[SCALE],
                                           &g[BIAS]);
    case CLARION_OP_INSTANCE_NORM:
        return clarion_instance_norm_backward(d, x, dy, scale, mean, spread, EPS, &g[X], &g[SCALE],
                                              &g[BIAS]);
    case CLARION_OP_GROUP_NORM:
        return clarion_group_norm_backward(d, x, dy, scale, mean, spread, GROUPS, EPS,
                                           m->norm->order, &g[X], &g[SCALE], &g[BIAS]);
    default:
        return clarion_rms_norm_backward(d, x, dy, scale, spread, EPS, -1, &g[X], &g[SCALE]);
    }
}

static void start_model(model *m, test_target target, const norm *n)
{
    *m = (model){.norm = n, .device = test_device(target)};
    clarion_batch_norm_params_init(&m->params, sizeof m->params);
    m->params.eps = EPS;
    m->params.layout = n->order;
    m->params.is_test = n->is_frozen;

    rng random = {test_seed()};
    double positive[MOST_VALUES];
    for (int i = 0; i < MOST_VALUES; i++) {
        for (int variable = 0; variable < VARIABLE_COUNT; variable++)
            m->values[variable][i] = random_real(&random, -1, 3);
        m->dy[i] = random_real(&random, -2, 2);
        positive[i] = random_real(&random, 0.5, 2);
    }
    for (int variable = 0; variable < VARIABLE_COUNT; variable++)
        m->variables[variable] = upload(m, variable, m->values[variable]);
    m->running_mean = upload(m, SCALE, m->dy);
    m->running_var = upload(m, SCALE, positive);
    ASSERT_OK(forward(m));
    keep(m->y);
    keep(m->mean);
    keep(m->spread);
}

/* sum(y dy), with one value moved. */
static double loss_at(model *m, int variable, int64_t index, double move)
{
    double centre = m->values[variable][index];
    m->values[variable][index] = centre + move;
    clarion_tensor *unmoved = m->variables[variable];
    m->variables[variable] = upload(m, variable, m->values[variable]);
    ASSERT_OK(forward(m));
    m->variables[variable] = unmoved;
    m->values[variable][index] = centre;

    host_tensor y = read_tensor(m->device, m->y);
    long double sum = 0;
    for (int i = 0; i < MOST_VALUES; i++)
        sum += (long double)host_real(&y, i) * m->dy[i];
    return (double)sum;
}

static void assert_gradients(test_target target, const norm *n)
{
    model m;
    clarion_tensor *gradients[VARIABLE_COUNT] = {NULL};
    start_model(&m, target, n);
    ASSERT_OK(backward(&m, gradients));
    for (int variable = 0; variable < (n->op == CLARION_OP_RMS_NORM ? BIAS : VARIABLE_COUNT);
         variable++) {
        host_tensor got = read_tensor(m.device, keep(gradients[variable]));
        ck_assert_int_eq(got.count, count_of(&m, variable));
        for (int64_t i = 0; i < got.count; i++) {
            double wanted =
                (loss_at(&m, variable, i, STEP) - loss_at(&m, variable, i, -STEP)) / (2 * STEP);
            if (!(fabs(host_real(&got, i) - wanted) <= TOLERANCE * fmax(1, fabs(wanted))))
                ck_abort_msg("%s norm on %s, output %d, element %d: got %.17g, but the differences "
                             "give %.17g",
                             n->name, test_target_name(target), variable, (int)i,
                             host_real(&got, i), wanted);
        }
    }
}

/* The property tests hold devices to the reference, so they take part only in the wide sweep. */
START_TEST(matches_differences)
{
    for (int target = test_is_wide() ? 0 : ON_REFERENCE; target < CHEAP_COUNT; target++)
        if (test_device_has(target, CLARION_F64))
            assert_gradients(target, &norms[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("norm_gradients");
    ADD_TABLE_TEST(test_case_add(suite, "differences"), matches_differences, norms);
    return suite;
}
