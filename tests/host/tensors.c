/* Making and describing tensors and views. */
#include <string.h>

#include "harness/support.h"

#define HUGE_SIZE ((int64_t)1 << 32)

START_TEST(a_new_tensor_is_row_major)
{
    clarion_tensor *t = tensor_sized(backend_device(_i), CLARION_C64, SHAPE(2, 3, 4));
    ck_assert(clarion_tensor_dtype(t) == CLARION_C64 && clarion_tensor_itemsize(t) == 8);
    ck_assert(clarion_tensor_ndim(t) == 3 && clarion_tensor_numel(t) == 24);
    ck_assert(memcmp(clarion_tensor_shape(t), (int64_t[]){2, 3, 4}, 3 * sizeof(int64_t)) == 0);
    ck_assert(memcmp(clarion_tensor_strides(t), (int64_t[]){12, 4, 1}, 3 * sizeof(int64_t)) == 0);
    ck_assert(clarion_tensor_offset(t) == 0 && clarion_tensor_is_contiguous(t));
    ck_assert_ptr_eq(clarion_tensor_device(t), backend_device(_i));
}
END_TEST

START_TEST(rank_zero_and_empty_tensors_are_valid)
{
    clarion_device *device = backend_device(_i);
    ck_assert_int_eq(clarion_tensor_numel(tensor_sized(device, CLARION_F32, NULL, 0)), 1);

    clarion_tensor *empty = tensor_sized(device, CLARION_F32, SHAPE(HUGE_SIZE, 0));
    clarion_tensor *y = NULL;
    void *data = &data;
    ASSERT_OK(clarion_tensor_write(device, empty, NULL, 0));
    ASSERT_OK(clarion_tensor_read(device, empty, NULL, 0));
    ASSERT_OK(clarion_gelu(device, empty, false, &y));
    ck_assert_int_eq(clarion_tensor_shape(keep(y))[0], HUGE_SIZE);
    ASSERT_OK(clarion_tensor_map(device, empty, CLARION_ACCESS_READ, &data));
    ck_assert_ptr_null(data);
    ASSERT_OK(clarion_tensor_unmap(device, empty));
}
END_TEST

START_TEST(impossible_tensors_are_refused)
{
    clarion_device *d = backend_device(_i);
    clarion_tensor *t = NULL;
    const clarion_dtype f32 = CLARION_F32;
    ASSERT_FAILS(clarion_tensor_create(d, f32, SHAPE(2, -1), &t), CLARION_ERR_SHAPE, "-1");
    ASSERT_FAILS(clarion_tensor_create(d, f32, SHAPE(HUGE_SIZE, HUGE_SIZE), &t), CLARION_ERR_SHAPE,
                 "4294967296");
    ASSERT_FAILS(clarion_tensor_create(d, f32, SHAPE(INT64_MAX), &t), CLARION_ERR_SHAPE, NULL);
    ASSERT_FAILS(clarion_tensor_create(d, f32, SHAPE(HUGE_SIZE, 1 << 22), &t), CLARION_ERR_MEMORY,
                 "bytes");
    ASSERT_FAILS(clarion_tensor_create(d, f32, SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1), &t),
                 CLARION_ERR_SHAPE, "13");
    ASSERT_FAILS(clarion_tensor_create(d, CLARION_DTYPE_NONE, SHAPE(1), &t), CLARION_ERR_DTYPE,
                 NULL);
    ASSERT_FAILS(clarion_tensor_create(d, (clarion_dtype)99, SHAPE(1), &t), CLARION_ERR_DTYPE,
                 "99");
    ASSERT_FAILS(clarion_tensor_from_host(d, f32, SHAPE(2), "1234", 4, &t), CLARION_ERR_SHAPE, "8");
    ck_assert_ptr_null(t);
}
END_TEST

/* Of a buffer that counts from 0 to 5. */
static const struct {
    int64_t sizes[2];
    int64_t strides[2];
    int64_t offset;
    const char *wanted; /* NULL if it reaches outside. */
} views[] = {
    {{3, 2}, {1, 3}, 0, "i32[3,2] 0 3 1 4 2 5"},
    {{2, 2}, {-3, -1}, 5, "i32[2,2] 5 4 2 1"},
    {{2, 2}, {0, 1}, 4, "i32[2,2] 4 5 4 5"},
    {{1, 2}, {HUGE_SIZE, 1}, 1, "i32[1,2] 1 2"},
    {{2, 1}, {1, -HUGE_SIZE}, 1, "i32[2,1] 1 2"},
    {{0, 2}, {100, 100}, 6, "i32[0,2]"},
    {{2, 3}, {3, 1}, 1, NULL},
    {{2, 3}, {3, 1}, -1, NULL},
    {{2, 2}, {-3, 1}, 2, NULL},
    {{1, 1}, {1, 1}, 6, NULL},
    {{1, 1}, {1, 1}, INT64_MAX, NULL},
    {{2, 2}, {INT64_MAX, INT64_MAX}, 2, NULL},
    {{3, 1}, {INT64_MIN, 1}, 0, NULL},
    {{5, 1}, {(int64_t)1 << 62, 1}, 0, NULL},
    {{2, 1}, {(int64_t)1 << 62, 1}, 0, NULL},
};

START_TEST(a_view_stays_within_its_buffer)
{
    for (int backend = 0; backend < BACKEND_COUNT; backend++) {
        clarion_device *device = backend_device(backend);
        clarion_tensor *base = tensor_of(device, "i32 0 1 2 3 4 5");
        clarion_tensor *view = NULL;
        clarion_status status = clarion_tensor_view(base, views[_i].sizes, views[_i].strides, 2,
                                                    views[_i].offset, &view);
        ASSERT_FAILS(status, views[_i].wanted ? CLARION_OK : CLARION_ERR_SHAPE, NULL);
        ck_assert_int_eq(keep(view) != NULL, views[_i].wanted != NULL);
        if (view)
            ASSERT_TENSOR(device, view, views[_i].wanted, 0);
    }
}
END_TEST

START_TEST(a_view_outlives_its_base_and_counts_from_the_buffer)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = NULL;
    clarion_tensor *whole = NULL;
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_U8, SHAPE(4), "\1\2\3\4", 4, &base));
    clarion_tensor *tail = view_of(base, "1", "1", 3);
    clarion_tensor_release(base);
    ASSERT_OK(clarion_tensor_view(tail, (int64_t[]){2, 2}, NULL, 2, 0, &whole));
    ASSERT_TENSOR(device, keep(whole), "u8[2,2] 1 2 3 4", 0);
    ck_assert(clarion_tensor_shares_buffer(tail, whole));
    ck_assert(!clarion_tensor_shares_buffer(tail, tensor_of(device, "u8 4")));
}
END_TEST

START_TEST(a_view_with_another_dtype_has_the_same_bytes)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_of(device, "f32 0 1 -2");
    clarion_tensor *bits = NULL, *refused = NULL;
    ASSERT_OK(clarion_tensor_view_as(base, CLARION_I32, (int64_t[]){2}, NULL, 1, 1, &bits));
    ASSERT_TENSOR(device, keep(bits), "i32 1065353216 -1073741824", 0);
    ASSERT_FAILS(clarion_tensor_view_as(base, CLARION_I64, (int64_t[]){2}, NULL, 1, 0, &refused),
                 CLARION_ERR_SHAPE, "outside");

    static _Alignas(4) char host[8];
    clarion_tensor *odd = NULL;
    ASSERT_OK(clarion_tensor_wrap(device, CLARION_U8, SHAPE(4), host + 1, 4, NULL, NULL, &odd));
    ASSERT_FAILS(clarion_tensor_view_as(keep(odd), CLARION_I32, NULL, NULL, 0, 0, &refused),
                 CLARION_ERR_VALUE, "multiple of 4");
}
END_TEST

START_TEST(scalars_and_placeholders_have_no_buffer)
{
    clarion_device *device = backend_device(1);
    clarion_tensor *bufferless[2] = {tensor_of(device, "2.5")};
    clarion_tensor *out = NULL;
    ASSERT_OK(clarion_tensor_placeholder(CLARION_F32, NULL, 0, &bufferless[1]));
    keep(bufferless[1]);
    for (size_t i = 0; i < COUNT_OF(bufferless); i++) {
        clarion_tensor *t = bufferless[i];
        float value = 0;
        void *data;
        ck_assert(!clarion_tensor_device(t) && !clarion_tensor_shares_buffer(t, t));
        ck_assert_int_ne(clarion_tensor_write(device, t, &value, sizeof value), CLARION_OK);
        ck_assert_int_ne(clarion_tensor_map(device, t, CLARION_ACCESS_READ, &data), CLARION_OK);
        ck_assert_int_ne(clarion_tensor_view(t, NULL, NULL, 0, 0, &out), CLARION_OK);
        ck_assert_int_ne(clarion_relu(device, tensor_of(device, "f32[] 1"), &t), CLARION_OK);
    }
    ASSERT_FAILS(clarion_relu(device, bufferless[1], &out), CLARION_ERR_VALUE, "placeholder");
    ASSERT_FAILS(clarion_tensor_from_scalar((clarion_scalar){0}, &out), CLARION_ERR_VALUE, NULL);
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    clarion_device *d = backend_device(1);
    clarion_tensor *x = tensor_of(d, "u8 1");
    clarion_tensor *t = NULL;
    char byte = 0;
    void *data;
    const clarion_status statuses[] = {
        clarion_tensor_create(NULL, CLARION_U8, SHAPE(1), &t),
        clarion_tensor_create(d, CLARION_U8, NULL, 1, &t),
        clarion_tensor_create(d, CLARION_U8, SHAPE(1), NULL),
        clarion_tensor_from_host(d, CLARION_U8, SHAPE(1), NULL, 1, &t),
        clarion_tensor_wrap(d, CLARION_U8, SHAPE(1), NULL, 1, NULL, NULL, &t),
        clarion_tensor_from_scalar(clarion_scalar_int(1), NULL),
        clarion_tensor_placeholder(CLARION_U8, SHAPE(1), NULL),
        clarion_tensor_view(NULL, NULL, NULL, 0, 0, &t),
        clarion_tensor_view(x, NULL, NULL, 1, 0, &t),
        clarion_tensor_write(d, NULL, &byte, 1),
        clarion_tensor_write_async(d, x, NULL, 1),
        clarion_tensor_read(NULL, x, &byte, 1),
        clarion_tensor_read_async(d, x, NULL, 1),
        clarion_tensor_map(d, NULL, CLARION_ACCESS_READ, &data),
        clarion_tensor_map(d, x, CLARION_ACCESS_READ, NULL),
        clarion_tensor_unmap(d, NULL),
        clarion_neg(NULL, x, &t),
        clarion_neg(d, NULL, &t),
        clarion_neg(d, x, NULL),
        clarion_add_n(d, NULL, 2, &t),
        clarion_reduce_sum(d, x, NULL, 1, false, &t),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        ck_assert_msg(statuses[i] == CLARION_ERR_VALUE, "call %zu gave %d", i, statuses[i]);
    ck_assert_ptr_null(t);
    clarion_tensor_release(NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tensors");
    TCase *tensors = test_case_add(suite, "tensors");
    tcase_add_loop_test(tensors, a_new_tensor_is_row_major, 0, BACKEND_COUNT);
    tcase_add_loop_test(tensors, rank_zero_and_empty_tensors_are_valid, 0, BACKEND_COUNT);
    tcase_add_loop_test(tensors, impossible_tensors_are_refused, 0, BACKEND_COUNT);
    ADD_TABLE_TEST(tensors, a_view_stays_within_its_buffer, views);
    tcase_add_loop_test(tensors, a_view_with_another_dtype_has_the_same_bytes, 0, BACKEND_COUNT);
    tcase_add_loop_test(tensors, a_view_outlives_its_base_and_counts_from_the_buffer, 0,
                        BACKEND_COUNT);
    tcase_add_test(tensors, scalars_and_placeholders_have_no_buffer);
    tcase_add_test(tensors, null_arguments_are_refused);
    return suite;
}
