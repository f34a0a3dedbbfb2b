/* Wrapped host memory, on a discrete GPU, or on the device that imitations.sh names. */
#include <CL/cl.h>
#include <clarion/dlpack.h>
#include <clarion/opencl.h>
#include <dlpack/dlpack.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults/imitate.h"
#include "harness/support.h"

typedef struct array {
    DLManagedTensor managed;
    int64_t shape[2], strides[2];
} array;

static clarion_tensor *import(clarion_device *device, array *a, void *first)
{
    clarion_tensor *t = NULL;
    a->managed = (DLManagedTensor){
        .dl_tensor = {first, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, a->shape, a->strides, 0}};
    ASSERT_OK(clarion_dlpack_import(device, &a->managed, &t));
    return t;
}

enum { COUNT = 12 };

/* Slices of a 3 by 4 matrix, with an x for each element that they hold. */
static const struct slice {
    int first;
    array array;
    const char *owned;
} slices[] = {
    {0, {.shape = {3, 2}, .strides = {4, 1}}, "xx..xx..xx.."},
    {11, {.shape = {2, 2}, .strides = {-8, -2}}, ".x.x.....x.x"},
    {1, {.shape = {2, 3}, .strides = {1, 4}}, ".xx..xx..xx."},
    {4, {.shape = {4, 2}, .strides = {1, 4}}, "....xxxxxxxx"},
};

static void set_where(float *m, const struct slice *s, char mark, float value)
{
    for (int i = 0; i < COUNT; i++)
        if (s->owned[i] == mark)
            m[i] = value;
}

/* Each of the slice's own elements is `factor` times its place. */
static void assert_matrix(const float *m, const struct slice *s, float factor, float others)
{
    for (int i = 0; i < COUNT; i++) {
        float wanted = s->owned[i] == 'x' ? factor * (float)i : others;
        ck_assert_msg(m[i] == wanted, "%s: element %d is %g, not %g", s->owned, i, m[i], wanted);
    }
}

START_TEST(only_an_imports_own_elements_change)
{
    static float m[COUNT];
    static array a;
    const struct slice *s = &slices[_i / BACKEND_COUNT];
    clarion_device *device = backend_device(_i % BACKEND_COUNT);
    void *mapped;
    for (int i = 0; i < COUNT; i++)
        m[i] = (float)i;
    a = s->array;
    clarion_tensor *t = import(device, &a, m + s->first);

    set_where(m, s, '.', 7);
    ASSERT_OK(clarion_add(device, t, t, &t));
    ASSERT_OK(clarion_tensor_map(device, t, CLARION_ACCESS_READ_WRITE, &mapped));
    ck_assert_ptr_eq(mapped, m + s->first);
    assert_matrix(m, s, 2, 7);

    for (int i = 0; i < COUNT; i++)
        m[i] = 3 * (float)i;
    ASSERT_OK(clarion_tensor_unmap(device, t));
    set_where(m, s, '.', 8);
    ASSERT_OK(clarion_add(device, t, t, &t));
    clarion_tensor_release(t);
    assert_matrix(m, s, 6, 8);
}
END_TEST

START_TEST(interleaved_imports_keep_each_others_writes)
{
    static float m[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    static array left = {.shape = {2, 2}, .strides = {4, 1}}, right;
    clarion_device *device = backend_device(0);
    right = left;
    clarion_tensor *a = import(device, &left, &m[0][0]), *b = import(device, &right, &m[0][2]);
    ASSERT_OK(clarion_add(device, a, a, &a));
    ASSERT_OK(clarion_tensor_write(device, b, (float[]){-1, -2, -3, -4}, 4 * sizeof(float)));

    /* One row has no gaps, and would be mapped to move it. */
    clarion_tensor *row = NULL, *moved = NULL;
    ASSERT_OK(clarion_slice_axis(device, a, 0, 1, 2, &row));
    ASSERT_OK(clarion_to(backend_device(1), row, CLARION_DTYPE_NONE, true, false, &moved));
    ASSERT_TENSOR(backend_device(1), keep(moved), "f32[1,2] 10 12", 0);
    clarion_tensor_release(row);
    clarion_tensor_release(a);
    clarion_tensor_release(b);
    ck_assert_mem_eq(m, ((float[]){2, 4, -1, -2, 10, 12, -3, -4}), sizeof m);
}
END_TEST

static void write_natively(cl_command_queue queue, cl_mem memory, float value)
{
    cl_int code =
        clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    ck_assert_int_eq(code, CL_SUCCESS);
}

/* On one handle, a host asks for the cl_mem only once. */
START_TEST(writes_through_the_cl_mem_reach_the_host_after_a_mapping)
{
    static float m[2][2] = {{1, 2}, {3, 4}};
    static array column = {.shape = {2, 1}, .strides = {2, 1}};
    clarion_device *device = backend_device(0);
    clarion_tensor *t = import(device, &column, m);
    cl_command_queue queue = NULL;
    cl_mem memory = NULL;
    ASSERT_OK(clarion_opencl_device_get_queue(device, NULL, NULL, &queue));
    ASSERT_OK(clarion_opencl_tensor_get_buffer(device, t, CLARION_ACCESS_READ_WRITE, &memory));

    void *mapped;
    for (int round = 5; round < 7; round++) {
        write_natively(queue, memory, (float)round);
        ASSERT_OK(clarion_tensor_map(device, t, CLARION_ACCESS_READ_WRITE, &mapped));
        ck_assert_float_eq(m[0][0], (float)round);
        ASSERT_OK(clarion_tensor_unmap(device, t));
    }
    write_natively(queue, memory, 7);
    clarion_tensor_release(t);
    ck_assert(m[0][0] == 7 && m[0][1] == 2 && m[1][0] == 3);
}
END_TEST

START_TEST(a_release_keeps_what_was_written_into_a_mapping)
{
    static float m[2][2] = {{1, 2}, {3, 4}};
    static array column = {.shape = {2, 1}, .strides = {2, 1}};
    clarion_device *device = backend_device(0);
    clarion_tensor *t = import(device, &column, m);
    void *mapped;
    ASSERT_OK(clarion_tensor_map(device, t, CLARION_ACCESS_READ_WRITE, &mapped));
    *(float *)mapped = 5;
    clarion_tensor_release(t);
    ck_assert(m[0][0] == 5 && m[0][1] == 2 && m[1][0] == 3);
}
END_TEST

static const char *const ways_in[] = {"wrapped", "imported", "imported with gaps"};

START_TEST(a_read_only_file_is_never_written)
{
    static const float values[] = {1, 2, 3, 4};
    static array a;
    path file = scratch_path(ways_in[_i]);
    file_write(file.text, values, sizeof values);
    int descriptor = open(file.text, O_RDONLY | O_CLOEXEC);
    float *data = mmap(NULL, sizeof values, PROT_READ, MAP_SHARED, descriptor, 0);
    ck_assert(data != MAP_FAILED && close(descriptor) == 0);

    clarion_device *device = backend_device(0);
    clarion_tensor *t = NULL, *sum = NULL, *moved = NULL;
    a = (array){.shape = {1, 2}, .strides = {4, _i == 2 ? 3 : 1}};
    if (_i == 0)
        ASSERT_OK(clarion_tensor_wrap(device, CLARION_F32, SHAPE(1, 2), data, sizeof values, NULL,
                                      NULL, &t));
    else
        t = import(device, &a, data);

    void *mapped;
    ASSERT_OK(clarion_add(device, t, t, &sum));
    ASSERT_OK(clarion_tensor_map(device, t, CLARION_ACCESS_READ, &mapped));
    ck_assert(((float *)mapped)[0] == 1 && ((float *)mapped)[1] == 2);
    ASSERT_OK(clarion_tensor_unmap(device, t));
    ASSERT_OK(clarion_to(backend_device(1), t, CLARION_DTYPE_NONE, true, false, &moved));
    clarion_tensor_release(t);
    ASSERT_TENSOR(device, keep(sum), _i == 2 ? "f32[1,2] 2 8" : "f32[1,2] 2 4", 0);
    ASSERT_TENSOR(backend_device(1), keep(moved), _i == 2 ? "f32[1,2] 1 4" : "f32[1,2] 1 2", 0);
    munmap(data, sizeof values);
}
END_TEST

Suite *test_suite(void)
{
    const char *imitation = getenv("TEST_IMITATION");
    imitate(imitation ? imitation : "discrete");
    Suite *suite = suite_create("host memory");
    TCase *imports = test_case_add(suite, "imports");
    tcase_add_loop_test(imports, only_an_imports_own_elements_change, 0,
                        BACKEND_COUNT * COUNT_OF(slices));
    tcase_add_test(imports, interleaved_imports_keep_each_others_writes);
    tcase_add_test(imports, writes_through_the_cl_mem_reach_the_host_after_a_mapping);
    tcase_add_test(imports, a_release_keeps_what_was_written_into_a_mapping);
    ADD_TABLE_TEST(test_case_add(suite, "files"), a_read_only_file_is_never_written, ways_in);
    return suite;
}
