/*
 * Reductions within sub-groups. To show that the kernels use them, and that they rely on no
 * particular mapping of work-items, the test edits each program on its way to the driver.
 */
#include <stdio.h>
#include <string.h>

#include <clarion/opencl.h>

#include "drivers/interpose.h"
#include "harness/harness.h"
#include "verify/draw.h"

typedef struct edit {
    const char *from, *to;
} edit;

static const edit no_shuffles = {"sub_group_shuffle_xor(x, mask)", "x"};

/* As if the driver had numbered the sub-groups, and the work-items of each, from the other end. */
static const edit reversed_mapping = {
    "get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id()",
    "get_local_size(0) - 1 - get_sub_group_id() * get_max_sub_group_size() - "
    "get_sub_group_local_id()"};

/* As if sub-groups had 6 work-items, of which only pairs can make a butterfly. */
static const edit odd_size = {"size = get_max_sub_group_size()", "size = 6"};

static const edit *current_edit;
static int edited_programs;
static clarion_device *device;

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                              const char **strings, const size_t *lengths,
                                              cl_int *errcode_ret)
{
    const char *found =
        current_edit && count == 1 && !lengths ? strstr(strings[0], current_edit->from) : NULL;
    if (!found)
        return NEXT(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);

    const char *parts[] = {strings[0], current_edit->to, found + strlen(current_edit->from)};
    size_t sizes[] = {(size_t)(found - strings[0]), strlen(parts[1]), strlen(parts[2])};
    edited_programs++;
    return NEXT(clCreateProgramWithSource)(context, COUNT_OF(parts), parts, sizes, errcode_ret);
}

static void close_device(void)
{
    clarion_device_release(device);
    device = NULL;
}

/* Kernels last as long as their context, so each edit needs a new one. */
static void open_device(const edit *e)
{
    static const char *const options[] = {"schedule=gpu", "cache_dir=off", "math=builtin", NULL};
    close_device();
    current_edit = e;
    edited_programs = 0;
    ASSERT_OK(clarion_device_open(NULL, options, &device));
}

static bool says_it_uses_sub_groups(void)
{
    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(device, i)); i++)
        if (strcmp(setting->name, "sub_groups") == 0)
            return strcmp(setting->value, "on") == 0;
    ck_abort_msg("the device has no setting sub_groups");
}

static void fill(verify_case *c, const host_tensor *t)
{
    fill_uniform(c, t, 0, 3);
}

static bool is_right(const char *line, clarion_message *failure)
{
    verify_case c;
    begin_row_case(&c, device, &(call_row){.line = line}, fill);
    verifier v = {.device = device, .reference = test_device(ON_REFERENCE)};
    bool passed = verify_case_passes(&v, &c, failure);
    case_end(&c);
    return passed;
}

static bool lists_shuffles(void)
{
    cl_context context;
    cl_device_id id;
    cl_command_queue queue;
    static char names[1 << 14];
    ASSERT_OK(clarion_opencl_device_get_queue(device, &context, &id, &queue));
    ck_assert_int_eq(clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof names, names, NULL),
                     CL_SUCCESS);
    return strstr(names, "cl_khr_subgroup_shuffle") != NULL;
}

START_TEST(drivers_that_have_them_use_them)
{
    open_device(NULL);
    const clarion_device_info *info = clarion_device_get_info(device);
    bool has_them = strstr(info->platform, "PoCL 7") || strstr(info->platform, "Intel(R) OpenCL") ||
                    strstr(info->name, "zink");
    bool uses_them = says_it_uses_sub_groups();
    printf("%s: sub-groups are %s\n", info->name, uses_them ? "on" : "off");
    ck_assert(uses_them ? lists_shuffles() : !has_them);
}
END_TEST

static const char *const families[] = {
    "reduce_sum axes=1 f32[3,71]",
    "softmax axis=1 f32[3,71]",
    "layer_norm f32[3,71] f32[71] f32[71]",
};

START_TEST(results_depend_on_shuffles_just_where_the_setting_says)
{
    open_device(&no_shuffles);
    clarion_message failure = {""};
    bool passed = is_right(families[_i], &failure);
    ck_assert_int_gt(edited_programs, 0);
    ck_assert_msg(passed != says_it_uses_sub_groups(), "%s: %s", families[_i], failure.text);
    ck_assert_msg(!strstr(failure.text, "CLARION_ERR"), "%s", failure.text);
}
END_TEST

/*
 * Row groups from 2 threads to a whole work-group, so both smaller and larger than a sub-group. On
 * the outer axis they are interleaved. N is the length of a row.
 */
static const char *const shapes[] = {
    "reduce_sum axes=1 f32[5,N]",
    "reduce_sum axes=0 f32[N,7]",
    "argmax axis=1 f32[5,N]",
    "softmax axis=0 f32[N,7]",
    "group_norm_backward groups=1 f32[2,3,N] f32[2,3,N] f32[3] f32[2,1] f32[2,1]",
};
static const int lengths[] = {7, 37, 101, 251, 509, 1021, 4093};
static const edit *const mappings[] = {NULL, &reversed_mapping, &odd_size};

static void assert_right_at_length(const char *pattern, int length)
{
    clarion_message line = {""};
    clarion_message failure;
    for (const char *at = pattern; *at; at++) {
        if (*at == 'N')
            message_append(&line, "%d", length);
        else
            message_append(&line, "%c", *at);
    }
    ck_assert_msg(is_right(line.text, &failure), "%s: %s", line.text, failure.text);
}

START_TEST(row_groups_of_every_shape_are_right)
{
    open_device(mappings[_i]);
    /* The other suites cover local memory. */
    if (!says_it_uses_sub_groups())
        return;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (size_t j = 0; j < COUNT_OF(lengths); j++)
            assert_right_at_length(shapes[i], lengths[j]);
    ck_assert(!mappings[_i] || edited_programs > 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sub_groups");
    TCase *use = test_case_add(suite, "use");
    tcase_add_checked_fixture(use, NULL, close_device);
    tcase_add_test(use, drivers_that_have_them_use_them);
    ADD_TABLE_TEST(use, results_depend_on_shuffles_just_where_the_setting_says, families);

    TCase *results = test_case_add(suite, "results");
    tcase_add_checked_fixture(results, NULL, close_device);
    ADD_TABLE_TEST(results, row_groups_of_every_shape_are_right, mappings);
    return suite;
}
