/*
 * Structs of another release: an older, shorter one works, and a newer, longer one is never half
 * understood. host/loader.c does the same for vtables.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include <clarion/backend.h>
#include <clarion/opencl.h>

#include "harness/support.h"

/* Room for any struct, and for a field that a later release adds to it. */
typedef union any_struct {
    size_t size;
    uint64_t words[64];
} any_struct;

/* A host's parameter structs. Each function makes a struct, or runs its op with one. */

static void init_conv2d(void *params, size_t size)
{
    clarion_conv2d_params_init(params, size);
}

static clarion_status run_conv2d(clarion_device *d, const void *params, clarion_tensor **y)
{
    return clarion_conv2d(d, tensor_of(d, "f32[1,1,1,2] 1 3"), tensor_of(d, "f32[1,1,1,1] 2"), NULL,
                          params, NULL, y);
}

static void init_pool2d(void *params, size_t size)
{
    clarion_pool2d_params_init(params, size);
}

static clarion_status run_pool2d(clarion_device *d, const void *params, clarion_tensor **y)
{
    return clarion_max_pool2d(d, tensor_of(d, "f32[1,1,1,2] 1 3"), params, y);
}

static void init_batch_norm(void *params, size_t size)
{
    clarion_batch_norm_params_init(params, size);
}

static clarion_status run_batch_norm(clarion_device *d, const void *params, clarion_tensor **mean)
{
    clarion_tensor *y = NULL;
    clarion_status status =
        clarion_batch_norm(d, tensor_of(d, "f32[2,1] 5 15"), tensor_of(d, "f32 0"),
                           tensor_of(d, "f32 1"), NULL, NULL, params, &y, mean, NULL, NULL, NULL);
    keep(y);
    return status;
}

static void init_dropout(void *params, size_t size)
{
    clarion_dropout_params_init(params, size);
}

/* The first four draws of the seed 0 are 0.40, 0.88, 0.74 and 0.61. */
static clarion_status run_dropout(clarion_device *d, const void *params, clarion_tensor **y)
{
    return clarion_dropout(d, tensor_of(d, "f32 1 2 3 4"), params, y, NULL);
}

static void init_activation(void *params, size_t size)
{
    ASSERT_OK(clarion_activation_init(params, size, "relu"));
}

static clarion_status run_linear(clarion_device *d, const void *activation, clarion_tensor **y)
{
    return clarion_linear(d, tensor_of(d, "f32 2"), tensor_of(d, "f32[2,1] -1 3"), NULL, activation,
                          y);
}

static void init_bn_state(void *params, size_t size)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_bn_state *norm = params;
    clarion_bn_state_init(norm, size);
    norm->x = tensor_of(d, "f32[1,1,1,2] 1 3");
    norm->sum_x = tensor_of(d, "f32 4");
}

static clarion_status run_centered_dot(clarion_device *d, const void *norm, clarion_tensor **dot)
{
    return clarion_bn_centered_dot(d, norm, tensor_of(d, "f32[1,1,1,2] 2 7"), CLARION_NCHW, dot);
}

#define SIZES(type, first_left_out) sizeof(type), offsetof(type, first_left_out)

static const struct parameters {
    size_t size, older_size;
    void (*init)(void *params, size_t size);
    clarion_status (*run)(clarion_device *device, const void *params, clarion_tensor **out);
    const char *wanted;
} parameters[] = {
    {SIZES(clarion_conv2d_params, padding), init_conv2d, run_conv2d, "f32[1,1,1,2] 2 6"},
    {SIZES(clarion_pool2d_params, kernel), init_pool2d, run_pool2d, "f32[1,1,1,2] 1 3"},
    {SIZES(clarion_batch_norm_params, momentum), init_batch_norm, run_batch_norm, "f32 1"},
    {SIZES(clarion_dropout_params, is_test), init_dropout, run_dropout, "f32 0 4 6 8"},
    {SIZES(clarion_activation, attributes), init_activation, run_linear, "f32 0 6"},
    {SIZES(clarion_bn_state, var_eps), init_bn_state, run_centered_dot, "f32 5"},
};

static void assert_runs(const struct parameters *p, const any_struct *params)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *out = NULL;
    ASSERT_OK(p->run(device, params, &out));
    ASSERT_TENSOR(device, keep(out), p->wanted, 1);
}

START_TEST(a_shorter_struct_is_neither_read_nor_written_past_its_end)
{
    const struct parameters *p = &parameters[_i];
    any_struct params, untouched;
    memset(&untouched, 0x7f, sizeof untouched);
    params = untouched;
    p->init(&params, p->older_size);
    ck_assert_uint_eq(params.size, p->older_size);
    ck_assert_mem_eq((char *)&params + p->older_size, &untouched, sizeof params - p->older_size);
    assert_runs(p, &params);
}
END_TEST

START_TEST(a_longer_struct_works_until_its_new_field_is_set)
{
    const struct parameters *p = &parameters[_i];
    any_struct params;
    p->init(&params, p->size + sizeof(uint64_t));
    assert_runs(p, &params);

    /* Zero too, since it need not be the new field's default. */
    for (uint64_t value = 0; value <= 1; value++) {
        clarion_tensor *out = NULL;
        memcpy((char *)&params + p->size, &value, sizeof value);
        ASSERT_FAILS(p->run(test_device(ON_REFERENCE), &params, &out), CLARION_ERR_UNSUPPORTED,
                     "this release knows");
        ck_assert_ptr_null(out);
    }
}
END_TEST

START_TEST(a_shorter_activation_drops_no_attribute)
{
    clarion_activation activation;
    ASSERT_FAILS(clarion_activation_init(&activation, offsetof(clarion_activation, attributes),
                                         "clamp(0, 6)"),
                 CLARION_ERR_VALUE, "too small");
}
END_TEST

START_TEST(a_shorter_report_is_filled_as_far_as_it_reaches)
{
    clarion_device *device = backend_device(_i);
    tensor_of(device, "f32 1");
    clarion_memory_usage usage = {offsetof(clarion_memory_usage, pooled_bytes), 0, 77, 77, 77, 77};
    ASSERT_OK(clarion_device_memory_usage(device, &usage));
    ck_assert(CLARION_HAS_FIELD(clarion_memory_usage, &usage, live_bytes));
    ck_assert(!CLARION_HAS_FIELD(clarion_memory_usage, &usage, pooled_bytes));
    ck_assert(usage.live_bytes >= 4 && usage.pooled_bytes == 77 && usage.requests == 77);
}
END_TEST

START_TEST(a_longer_report_says_how_far_it_was_filled)
{
    struct {
        clarion_memory_usage known;
        uint64_t added;
    } memory = {{.size = sizeof memory}, 77};
    ASSERT_OK(clarion_device_memory_usage(backend_device(_i), &memory.known));
    ck_assert_uint_eq(memory.known.size, sizeof memory.known);
    ck_assert_uint_eq(memory.added, 77);

    struct {
        clarion_opencl_cache_usage known;
        uint64_t added;
    } cache = {{.size = sizeof cache}, 77};
    const void *table;
    clarion_message error;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table));
    ASSERT_OK(((const clarion_opencl_cache_table *)table)->inspect(NULL, &cache.known, &error));
    ck_assert_uint_eq(cache.known.size, sizeof cache.known);
    ck_assert_uint_eq(cache.added, 77);
}
END_TEST

START_TEST(the_headers_have_the_librarys_version)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", CLARION_VERSION_MAJOR, CLARION_VERSION_MINOR,
             CLARION_VERSION_PATCH);
    ck_assert_str_eq(version, clarion_version());
}
END_TEST

/* A plugin's argument structs. */

static const char *const plugins[] = {
    "plugins/.libs/clarion-opencl.so",
    "plugins/.libs/clarion-reference.so",
    "examples/.libs/clarion-minimal.so",
};

/* Its pointers are all NULL, so a slot that goes on to use it crashes. */
#define ASSERT_DECLINES_LONGER(table, slot, type)                                                  \
    if ((table) && (table)->slot) {                                                                \
        any_struct args = {.words = {0}};                                                          \
        args.size = sizeof(type) + sizeof(uint64_t);                                               \
        ck_assert_msg((table)->slot(queue, (const type *)&args, &error) == CLARION_DECLINED,       \
                      "%s takes a longer " #type, plugins[_i]);                                    \
    }

START_TEST(every_slot_declines_longer_arguments)
{
    static const clarion_host host = {.size = sizeof host};
    void *library = dlopen(path_in_build(plugins[_i]).text, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    const clarion_backend *b =
        ((clarion_backend_entry_fn)dlsym(library, "clarion_backend_entry"))(CLARION_ABI_VERSION);
    size_t count, index = 0;
    clarion_message error;
    clarion_context *context;
    clarion_queue *queue;
    ck_assert_int_eq(b->device_count(&host, &count, &error), CLARION_OK);
    while (index + 1 < count && b->device_describe(index)->unusable)
        index++;
    ck_assert_int_eq(b->context_create(&host, index, &context, &error), CLARION_OK);
    ck_assert_int_eq(b->queue_create(context, NULL, &queue, &error), CLARION_OK);

    ASSERT_DECLINES_LONGER(b->activation, elementwise, clarion_activation_args)
    ASSERT_DECLINES_LONGER(b->activation, softmax, clarion_softmax_args)
    ASSERT_DECLINES_LONGER(b->norm, normalize, clarion_norm_args)
    ASSERT_DECLINES_LONGER(b->norm, step, clarion_step_args)
    ASSERT_DECLINES_LONGER(b->math, copy, clarion_copy_args)
    ASSERT_DECLINES_LONGER(b->math, evaluate, clarion_expression_args)
    ASSERT_DECLINES_LONGER(b->math, reduce, clarion_reduce_args)
    ASSERT_DECLINES_LONGER(b->math, gather, clarion_gather_args)
    ASSERT_DECLINES_LONGER(b->math, scatter_add, clarion_scatter_add_args)
    ASSERT_DECLINES_LONGER(b->math, scan, clarion_scan_args)
    ASSERT_DECLINES_LONGER(b->math, arange, clarion_arange_args)
    ASSERT_DECLINES_LONGER(b->math, random, clarion_random_args)
    ASSERT_DECLINES_LONGER(b->math, dropout, clarion_dropout_args)
    ASSERT_DECLINES_LONGER(b->math, matmul, clarion_matmul_args)
    ASSERT_DECLINES_LONGER(b->math, conv2d, clarion_conv2d_args)
    ASSERT_DECLINES_LONGER(b->math, pool2d, clarion_pool2d_args)
    ASSERT_DECLINES_LONGER(b->math, general, clarion_op_args)

    b->queue_destroy(queue);
    b->context_destroy(context);
    dlclose(library);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("growth");
    TCase *hosts = test_case_add(suite, "hosts");
    ADD_TABLE_TEST(hosts, a_shorter_struct_is_neither_read_nor_written_past_its_end, parameters);
    ADD_TABLE_TEST(hosts, a_longer_struct_works_until_its_new_field_is_set, parameters);
    tcase_add_test(hosts, a_shorter_activation_drops_no_attribute);
    tcase_add_loop_test(hosts, a_shorter_report_is_filled_as_far_as_it_reaches, 0, BACKEND_COUNT);
    tcase_add_loop_test(hosts, a_longer_report_says_how_far_it_was_filled, 0, BACKEND_COUNT);
    tcase_add_test(hosts, the_headers_have_the_librarys_version);

    TCase *slots = test_case_add(suite, "slots");
    ADD_TABLE_TEST(slots, every_slot_declines_longer_arguments, plugins);
    return suite;
}
