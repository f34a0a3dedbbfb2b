/* <clarion/dlpack.h>, with a producer and a consumer in C. */
#include <clarion/dlpack.h>
#include <pthread.h>
#include <string.h>

#if !__has_include(<dlpack/dlpack.h>)
#error "the tests need DLPack: install libdlpack-dev, and configure again"
#endif

#include "interop/dlpack_versioned.h"
#include "interop/native.h"

/* Four f32 values, and what its deleter has seen. */
static struct {
    DLManagedTensor managed;
    DLManagedTensorVersioned versioned;
    int64_t shape[1], strides[1];
    float values[4], values_at_deletion[4];
    int deletions;
    bool was_paused;
    pthread_t deleting_thread;
} producer;

static void note_deletion(DLManagedTensor *managed)
{
    (void)managed;
    memcpy(producer.values_at_deletion, producer.values, sizeof producer.values);
    producer.deleting_thread = pthread_self();
    producer.was_paused = native_is_paused();
    producer.deletions++;
}

static DLTensor *produce(void)
{
    memcpy(producer.values, (float[]){1, 2, 3, 4}, sizeof producer.values);
    producer.shape[0] = 4;
    producer.strides[0] = 1;
    producer.deletions = 0;
    producer.managed = (DLManagedTensor){
        {producer.values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, producer.shape, producer.strides, 0},
        .deleter = note_deletion,
    };
    return &producer.managed.dl_tensor;
}

static clarion_tensor *import(clarion_device *device, DLManagedTensor *managed)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_dlpack_import(device, managed, &t));
    return t;
}

static DLManagedTensor *export(clarion_device *device, clarion_tensor *t,
                               clarion_dlpack_memory memory)
{
    DLManagedTensor *managed = NULL;
    ASSERT_OK(clarion_dlpack_export(device, t, memory, &managed));
    return managed;
}

/* Importing. */

START_TEST(an_import_lasts_as_its_last_view_does)
{
    clarion_device *device = backend_device(_i);
    DLTensor *given = produce();
    given->byte_offset = 3 * sizeof(float);
    producer.shape[0] = 2;
    producer.strides[0] = -2;
    clarion_tensor *x = import(device, &producer.managed), *view = NULL;
    ASSERT_TENSOR(device, x, "f32 4 2", 0);
    ASSERT_OK(clarion_slice_axis(device, x, 0, 1, 2, &view));
    clarion_tensor_release(x);
    ck_assert_int_eq(producer.deletions, 0);

    ASSERT_OK(clarion_neg(device, view, &view));
    clarion_tensor_release(view);
    ck_assert_int_eq(producer.deletions, 1);
    ck_assert_mem_eq(producer.values_at_deletion, ((float[]){1, -2, 3, 4}), sizeof producer.values);
}
END_TEST

static const DLDeviceType kinds[] = {kDLCPU, kDLOpenCL};

START_TEST(the_deleter_runs_after_the_work_and_on_the_releasing_thread)
{
    DLTensor *given = produce();
    given->device.device_type = kinds[_i];
    given->strides = NULL;
    if (kinds[_i] == kDLOpenCL)
        given->data = native_buffer(0, producer.values, sizeof producer.values);
    clarion_tensor *x = import(host.device, &producer.managed), *y = NULL;

    /* Another handle than the one that imported it reads it. */
    cl_command_queue queue = native_queue(host.context, 0);
    clarion_device *reader = native_handle(queue);
    ASSERT_OK(clarion_neg(reader, x, &y)); /* So that no compile outlasts the pause. */
    native_pause(queue);
    ASSERT_OK(clarion_neg(reader, x, &y));

    clarion_tensor_release(x);
    ck_assert_int_eq(producer.deletions, 1);
    ck_assert(!producer.was_paused);
    ck_assert(pthread_equal(producer.deleting_thread, pthread_self()));
    ASSERT_TENSOR(reader, keep(y), "f32 -1 -2 -3 -4", 0);
}
END_TEST

static void divide_by_zero(clarion_device *device)
{
    clarion_tensor *zero = tensor_of(device, "i32 0");
    ASSERT_OK(clarion_floor_divide(device, zero, zero, &zero));
}

START_TEST(ending_an_import_leaves_a_deferred_error_to_the_next_wait)
{
    clarion_device *device = backend_device(_i);
    produce();
    clarion_tensor *x = import(device, &producer.managed);
    ASSERT_OK(clarion_neg(device, x, &x));
    divide_by_zero(device);
    clarion_tensor_release(x);
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, NULL);
}
END_TEST

START_TEST(unused_fields_may_hold_anything)
{
    DLTensor *given = produce();
    producer.shape[0] = 1;
    producer.strides[0] = INT64_MIN;
    producer.managed.deleter = NULL;
    clarion_tensor *one = import(host.device, &producer.managed);
    ASSERT_TENSOR(host.device, one, "f32 1", 0);
    clarion_tensor_release(one);

    produce();
    producer.shape[0] = 0;
    given->data = NULL;
    clarion_tensor_release(import(host.device, &producer.managed));
    ck_assert_int_eq(producer.deletions, 1);
}
END_TEST

static void assert_refused(clarion_status status, const char *words)
{
    clarion_tensor *t = NULL;
    ASSERT_FAILS(clarion_dlpack_import(host.device, &producer.managed, &t), status, words);
    ck_assert(!t && producer.deletions == 0);
}

START_TEST(a_refused_import_stays_the_callers)
{
    produce()->device.device_type = kDLCUDA;
    assert_refused(CLARION_ERR_UNSUPPORTED, "device type is 2");
    produce()->dtype = (DLDataType){kDLUInt, 32, 1};
    assert_refused(CLARION_ERR_DTYPE, "code 1, 32 bits");
    produce()->dtype.lanes = 4;
    assert_refused(CLARION_ERR_DTYPE, "4 lanes");
    produce()->ndim = -1;
    assert_refused(CLARION_ERR_SHAPE, "ndim is -1");
    produce()->ndim = 13;
    assert_refused(CLARION_ERR_SHAPE, "rank 13");
    produce()->shape = NULL;
    assert_refused(CLARION_ERR_VALUE, "shape is NULL");
    produce()->shape[0] = -4;
    assert_refused(CLARION_ERR_SHAPE, "-4");
    produce()->strides[0] = INT64_MAX;
    assert_refused(CLARION_ERR_SHAPE, "too much memory");
    produce()->data = NULL;
    assert_refused(CLARION_ERR_VALUE, "data is NULL");
    produce()->byte_offset = 2;
    assert_refused(CLARION_ERR_VALUE, "multiple of 4");

    DLTensor *given = produce();
    given->device.device_type = kDLOpenCL;
    given->data = native_buffer(0, NULL, sizeof producer.values);
    given->byte_offset = 2;
    assert_refused(CLARION_ERR_VALUE, "byte_offset is 2");
    given->byte_offset = 4;
    assert_refused(CLARION_ERR_SHAPE, "outside its buffer");
}
END_TEST

/* Exporting. */

static const struct {
    clarion_dtype dtype;
    uint8_t code, bits;
} types[] = {
    {CLARION_BOOL, 6, 8}, {CLARION_U8, 1, 8},   {CLARION_I8, 0, 8},   {CLARION_I16, 0, 16},
    {CLARION_I32, 0, 32}, {CLARION_I64, 0, 64}, {CLARION_F16, 2, 16}, {CLARION_BF16, 4, 16},
    {CLARION_F32, 2, 32}, {CLARION_F64, 2, 64}, {CLARION_C64, 5, 64}, {CLARION_C128, 5, 128},
};

START_TEST(every_dtype_makes_the_round_trip)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_sized(device, types[_i].dtype, SHAPE(3));
    DLManagedTensor *managed = export(device, x, CLARION_DLPACK_CPU);
    DLDataType got = managed->dl_tensor.dtype;
    ck_assert(got.code == types[_i].code && got.bits == types[_i].bits && got.lanes == 1);
    ck_assert_int_eq(clarion_tensor_dtype(keep(import(device, managed))), types[_i].dtype);
}
END_TEST

START_TEST(an_export_to_the_host_holds_the_buffer_until_its_deleter)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_of(device, "f32 1 2 3 4"), *y = NULL;
    clarion_tensor *x = view_of(base, "2", "-2", 3);
    DLManagedTensor *managed = export(device, x, CLARION_DLPACK_CPU), *second = NULL;
    const DLTensor *got = &managed->dl_tensor;
    ck_assert(got->device.device_type == kDLCPU && got->ndim == 1 && got->byte_offset == 0);
    ck_assert(got->shape[0] == 2 && got->strides[0] == -2);
    float *data = got->data;
    ck_assert(data[0] == 4 && data[-2] == 2);
    data[-2] = 7;

    ASSERT_FAILS(clarion_neg(device, base, &y), CLARION_ERR_VALUE, "export a clone");
    ASSERT_FAILS(clarion_tensor_unmap(device, x), CLARION_ERR_VALUE, "exported");
    ASSERT_FAILS(clarion_dlpack_export(device, x, CLARION_DLPACK_CPU, &second), CLARION_ERR_VALUE,
                 "exported");
    managed->deleter(managed);
    ASSERT_TENSOR(device, base, "f32 1 7 3 4", 0);
}
END_TEST

START_TEST(an_exported_cl_mem_is_ready_on_any_queue_and_outlives_the_handle)
{
    clarion_device *device = NULL;
    clarion_tensor *base = NULL, *x = NULL;
    ASSERT_OK(clarion_opencl_device_open(native_queue(host.context, 0), NULL, &device));
    ASSERT_OK(clarion_neg(device, tensor_of(host.device, "f32 1 2 3 4"), &base));
    ASSERT_OK(clarion_slice_axis(device, base, 0, 1, 3, &x));
    DLManagedTensor *managed = export(device, x, CLARION_DLPACK_OPENCL);
    clarion_tensor_release(x);
    clarion_tensor_release(base);
    clarion_device_release(device);

    ck_assert_int_eq(managed->dl_tensor.device.device_type, kDLOpenCL);
    ck_assert_uint_eq(managed->dl_tensor.byte_offset, sizeof(float));
    ASSERT_FLOATS(managed->dl_tensor.data, -1, -2, -3, -4);
    ASSERT_TENSOR(host.device, keep(import(host.device, managed)), "f32 -2 -3", 0);
}
END_TEST

static const clarion_dlpack_memory memories[] = {CLARION_DLPACK_CPU, CLARION_DLPACK_OPENCL};

START_TEST(an_export_is_a_wait)
{
    clarion_tensor *x = tensor_of(host.device, "f32 1");
    DLManagedTensor *managed = NULL;
    divide_by_zero(host.device);
    ASSERT_FAILS(clarion_dlpack_export(host.device, x, memories[_i], &managed), CLARION_ERR_DIVZERO,
                 NULL);
    ck_assert_ptr_null(managed);
    ASSERT_TENSOR(host.device, x, "f32 1", 0);
}
END_TEST

START_TEST(an_empty_export_has_no_data)
{
    clarion_tensor *x = view_of(tensor_of(host.device, "f32 1 2"), "0", "1", 1);
    DLManagedTensor *managed = export(host.device, x, memories[_i]);
    ck_assert_ptr_null(managed->dl_tensor.data);
    ck_assert_int_eq(clarion_tensor_numel(keep(import(host.device, managed))), 0);
}
END_TEST

START_TEST(an_impossible_export_is_refused)
{
    clarion_device *reference = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(reference, "f32 1");
    DLManagedTensor *managed = NULL;
    ASSERT_FAILS(clarion_dlpack_export(reference, x, CLARION_DLPACK_OPENCL, &managed),
                 CLARION_ERR_UNSUPPORTED, "no OpenCL device");
    ASSERT_FAILS(clarion_dlpack_export(reference, x, 2, &managed), CLARION_ERR_VALUE, "2 is no");
    ASSERT_FAILS(clarion_dlpack_export(host.device, x, CLARION_DLPACK_CPU, &managed),
                 CLARION_ERR_VALUE, "is on reference");
    ck_assert_ptr_null(managed);
}
END_TEST

/* The versioned struct. */

static void note_versioned_deletion(DLManagedTensorVersioned *managed)
{
    ck_assert_ptr_eq(managed, &producer.versioned);
    note_deletion(NULL);
}

static DLManagedTensorVersioned *produce_versioned(DLDeviceType kind, uint64_t flags)
{
    DLTensor *given = produce();
    given->device.device_type = kind;
    if (kind == kDLOpenCL)
        given->data = native_buffer(0, producer.values, sizeof producer.values);
    producer.versioned =
        (DLManagedTensorVersioned){{1, 99}, NULL, note_versioned_deletion, flags, *given};
    return &producer.versioned;
}

static clarion_tensor *import_versioned(DLManagedTensorVersioned *managed)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_dlpack_import_versioned(host.device, managed, &t));
    return t;
}

/* Export it, and see that the struct has the flags `wanted`. */
static DLManagedTensorVersioned *export_versioned(clarion_tensor *t, clarion_dlpack_memory memory,
                                                  uint64_t asked, uint64_t wanted)
{
    DLManagedTensorVersioned *managed = NULL;
    ASSERT_OK(clarion_dlpack_export_versioned(host.device, t, memory, asked, &managed));
    ck_assert(managed->version.major == 1 && managed->version.minor == 0);
    ck_assert_uint_eq(managed->flags, wanted);
    return managed;
}

START_TEST(a_versioned_tensor_is_writable_both_ways)
{
    clarion_tensor *x = import_versioned(produce_versioned(kDLCPU, CLARION_DLPACK_COPY));
    ck_assert(!clarion_tensor_is_read_only(x));
    ASSERT_OK(clarion_neg(host.device, x, &x));
    DLManagedTensorVersioned *managed = export_versioned(x, CLARION_DLPACK_CPU, 0, 0);
    clarion_tensor_release(x);
    ((float *)managed->dl_tensor.data)[1] = 7;
    ck_assert_int_eq(producer.deletions, 0);
    managed->deleter(managed);
    ck_assert_int_eq(producer.deletions, 1);
    const float *got = producer.values_at_deletion;
    ck_assert(got[0] == -1 && got[1] == 7 && got[2] == -3 && got[3] == -4);
}
END_TEST

START_TEST(no_write_reaches_a_read_only_import_or_its_views)
{
    clarion_device *device = host.device;
    clarion_tensor *x = import_versioned(produce_versioned(kinds[_i], CLARION_DLPACK_READ_ONLY));
    clarion_tensor *targets[] = {x, NULL};
    ASSERT_OK(clarion_tensor_view(x, (int64_t[]){2}, (int64_t[]){-2}, 1, 3, &targets[1]));
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        clarion_tensor *t = targets[i];
        size_t bytes = (size_t)clarion_tensor_numel(t) * sizeof(float);
        void *data;
        cl_mem memory;
        DLManagedTensor *unversioned;
        ck_assert(clarion_tensor_is_read_only(t));
        ASSERT_FAILS(clarion_neg(device, t, &t), CLARION_ERR_VALUE, "read-only");
        ASSERT_FAILS(clarion_tensor_write(device, t, (float[4]){0}, bytes), CLARION_ERR_VALUE,
                     "read-only");
        ASSERT_FAILS(clarion_tensor_map(device, t, CLARION_ACCESS_WRITE, &data), CLARION_ERR_VALUE,
                     "read-only");
        ASSERT_FAILS(clarion_opencl_tensor_get_buffer(device, t, CLARION_ACCESS_WRITE, &memory),
                     CLARION_ERR_VALUE, "read-only");
        for (size_t m = 0; m < COUNT_OF(memories); m++)
            ASSERT_FAILS(clarion_dlpack_export(device, t, memories[m], &unversioned),
                         CLARION_ERR_VALUE, "versioned export");
    }
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_neg(device, x, &y));
    ASSERT_TENSOR(device, keep(y), "f32 -1 -2 -3 -4", 0);
    ck_assert(!clarion_tensor_is_read_only(y));
    clarion_tensor_release(x);
    clarion_tensor_release(targets[1]);
    ck_assert_int_eq(producer.deletions, 1);
}
END_TEST

START_TEST(an_export_is_read_only_if_its_tensor_is_or_if_asked)
{
    clarion_tensor *imported =
        import_versioned(produce_versioned(kDLCPU, CLARION_DLPACK_READ_ONLY));
    clarion_tensor *own = tensor_of(host.device, "f32 1 2 3 4");
    DLManagedTensorVersioned *exports[] = {
        export_versioned(imported, memories[_i], 0, CLARION_DLPACK_READ_ONLY),
        export_versioned(own, memories[_i], CLARION_DLPACK_READ_ONLY, CLARION_DLPACK_READ_ONLY),
    };
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        clarion_tensor *back = import_versioned(exports[i]);
        ck_assert(clarion_tensor_is_read_only(back));
        ASSERT_TENSOR(host.device, back, "f32 1 2 3 4", 0);
        clarion_tensor_release(back);
    }
    ck_assert(!clarion_tensor_is_read_only(own));
    clarion_tensor_release(imported);
}
END_TEST

START_TEST(a_copy_is_writable_and_leaves_its_tensor_free)
{
    clarion_tensor *x = import_versioned(produce_versioned(kDLCPU, CLARION_DLPACK_READ_ONLY));
    clarion_tensor *copy = keep(import_versioned(
        export_versioned(x, memories[_i], CLARION_DLPACK_COPY, CLARION_DLPACK_COPY)));
    ASSERT_OK(clarion_neg(host.device, copy, &copy));
    ASSERT_TENSOR(host.device, copy, "f32 -1 -2 -3 -4", 0);
    ASSERT_TENSOR(host.device, x, "f32 1 2 3 4", 0);
    clarion_tensor_release(x);
    ck_assert_int_eq(producer.deletions, 1);
}
END_TEST

START_TEST(an_unknown_version_or_flag_is_refused)
{
    clarion_tensor *t = NULL;
    DLManagedTensorVersioned *managed = produce_versioned(kDLCPU, 1 << 20);
    ASSERT_FAILS(clarion_dlpack_import_versioned(host.device, managed, &t), CLARION_ERR_UNSUPPORTED,
                 "0x100000");
    managed->version.major = 2;
    ASSERT_FAILS(clarion_dlpack_import_versioned(host.device, managed, &t), CLARION_ERR_UNSUPPORTED,
                 "version is 2.99");
    ck_assert(!t && producer.deletions == 0);
    ASSERT_FAILS(clarion_dlpack_export_versioned(host.device, tensor_of(host.device, "f32 1"),
                                                 CLARION_DLPACK_CPU, 4, &managed),
                 CLARION_ERR_VALUE, "0x4");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dlpack");
    TCase *imports = native_case_add(suite, "imports");
    tcase_add_loop_test(imports, an_import_lasts_as_its_last_view_does, 0, BACKEND_COUNT);
    ADD_TABLE_TEST(imports, the_deleter_runs_after_the_work_and_on_the_releasing_thread, kinds);
    tcase_add_loop_test(imports, ending_an_import_leaves_a_deferred_error_to_the_next_wait, 0,
                        BACKEND_COUNT);
    tcase_add_test(imports, unused_fields_may_hold_anything);
    tcase_add_test(imports, a_refused_import_stays_the_callers);

    TCase *exports = native_case_add(suite, "exports");
    ADD_TABLE_TEST(exports, every_dtype_makes_the_round_trip, types);
    tcase_add_loop_test(exports, an_export_to_the_host_holds_the_buffer_until_its_deleter, 0,
                        BACKEND_COUNT);
    tcase_add_test(exports, an_exported_cl_mem_is_ready_on_any_queue_and_outlives_the_handle);
    ADD_TABLE_TEST(exports, an_export_is_a_wait, memories);
    ADD_TABLE_TEST(exports, an_empty_export_has_no_data, memories);
    tcase_add_test(exports, an_impossible_export_is_refused);

    TCase *versioned = native_case_add(suite, "versioned");
    tcase_add_test(versioned, a_versioned_tensor_is_writable_both_ways);
    ADD_TABLE_TEST(versioned, no_write_reaches_a_read_only_import_or_its_views, kinds);
    ADD_TABLE_TEST(versioned, an_export_is_read_only_if_its_tensor_is_or_if_asked, memories);
    ADD_TABLE_TEST(versioned, a_copy_is_writable_and_leaves_its_tensor_free, memories);
    tcase_add_test(versioned, an_unknown_version_or_flag_is_refused);
    return suite;
}
