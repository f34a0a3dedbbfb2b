/*
 * Results of each way in which the gpu schedule divides work, with aligned tensors, whose accesses
 * are the wide ones. big-gpu.sh runs it, since the division depends on the size of the device.
 */
#include "harness/harness.h"
#include "verify/families/norm.h"

typedef struct division {
    const char *op, *attribute, *value;
    clarion_dtype dtype;
    shape x;
} division;

static const division plain[] = {
    /* Lines that fit in registers: the longest, short ones, and along an outer axis. */
    {"softmax", "axis", "1", CLARION_F16, {2, {3, 16384}}},
    {"softmax", "axis", "1", CLARION_F32, {2, {1001, 12}}},
    {"softmax", "axis", "0", CLARION_F32, {2, {500, 72}}},
    /* Lines in chunks, without and with a launch that combines. */
    {"log_softmax", "axis", "1", CLARION_BF16, {2, {3, 16392}}},
    {"softmax", "axis", "0", CLARION_F32, {3, {4200, 2, 16}}},
    {"softmax_backward", "axis", "0", CLARION_F32, {2, {4200, 32}}},
    {"reduce_sum", "axes", "0", CLARION_F16, {1, {100003}}},
    {"reduce_sum", "axes", "0,2", CLARION_I8, {3, {300, 3, 160}}},
    {"reduce_sum", "axes", "1", CLARION_C64, {2, {3, 999}}},
    {"reduce_mean", "axes", "0", CLARION_F32, {2, {9000, 24}}},
    {"argmax", "axis", "1", CLARION_BF16, {2, {2, 70000}}},
    /* Row groups that scan whole rows, and chunks. */
    {"cumsum", "axis", "1", CLARION_F32, {2, {301, 36}}},
    {"cumsum", "axis", "1", CLARION_F16, {2, {2, 20000}}},
    {"cumsum", "axis", "0", CLARION_I64, {1, {5001}}},
    /* Two counters for each vector. */
    {"dropout", "seed", "7", CLARION_F16, {1, {1003}}},
};

static const division norms[] = {
    /* Groups that fit in registers: the longest, several for each row group, several rows, and
       along an outer axis. */
    {"layer_norm", "begin_axis", "1", CLARION_F16, {2, {3, 8192}}},
    {"rms_norm", "begin_axis", "1", CLARION_F32, {2, {70001, 8}}},
    {"group_norm", "groups", "2", CLARION_F32, {3, {3, 10, 100}}},
    {"batch_norm", "layout", "NCHW", CLARION_F32, {3, {7, 3, 200}}},
    {"batch_norm", "layout", "NHWC", CLARION_F32, {2, {100, 40}}},
    /* Groups in chunks. */
    {"layer_norm", "begin_axis", "1", CLARION_F32, {2, {2, 16388}}},
    {"batch_norm", "layout", "NHWC", CLARION_BF16, {2, {9000, 16}}},
};

static void begin_division(verify_case *c, const division *d, const char *op, int row)
{
    begin_case(c, ON_GPU_SCHEDULE, op, d->dtype, LAYOUT_DENSE, (unsigned)row);
    c->is_aligned = true;
    case_set_text(c, d->attribute, d->value);
}

START_TEST(plain_op_is_divided_rightly)
{
    const division *d = &plain[_i];
    verify_case c;
    begin_division(&c, d, d->op, _i);
    for (size_t i = 0; clarion_op_input(c.plan.op->id, i); i++)
        fill_uniform(&c, case_add_input(&c, d->dtype, &d->x), -2, 3);
    assert_case(ON_GPU_SCHEDULE, &c);
}
END_TEST

START_TEST(norm_is_divided_rightly)
{
    const division *d = &norms[_i];
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        clarion_message name;
        message_set(&name, "%s%s", d->op, is_backward ? "_backward" : "");
        verify_case c;
        begin_division(&c, d, name.text, _i);
        draw_norm_inputs(&c, d->x);
        assert_case(ON_GPU_SCHEDULE, &c);
    }
}
END_TEST

static const struct {
    const char *op, *layout, *groups;
    clarion_dtype dtype;
    shape x, weight;
} gemms[] = {
    /* The largest tiles, with ragged edges, and the smaller ones of a GEMM that has few. */
    {"linear", NULL, NULL, CLARION_F32, {2, {452, 20}}, {2, {452, 20}}},
    {"linear", NULL, NULL, CLARION_F16, {2, {904, 24}}, {2, {904, 24}}},
    {"matmul", NULL, NULL, CLARION_BF16, {2, {70, 40}}, {2, {40, 136}}},
    /* Vectors of eight lanes in the other kernels. */
    {"linear", NULL, NULL, CLARION_F16, {2, {1, 200}}, {2, {72, 200}}},
    {"matmul", NULL, NULL, CLARION_F16, {2, {1, 203}}, {2, {203, 72}}},
    {"conv2d", "NCHW", "1", CLARION_F16, {4, {2, 3, 9, 11}}, {4, {5, 3, 3, 3}}},
    {"conv2d", "NHWC", "1", CLARION_BF16, {4, {2, 9, 11, 16}}, {4, {24, 16, 3, 3}}},
    {"conv2d", "NHWC", "24", CLARION_F32, {4, {2, 9, 11, 24}}, {4, {24, 1, 3, 3}}},
    {"conv2d", "NHWC", "24", CLARION_F16, {4, {2, 9, 11, 24}}, {4, {24, 1, 3, 3}}},
};

START_TEST(gemm_is_divided_rightly)
{
    clarion_dtype dtype = gemms[_i].dtype;
    verify_case c;
    begin_case(&c, ON_GPU_SCHEDULE, gemms[_i].op, dtype, LAYOUT_DENSE, (unsigned)_i);
    c.is_aligned = true;
    if (gemms[_i].layout) {
        case_set_text(&c, "layout", gemms[_i].layout);
        case_set_text(&c, "groups", gemms[_i].groups);
        case_set_text(&c, "padding", "1,1,1,1");
    }
    fill_uniform(&c, case_add_input(&c, dtype, &gemms[_i].x), -1, 1);
    fill_uniform(&c, case_add_input(&c, dtype, &gemms[_i].weight), -1, 1);
    assert_case(ON_GPU_SCHEDULE, &c);
}
END_TEST

/* Integers with 127 in each block, which rounding to int8 leaves as they are; and scales. */
static void fill_for_int8(verify_case *c, const host_tensor *t)
{
    for (int64_t i = 0; i < t->count; i++)
        host_set_real(t, i, i % 32 == 5 ? 127 : (double)random_between(&c->random, -127, 127));
}

/* With integer dot products: two tiles of rows, and several chunks of K in local memory. */
START_TEST(quantized_layer_is_divided_rightly)
{
    call_row row = {.line = "quantized_linear int8_activations=true f32[11,2112] u8[48,66,16]<256 "
                            "f32[48,66]"};
    verify_case c;
    begin_row_case(&c, test_device(ON_GPU_SCHEDULE), &row, fill_for_int8);
    c.is_aligned = true;
    assert_case(ON_GPU_SCHEDULE, &c);
}
END_TEST

/* Each chunk of a long row has its own maximum subtracted. */
static const example chunks[] = {
    ROW("a chunk may be masked whole", "softmax", "f32 19998*0 0.5 0.5", 2, "f32 19998*-inf 7 7"),
    ROW("but not the row", "softmax", "f32[20000] nan", 0, "f32[20000] -inf"),
    ROW("NaN in a masked chunk", "softmax", "f32[20000] nan", 0, "f32 nan 19998*-inf 7"),
    ROW("infinity in one chunk", "softmax", "f32[20000] nan", 0, "f32 19999*1 inf"),
    ROW("maxima far apart", "softmax", "f32 1 19999*0", 2, "f32 3e38 19999*-3e38"),
    ROW("so many chunks that a launch combines them", "softmax", "f32 0.5 4198398*0 0.5", 2,
        "f32 900 4198398*-900 900"),
};

START_TEST(chunks_combine_rightly)
{
    assert_example(ON_GPU_SCHEDULE, &chunks[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("divisions");
    ADD_TABLE_TEST(test_case_add(suite, "plain"), plain_op_is_divided_rightly, plain);
    ADD_TABLE_TEST(test_case_add(suite, "norms"), norm_is_divided_rightly, norms);
    ADD_TABLE_TEST(test_case_add(suite, "gemms"), gemm_is_divided_rightly, gemms);
    tcase_add_test(test_case_add(suite, "quantized"), quantized_layer_is_divided_rightly);
    ADD_TABLE_TEST(test_case_add(suite, "chunks"), chunks_combine_rightly, chunks);
    return suite;
}
