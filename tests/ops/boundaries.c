/*
 * Lengths around every boundary that a kernel may have: vectors, unrolled loops, work-groups and
 * blocks. The verifier adds unaligned offsets, guards and overlap.
 */
#include "harness/harness.h"

enum { MAX_LENGTHS = 256, EVERY_LENGTH_TO = 35, SMALL_LENGTH = 256 };

typedef struct lengths {
    int64_t values[MAX_LENGTHS];
    size_t count;
} lengths;

/* All short lengths, and then those next to each power of two, and next to three times one. */
static lengths lengths_up_to(int64_t most)
{
    lengths list = {.count = 0};
    for (int64_t length = 1; length <= min_i64(EVERY_LENGTH_TO, most); length++)
        list.values[list.count++] = length;
    for (int64_t power = 64; power <= most; power *= 2) {
        const int64_t near[] = {power / 4 * 3 - 1, power / 4 * 3, power - 1, power, power + 1};
        /* Long tensors cost the reference too much to try them all. */
        for (size_t i = power > 8192 && !test_is_wide() ? 4 : 0; i < COUNT_OF(near); i++)
            list.values[list.count++] = near[i];
    }
    return list;
}

#define LENGTH (-1)

typedef struct sweep {
    const char *op;
    clarion_dtype dtype;
    verify_layout layout;
    shape shape; /* LENGTH marks the axis that varies. */
    int64_t most;
    const char *attribute;
    const char *value;
    const shape *other; /* A second input. */
} sweep;

static const shape same = {1, {LENGTH}};
static const shape column = {2, {3, 1}};
static const shape rows_of_three = {2, {3, LENGTH}};

static const sweep sweeps[] = {
    {"neg", CLARION_F32, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 21, NULL, NULL, NULL},
    {"sigmoid", CLARION_F16, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 16, NULL, NULL, NULL},
    {"add", CLARION_I8, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 17, NULL, NULL, &same},
    {"add", CLARION_C128, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 14, NULL, NULL, &same},
    {"less_than", CLARION_F32, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 16, NULL, NULL, &same},
    {"subtract", CLARION_F32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 15, NULL, NULL, &same},
    {"subtract", CLARION_F32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 15, NULL, NULL, &column},
    {"subtract",
     CLARION_F32,
     LAYOUT_STRIDED,
     {2, {3, LENGTH}},
     1 << 14,
     NULL,
     NULL,
     &rows_of_three},

    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 17, "axis", "1", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 5}}, 1 << 14, "axis", "1", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 5}}, 1 << 14, "axis", "0", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {5, LENGTH}}, 1 << 14, "axis", "0", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {3, {2, LENGTH, 19}}, 1 << 11, "axis", "1", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {131, LENGTH}}, 1 << 7, "axis", "1", NULL},
    {"softmax", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 150}}, 1 << 11, "axis", "0", NULL},
    {"log_softmax", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 35}}, 1 << 14, "axis", "0", NULL},
    {"log_softmax", CLARION_BF16, LAYOUT_DENSE, {2, {2, LENGTH}}, 1 << 14, "axis", "1", NULL},
    {"softmax_backward",
     CLARION_F32,
     LAYOUT_DENSE,
     {2, {3, LENGTH}},
     1 << 15,
     "axis",
     "1",
     &rows_of_three},
    {"softmax_backward",
     CLARION_F32,
     LAYOUT_DENSE,
     {2, {3, LENGTH}},
     1 << 12,
     "axis",
     "0",
     &rows_of_three},

    {"reduce_sum", CLARION_F32, LAYOUT_DENSE, {1, {LENGTH}}, 1 << 21, NULL, NULL, NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 18, "axes", "1", NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {2, {LENGTH, 3}}, 1 << 18, "axes", "1", NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {2, {LENGTH, 19}}, 1 << 15, "axes", "0", NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 18, "axes", "0", NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {3, {3, LENGTH, 17}}, 1 << 13, "axes", "1", NULL},
    {"reduce_sum", CLARION_I32, LAYOUT_DENSE, {3, {5, 3, LENGTH}}, 1 << 14, "axes", "0,2", NULL},
    {"reduce_mean", CLARION_F32, LAYOUT_DENSE, {2, {3, LENGTH}}, 1 << 18, "axes", "1", NULL},
    {"reduce_mean", CLARION_F32, LAYOUT_DENSE, {2, {37, LENGTH}}, 1 << 14, "axes", "0", NULL},
    {"reduce_mean", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 19}}, 1 << 15, "axes", "0", NULL},
    {"argmax", CLARION_F32, LAYOUT_DENSE, {2, {2, LENGTH}}, 1 << 18, "axis", "1", NULL},
    {"argmax", CLARION_F32, LAYOUT_DENSE, {2, {LENGTH, 19}}, 1 << 14, "axis", "0", NULL},
};

static void add_input(verify_case *c, shape s, int64_t length)
{
    for (size_t axis = 0; axis < s.rank; axis++)
        if (s.sizes[axis] == LENGTH)
            s.sizes[axis] = length;
    /* No term is near zero, so that one which is dropped or taken twice shows. */
    fill_uniform(c, case_add_input(c, c->plan.dtype, &s), 1,
                 dtype_in(c->plan.dtype, DTYPES_INT) ? 100 : 3);
}

START_TEST(sweep_lengths)
{
    const sweep *row = &sweeps[_i / SCHEDULE_COUNT];
    test_target target = _i % SCHEDULE_COUNT;
    if (!test_device_has(target, row->dtype))
        return;
    lengths list = lengths_up_to(test_is_small() ? SMALL_LENGTH : row->most);
    for (unsigned i = 0; i < list.count; i++) {
        verify_case c;
        begin_case(&c, target, row->op, row->dtype, row->layout, i);
        add_input(&c, row->shape, list.values[i]);
        if (row->other)
            add_input(&c, *row->other, list.values[i]);
        if (row->attribute)
            case_set_text(&c, row->attribute, row->value);
        assert_case(target, &c);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("boundaries");
    tcase_add_loop_test(test_case_add(suite, "lengths"), sweep_lengths, 0,
                        SCHEDULE_COUNT * COUNT_OF(sweeps));
    return suite;
}
