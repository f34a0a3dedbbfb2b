/*
 * quantized_linear at sizes that the verifier does not draw: those that the cpu schedule cuts into
 * chunks of K, blocks of M and strips of N. All values are small integers, and each block of x has
 * a 127, so rounding to int8 changes nothing and one wrong term shows.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/harness.h"

typedef struct product {
    const char *why;
    int64_t m, n, k, bits, block;
    bool is_int8;
    bool is_extreme; /* Every code is the greatest, and every x is 127. */
} product;

static const product products[] = {
    {"a row in chunks and strips", 1, 70, 8300, 4, 32, false, false},
    {"a row in chunks and strips, int8", 1, 70, 8300, 4, 32, true, false},
    {"blocks of rows", 141, 40, 530, 4, 32, false, false},
    {"blocks of rows, int8", 39, 150, 530, 4, 32, true, false},
    {"tiles in chunks of long blocks", 13, 17, 700, 4, 256, false, false},
    {"tiles in chunks of long blocks, int8", 5, 17, 8500, 4, 128, true, false},
    {"more strips than cores want", 140, 2100, 32, 4, 32, false, false},
    {"the greatest 16-bit sums", 5, 16, 256, 4, 256, true, true},
    {"the same with codes of 8 bits", 5, 16, 256, 8, 256, true, true},
};

#define CODES "u8[1,1,16] 153" /* Every weight is 9 - 8. */
#define INT8 "quantized_linear int8_activations=true"

/* clang-format off */
static const example special_values[] = {
    ROW("an infinity keeps its sign, and its row", "quantized_linear", "f32[2,1] -inf 32", 0,
        "f32[2,32] -inf 63*1", CODES, "f32[1,1] 1"),
    ROW("the least normal x counts at every place in a word", "quantized_linear", "f32[1] 0x1p-121", 0,
        "f32[32] 0x1p-126", CODES, "f32[1,1] 1"),
    ROW("a NaN survives rounding", INT8, "f32[2,1] nan 4064", 0,
        "f32[2,32] 127 nan 62*127", CODES, "f32[1,1] 1"),
    ROW("an infinity cannot be rounded", INT8, "f32[1] nan", 0, "f32 inf 31*1", CODES, "f32[1,1] 1"),
    ROW("a block of zeros", INT8, "f32[1] 0", 0, "f32[32] 0", CODES, "f32[1,1] 1"),
    ROW("a block whose scale would have no inverse", INT8, "f32[1] 0x1p-120", 8,
        "f32[32] 0x1p-125", CODES, "f32[1,1] 1"),
};
/* clang-format on */

typedef struct operands {
    float *x, *scales;
    uint8_t *codes;
    int64_t blocks, row_bytes;
} operands;

static operands draw_operands(const product *p)
{
    rng random = {1};
    operands o = {.blocks = divide_up(p->k, p->block)};
    o.row_bytes = o.blocks * p->block * p->bits / 8;
    o.x = calloc((size_t)(p->m * p->k), sizeof *o.x);
    o.scales = calloc((size_t)(p->n * o.blocks), sizeof *o.scales);
    o.codes = calloc((size_t)(p->n * o.row_bytes), 1);
    ck_assert(o.x && o.scales && o.codes);
    for (int64_t i = 0; i < p->m * p->k; i++) {
        bool is_greatest = p->is_extreme || i % p->k % p->block == 0;
        o.x[i] = is_greatest ? INT8_MAX : (float)random_between(&random, -INT8_MAX, INT8_MAX);
    }
    for (int64_t i = 0; i < p->n * o.blocks; i++)
        o.scales[i] = (float)random_between(&random, 1, 3);
    for (int64_t i = 0; i < p->n * o.row_bytes; i++)
        o.codes[i] = p->is_extreme ? UINT8_MAX : (uint8_t)random_between(&random, 0, UINT8_MAX);
    return o;
}

static void assert_element(const product *p, const operands *o, int64_t m, int64_t n, double got)
{
    double sum = 0, size = 0;
    for (int64_t k = 0; k < p->k; k++) {
        int byte = o->codes[n * o->row_bytes + k * p->bits / 8];
        int code = byte >> (k * p->bits % 8) & ((1 << p->bits) - 1);
        double term = (double)(code - (1 << (p->bits - 1))) * o->x[m * p->k + k] *
                      o->scales[n * o->blocks + k / p->block];
        sum += term;
        size += fabs(term);
    }
    /* The sum is exact unless the device's division, by 127, is not. */
    if (!(fabs(got - sum) <= 1e-6 * size))
        ck_abort_msg("%s: y[%" PRId64 ", %" PRId64 "] is %.9g, wanted %.9g", p->why, m, n, got,
                     sum);
}

static clarion_tensor *upload(clarion_device *device, clarion_dtype dtype, shape s, void *data)
{
    clarion_tensor *t;
    size_t bytes = (size_t)(shape_count(&s) * dtype_size(dtype));
    ASSERT_OK(clarion_tensor_from_host(device, dtype, s.sizes, s.rank, data, bytes, &t));
    return keep(t);
}

START_TEST(every_element)
{
    const product *p = &products[_i];
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    operands o = draw_operands(p);
    clarion_tensor *inputs[] = {
        upload(device, CLARION_F32, (shape){2, {p->m, p->k}}, o.x),
        upload(device, CLARION_U8, (shape){3, {p->n, o.blocks, o.row_bytes / o.blocks}}, o.codes),
        upload(device, CLARION_F32, (shape){2, {p->n, o.blocks}}, o.scales),
    };
    char call[128];
    snprintf(call, sizeof call, "%s bits=%" PRId64 " block=%" PRId64 " in_features=%" PRId64,
             p->is_int8 ? INT8 : "quantized_linear", p->bits, p->block, p->k);
    clarion_tensor *y = NULL;
    ASSERT_OK(run_op(device, call, inputs, COUNT_OF(inputs), &y, 1));
    host_tensor got = read_tensor(device, y);
    for (int64_t i = 0; i < p->m * p->n; i++)
        assert_element(p, &o, i / p->n, i % p->n, host_real(&got, i));
    free(o.x);
    free(o.scales);
    free(o.codes);
}
END_TEST

START_TEST(unusual_x)
{
    assert_example(ON_CPU_SCHEDULE, &special_values[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("quantized sizes");
    TCase *test_case = test_case_add(suite, "cpu schedule");
    ADD_TABLE_TEST(test_case, unusual_x, special_values);
    if (!test_is_small())
        ADD_TABLE_TEST(test_case, every_element, products);
    return suite;
}
