/*
 * Tensors of more than 2^31 elements, in the wide sweep. It needs one buffer of 4.1 GiB, or two of
 * half that. `make check` takes small tensors through the reference, which checks the expectations.
 *
 * Rows and columns repeat with a prime period. So a few rows are held to the definition, the rest
 * are held to those, and an index that wraps at a power of two lands on another value.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "harness/harness.h"

enum { PERIOD = 61 };

static int64_t rows, columns;
static clarion_device *device;

static double pattern(int64_t row, int64_t column)
{
    int64_t r = row % PERIOD;
    int64_t c = column % PERIOD;
    return (double)((r * r + 3 * c + r * c) % PERIOD);
}

/* How many of `count` rows or columns have this place in the period. */
static double repeats(int64_t count, int64_t phase)
{
    return (double)divide_up(count - phase, PERIOD);
}

static clarion_tensor *create(clarion_dtype dtype, int64_t height, int64_t width)
{
    clarion_tensor *made = NULL;
    ASSERT_OK(clarion_tensor_create(device, dtype, (int64_t[]){height, width}, 2, &made));
    return keep(made);
}

static host_tensor map(clarion_tensor *t, clarion_access access)
{
    void *data;
    ASSERT_OK(clarion_tensor_map(device, t, access, &data));
    return (host_tensor){.dtype = clarion_tensor_dtype(t), .data = data};
}

static clarion_tensor *patterned(clarion_dtype dtype, int64_t height)
{
    clarion_tensor *x = create(dtype, height, columns);
    host_tensor host = map(x, CLARION_ACCESS_WRITE);
    for (int64_t i = 0; i < min_i64(height, PERIOD) * columns; i++)
        host_set_real(&host, i, pattern(i / columns, i % columns));
    for (int64_t row = PERIOD; row < height; row++)
        memcpy(host_element(&host, row * columns), host_element(&host, row % PERIOD * columns),
               (size_t)(columns * dtype_size(dtype)));
    ASSERT_OK(clarion_tensor_unmap(device, x));
    return x;
}

static clarion_tensor *view(clarion_tensor *x, int64_t height, int64_t width, int64_t down,
                            int64_t across, int64_t offset)
{
    clarion_tensor *made = NULL;
    ASSERT_OK(clarion_tensor_view(x, (int64_t[]){height, width}, (int64_t[]){down, across}, 2,
                                  offset, &made));
    return keep(made);
}

/* `t` is a row-major matrix. The error allowed is `tolerance` of the wanted value, or of 1. */
static void assert_matrix(clarion_tensor *t, double (*wanted)(int64_t, int64_t), double tolerance)
{
    int64_t height = clarion_tensor_shape(t)[0];
    int64_t width = clarion_tensor_shape(t)[1];
    host_tensor got = map(t, CLARION_ACCESS_READ);
    for (int64_t row = 0; row < min_i64(height, PERIOD); row++) {
        double period[PERIOD];
        for (int64_t column = 0; column < PERIOD; column++)
            period[column] = wanted(row, column);
        for (int64_t column = 0; column < width; column++) {
            double value = host_real(&got, row * width + column);
            double target = period[column % PERIOD];
            if (!(fabs(value - target) <= tolerance * fmax(fabs(target), 1)))
                ck_abort_msg("[%" PRId64 ", %" PRId64 "] is %g, not %g", row, column, value,
                             target);
        }
    }
    for (int64_t row = PERIOD; row < height; row++)
        if (memcmp(host_element(&got, row * width), host_element(&got, row % PERIOD * width),
                   (size_t)(width * dtype_size(got.dtype))) != 0)
            ck_abort_msg("row %" PRId64 " differs from row %" PRId64, row, row % PERIOD);
    ASSERT_OK(clarion_tensor_unmap(device, t));
}

/* `output` may be NULL. */
static clarion_tensor *apply(const char *call, clarion_tensor *x, clarion_tensor *output)
{
    ASSERT_OK(run_op(device, call, &x, 1, &output, 1));
    return output;
}

static double doubled(int64_t row, int64_t column)
{
    return 2 * pattern(row, column);
}

static double plus_first_row(int64_t row, int64_t column)
{
    return pattern(row, column) + pattern(0, column);
}

START_TEST(elementwise)
{
    clarion_tensor *x = patterned(CLARION_U8, rows);
    clarion_tensor *y = create(CLARION_U8, rows, columns);
    ASSERT_OK(clarion_add(device, x, x, &y));
    assert_matrix(y, doubled, 0);
    ASSERT_OK(clarion_add(device, x, patterned(CLARION_U8, 1), &x));
    assert_matrix(x, plus_first_row, 0);
}
END_TEST

static double upside_down(int64_t row, int64_t column)
{
    return pattern(rows - 1 - row, column);
}

static double transposed(int64_t row, int64_t column)
{
    return pattern(column, row);
}

START_TEST(copies)
{
    clarion_tensor *x = patterned(CLARION_U8, rows);
    clarion_tensor *y = create(CLARION_U8, rows, columns);
    ASSERT_OK(clarion_copy(device, y, view(x, rows, columns, -columns, 1, (rows - 1) * columns)));
    assert_matrix(y, upside_down, 0);
    y = view(y, columns, rows, rows, 1, 0);
    ASSERT_OK(clarion_copy(device, y, view(x, columns, rows, 1, columns, 0)));
    assert_matrix(y, transposed, 0);
}
END_TEST

/* The sum of f(x) along a row. */
static double fold_row(int64_t row, double (*f)(double))
{
    double sum = 0;
    for (int64_t column = 0; column < PERIOD; column++)
        sum += repeats(columns, column) * f(pattern(row, column));
    return sum;
}

static double fold_all(double (*f)(double))
{
    double sum = 0;
    for (int64_t row = 0; row < PERIOD; row++)
        sum += repeats(rows, row) * fold_row(row, f);
    return sum;
}

static double row_sum(int64_t row, int64_t column)
{
    (void)column;
    return fold_row(row, fabs);
}

static double column_sum(int64_t row, int64_t column)
{
    double sum = 0;
    for (row = 0; row < PERIOD; row++)
        sum += repeats(rows, row) * pattern(row, column);
    return sum;
}

static double only_element(clarion_tensor *t)
{
    host_tensor got = read_tensor(device, t);
    ck_assert_int_eq(got.count, 1);
    return host_real(&got, 0);
}

START_TEST(reductions)
{
    clarion_tensor *x = patterned(CLARION_U8, rows);
    assert_matrix(apply("reduce_sum axes=1 keepdim=true", x, NULL), row_sum, 0);
    assert_matrix(apply("reduce_sum axes=0 keepdim=true", x, NULL), column_sum, 0);
    ck_assert_double_eq(only_element(apply("reduce_sum", x, NULL)), fold_all(fabs));

    int64_t peak = rows * columns - 3;
    ASSERT_OK(clarion_copy(device, view(x, 1, 1, 1, 1, peak), tensor_of(device, "u8 255")));
    clarion_tensor *line = view(x, 1, rows * columns, 0, 1, 0);
    ck_assert_double_eq(only_element(apply("argmax axis=1", line, NULL)), (double)peak);
}
END_TEST

/* One ULP of f16. */
#define HALF_EPSILON 0x1p-10

static double square(double x)
{
    return x * x;
}

static double log_softmax_of_row(int64_t row, int64_t column)
{
    return pattern(row, column) - log(fold_row(row, exp));
}

static double standard_score(double x, double sum, double squares, int64_t count)
{
    double mean = sum / (double)count;
    return (x - mean) / sqrt(squares / (double)count - mean * mean + 1e-5);
}

static double score_in_row(int64_t row, int64_t column)
{
    return standard_score(pattern(row, column), fold_row(row, fabs), fold_row(row, square),
                          columns);
}

static double score_in_all(int64_t row, int64_t column)
{
    return standard_score(pattern(row, column), fold_all(fabs), fold_all(square), rows * columns);
}

START_TEST(mean_and_softmax)
{
    clarion_tensor *x = patterned(CLARION_F16, rows);
    double mean = fold_all(fabs) / (double)(rows * columns);
    ck_assert_double_eq_tol(only_element(apply("reduce_mean", x, NULL)), mean, mean * HALF_EPSILON);
    assert_matrix(apply("log_softmax", x, x), log_softmax_of_row, HALF_EPSILON);
}
END_TEST

START_TEST(norm_of_each_row)
{
    clarion_tensor *x = patterned(CLARION_F16, rows);
    assert_matrix(apply("layer_norm", x, x), score_in_row, HALF_EPSILON);
}
END_TEST

START_TEST(norm_of_one_row)
{
    clarion_tensor *x = patterned(CLARION_F16, rows);
    assert_matrix(apply("layer_norm begin_axis=0", x, x), score_in_all, HALF_EPSILON);
}
END_TEST

static void use(test_target target)
{
    rows = target == ON_REFERENCE ? 131 : 32771;
    columns = target == ON_REFERENCE ? 200 : 65543;
    device = test_device(target);
    clarion_device_trim(device);
}

static void use_reference(void)
{
    use(ON_REFERENCE);
}

static void use_cpu_schedule(void)
{
    use(ON_CPU_SCHEDULE);
}

static void use_gpu_schedule(void)
{
    use(ON_GPU_SCHEDULE);
}

static void add_case(Suite *suite, const char *name, void (*set_up)(void))
{
    TCase *test_case = test_case_add(suite, name);
    tcase_add_checked_fixture(test_case, set_up, NULL);
    tcase_add_test(test_case, elementwise);
    tcase_add_test(test_case, copies);
    tcase_add_test(test_case, reductions);
    tcase_add_test(test_case, mean_and_softmax);
    tcase_add_test(test_case, norm_of_each_row);
    tcase_add_test(test_case, norm_of_one_row);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("huge");
    add_case(suite, "reference", use_reference);
    if (test_is_wide()) {
        add_case(suite, "cpu", use_cpu_schedule);
        add_case(suite, "gpu", use_gpu_schedule);
    }
    return suite;
}
