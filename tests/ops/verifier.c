/* The verifier must be able to fail: here it is given results that are slightly wrong. */
#include <string.h>

#include "harness/harness.h"

typedef struct mistake {
    const char *op;
    const char *input; /* Its dtype is the plan's. */
    const char *other;
    const char *right; /* As far off as the bound allows. */
    const char *wrong; /* The least step further. */
} mistake;

/* exp(0) and the other exact results are 1, where a step up is one ULP. */
static const mistake mistakes[] = {
    {"exp", "f32 0", NULL, "f32 #3f800002", "f32 #3f800003"},
    {"exp", "f64 0", NULL, "f64 #3ff0000000000003", "f64 #3ff0000000000004"},
    {"exp", "f16 0", NULL, "f16 #3c01", "f16 #3c02"},
    {"exp", "f32 100", NULL, "f32 inf", "f32 3e38"},
    {"exp", "f32 inf", NULL, "f32 inf", "f32 #7f7fffff"},
    {"exp", "f32 -100", NULL, "f32 #0000001b", "f32 0"},
    {"add", "f32 1", "f32 1e-10", "f32 1", "f32 #3f800001"},
    {"add", "f64 1", "f64 1e-20", "f64 1", "f64 #3ff0000000000001"},
    {"add", "bf16 1", "bf16 1e-10", "bf16 1", "bf16 #3f81"},
    {"add", "i64 9007199254740992", "i64 1", "i64 9007199254740993", "i64 9007199254740992"},
    {"multiply", "c64 1", "c64 1", "c64 1+9e-7j", "c64 1+1e-6j"},
    {"relu", "f32 -0.0", NULL, "f32 0", "f32 -0.0"},
    {"relu", "f32 nan", NULL, "f32 nan", "f32 0"},
    {"gelu", "f32 -inf", NULL, "f32 -0.0", "f32 0"},
    {"gelu", "f32 -30", NULL, "f32 -2.3e-7", "f32 -2.4e-7"},
    {"gelu", "f32 1", NULL, "f32 0.8413447", "f32 nan"},
    {"tanh_backward", "f32 1", "f32 4", "f32 9.5e-7", "f32 9.6e-7"},
    {"isnan", "f32 nan", NULL, "bool 1", "bool #02"},
    {"softmax", "f32 7", NULL, "f32 #3f800020", "f32 #3f800021"},
    {"softmax", "f32 7 -inf", NULL, "f32 1 0", "f32 1 1e-40"},
    {"reduce_sum", "f32 0.5 0.5", NULL, "f32[] #3f800011", "f32[] #3f800012"},
    {"reduce_max", "f32 1 -1", NULL, "f32[] 1", "f32[] #3f800001"},
    {"neg", "f32 1", NULL, "f32 -1", "f64 -1"},
    {"neg", "f32 1", NULL, "f32 -1", "f32[] -1"},
};

static void begin_with_inputs(verify_case *c, const char *op, const char *input, const char *other)
{
    host_tensor first = host_tensor_of(input);
    begin_case(c, ON_REFERENCE, op, first.dtype, LAYOUT_STRIDED, 0);
    c->inputs[c->input_count++] = first;
    if (other)
        c->inputs[c->input_count++] = host_tensor_of(other);
}

static bool accepts(verify_case *c, const char *result, clarion_status deferred,
                    clarion_message *failure)
{
    verifier v = {.reference = test_device(ON_REFERENCE)};
    case_results got = {{host_tensor_of(result)}, deferred};
    return verify_results_pass(&v, c, &got, failure);
}

START_TEST(bound_is_sharp)
{
    const mistake *m = &mistakes[_i];
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, m->op, m->input, m->other);
    ck_assert_msg(accepts(&c, m->right, CLARION_OK, &failure), "%s: %s", m->op, failure.text);
    ck_assert_msg(!accepts(&c, m->wrong, CLARION_OK, &failure), "%s gave %s", m->op, m->wrong);
    case_end(&c);
}
END_TEST

START_TEST(denormal_may_be_flushed_only_where_the_device_says_so)
{
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, "exp", "f32 -100 -80", NULL);
    c.denormals = false;
    ck_assert(accepts(&c, "f32 0 1.804851388e-35", CLARION_OK, &failure));
    ck_assert(!accepts(&c, "f32 0 0", CLARION_OK, &failure));
    case_end(&c);
}
END_TEST

START_TEST(deferred_error_must_match)
{
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, "remainder", "i32 7", "i32 0");
    ck_assert(accepts(&c, "i32 0", CLARION_ERR_DIVZERO, &failure));
    ck_assert(!accepts(&c, "i32 0", CLARION_OK, &failure));
    ck_assert_ptr_nonnull(strstr(failure.text, "CLARION_ERR_DIVZERO"));
    case_end(&c);
}
END_TEST

START_TEST(failure_names_the_element)
{
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, "subtract", "i32 5 8", "i32 1");
    ck_assert(!accepts(&c, "i32 4 6", CLARION_OK, &failure));
    ck_assert_str_eq(failure.text,
                     "output 0, element 1: got 6, wanted 7, input 0 is 8, input 1 is 1");
    case_end(&c);
}
END_TEST

START_TEST(failure_names_the_case)
{
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, "softmax", "f32[2,3] 0", NULL);
    case_set_int(&c, "axis", 2);
    verifier v = {.device = test_device(ON_REFERENCE), .reference = test_device(ON_REFERENCE)};
    ck_assert(!verify_case_passes(&v, &c, &failure));
    const char *const parts[] = {"softmax in f32", "seed ", "CLARION_ERR_AXIS", "axis=2",
                                 "f32[2, 3](strides ["};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        ck_assert_msg(strstr(failure.text, parts[i]), "no '%s' in: %s", parts[i], failure.text);
    case_end(&c);
}
END_TEST

/* Before an output, between two of its elements, and after it. */
START_TEST(stray_write_is_seen)
{
    clarion_device *device = test_device(ON_REFERENCE);
    verify_case c;
    clarion_message failure;
    case_results outlines;
    placement p;
    begin_with_inputs(&c, "isnan", "f32 1 2", NULL);
    ck_assert(case_infer(&c, &outlines, &failure));
    placement_draw(&p, &c, outlines.outputs);
    ASSERT_OK(placement_upload(&p, device));
    ck_assert(placement_is_intact(&p, &c, device, &failure));

    extent reach;
    ck_assert(layout_extent(&p.outputs[0].layout, &reach));
    const int64_t places[] = {reach.first - 1, reach.first + 1, reach.first + reach.count};
    clarion_tensor *guard = view_of(p.buffers[p.outputs[0].buffer].whole, "", "", places[_i]);
    ASSERT_OK(clarion_bitwise_not(device, guard, &guard));
    ck_assert(!placement_is_intact(&p, &c, device, &failure));
    placement_release(&p);
    case_end(&c);
}
END_TEST

START_TEST(op_without_a_family_fails)
{
    verify_case c;
    clarion_message failure;
    begin_with_inputs(&c, "neg", "f32 1", NULL);
    c.plan.op = &(clarion_op_info){.name = "newcomer", .family = "none", .id = UINT32_MAX};
    ck_assert(!accepts(&c, "f32 -1", CLARION_OK, &failure));
    ck_assert_ptr_nonnull(strstr(failure.text, "no family"));
    case_end(&c);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("verifier");
    TCase *failures = test_case_add(suite, "failures");
    ADD_TABLE_TEST(failures, bound_is_sharp, mistakes);
    tcase_add_test(failures, denormal_may_be_flushed_only_where_the_device_says_so);
    tcase_add_test(failures, deferred_error_must_match);
    tcase_add_test(failures, failure_names_the_element);
    tcase_add_test(failures, failure_names_the_case);
    tcase_add_loop_test(failures, stray_write_is_seen, 0, 3);
    tcase_add_test(failures, op_without_a_family_fails);
    return suite;
}
