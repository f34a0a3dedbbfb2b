/* <clarion/opencl.h>: a host's own queues and buffers. */
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "interop/native.h"

static clarion_status try_wrap(cl_mem memory, int64_t count, int64_t offset, clarion_tensor **t)
{
    return clarion_opencl_tensor_wrap(host.device, CLARION_F32, &count, NULL, 1, offset, memory, t);
}

static clarion_tensor *wrap(cl_mem memory, int64_t count, int64_t offset)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(try_wrap(memory, count, offset, &t));
    return keep(t);
}

static cl_mem buffer_of(clarion_device *device, clarion_tensor *t, clarion_access access)
{
    cl_mem memory = NULL;
    ASSERT_OK(clarion_opencl_tensor_get_buffer(device, t, access, &memory));
    return memory;
}

static cl_mem four_floats(cl_mem_flags flags)
{
    return native_buffer(flags, (float[]){1, 2, 3, 4}, 4 * sizeof(float));
}

static void enqueue_fill(cl_command_queue queue, cl_mem memory, float value, size_t count)
{
    ASSERT_CL(clEnqueueFillBuffer(queue, memory, &value, sizeof value, 0, count * sizeof value, 0,
                                  NULL, NULL));
}

/* Handles. */

START_TEST(a_handle_has_the_callers_objects)
{
    cl_context context;
    cl_device_id id;
    cl_command_queue queue;
    ASSERT_OK(clarion_opencl_device_get_queue(host.device, &context, &id, &queue));
    ck_assert(context == host.context && id == host.id && queue == host.queue);
    ck_assert_ptr_eq(clarion_device_get_info(host.device),
                     clarion_device_get_info(test_device(ON_CPU_SCHEDULE)));
}
END_TEST

START_TEST(a_handle_keeps_its_queue_and_context_alive)
{
    cl_context context = clCreateContext(NULL, 1, &host.id, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, host.id, 0, NULL);
    clarion_device *device = NULL;
    ASSERT_OK(clarion_opencl_device_open(queue, OPTIONS("schedule=gpu"), &device));
    ASSERT_CL(clReleaseCommandQueue(queue));
    ASSERT_CL(clReleaseContext(context));

    ck_assert_str_eq(clarion_device_get_setting(device, 0)->value, "gpu");
    ASSERT_TENSOR(device, tensor_of(device, "f32 1 2"), "f32 1 2", 0);
    clarion_device_release(device);
}
END_TEST

static cl_uint references_to(cl_command_queue queue)
{
    cl_uint count = 0;
    ASSERT_CL(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

START_TEST(a_refused_handle_leaves_the_queue_to_the_caller)
{
    cl_command_queue queue = native_queue(native_context(), 0);
    cl_uint before = references_to(queue);
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_opencl_device_open(queue, OPTIONS("schedule=fast"), &device),
                 CLARION_ERR_VALUE, "fast");
    ck_assert_ptr_null(device);
    ck_assert_uint_eq(references_to(queue), before);
    native_handle(queue);
}
END_TEST

START_TEST(handles_share_tensors_within_a_context_alone)
{
    clarion_tensor *x = tensor_of(host.device, "f32 1 2");
    ASSERT_TENSOR(native_handle(native_queue(host.context, 0)), x, "f32 1 2", 0);

    clarion_device *strangers[] = {native_handle(native_queue(native_context(), 0)),
                                   test_device(ON_CPU_SCHEDULE)};
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        clarion_tensor *y = NULL;
        ASSERT_FAILS(clarion_clone(strangers[i], x, &y), CLARION_ERR_VALUE, "the caller's context");
        ASSERT_OK(clarion_to(strangers[i], x, CLARION_DTYPE_NONE, true, false, &y));
        ASSERT_TENSOR(strangers[i], keep(y), "f32 1 2", 0);
    }
}
END_TEST

START_TEST(a_queue_on_clarions_own_context_joins_its_handles)
{
    clarion_device *own = test_device(ON_CPU_SCHEDULE);
    cl_context context;
    ASSERT_OK(clarion_opencl_device_get_queue(own, &context, NULL, NULL));
    ASSERT_TENSOR(native_handle(native_queue(context, 0)), tensor_of(own, "f32 5"), "f32 5", 0);
}
END_TEST

enum { PAST_THE_BACKLOG = 5000 };

static void queue_many_writes(clarion_device *device, clarion_tensor *x)
{
    static const float seven = 7;
    for (int i = 0; i < PAST_THE_BACKLOG; i++)
        ASSERT_OK(clarion_tensor_write_async(device, x, &seven, sizeof seven));
}

/* Directly, or on another handle whose work follows that of the queue. */
START_TEST(a_full_queue_behind_a_user_event_does_not_deadlock)
{
    clarion_device *device = _i ? sibling_of(test_device(ON_CPU_SCHEDULE), NULL) : host.device;
    clarion_device *gated = _i ? test_device(ON_CPU_SCHEDULE) : host.device;
    cl_context context;
    cl_command_queue queue;
    ASSERT_OK(clarion_opencl_device_get_queue(gated, &context, NULL, &queue));
    clarion_tensor *x = tensor_of(gated, "f32 0");
    cl_event gate = clCreateUserEvent(context, NULL);
    ASSERT_CL(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    queue_many_writes(device, x);
    ASSERT_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    ASSERT_TENSOR(device, x, "f32 7", 0);
    ASSERT_CL(clReleaseEvent(gate));
    if (_i)
        clarion_device_release(device);
}
END_TEST

START_TEST(the_callers_queue_is_bounded_too)
{
    clarion_device *device = native_handle(host.queue);
    clarion_tensor *x = tensor_of(device, "f32 0");
    native_pause(host.queue);
    queue_many_writes(device, x);
    ck_assert(!native_is_paused());
}
END_TEST

/* A driver that has no such queues or devices leaves nothing to refuse. */

START_TEST(an_out_of_order_queue_is_refused)
{
    cl_command_queue queue =
        clCreateCommandQueue(host.context, host.id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!queue)
        return;
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_opencl_device_open(queue, NULL, &device), CLARION_ERR_UNSUPPORTED,
                 "out of order");
    clReleaseCommandQueue(queue);
}
END_TEST

START_TEST(a_sub_device_is_refused)
{
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part;
    cl_uint most = 0;
    clGetDeviceInfo(host.id, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most, &most, NULL);
    if (most == 0 || clCreateSubDevices(host.id, one_unit, 1, &part, NULL) != CL_SUCCESS)
        return;
    cl_context context = clCreateContext(NULL, 1, &part, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, part, 0, NULL);
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_opencl_device_open(queue, NULL, &device), CLARION_ERR_UNSUPPORTED,
                 "sub-device");
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    clReleaseDevice(part);
}
END_TEST

START_TEST(another_backend_has_no_opencl_objects)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *t = NULL;
    cl_mem memory = four_floats(0);
    ASSERT_FAILS(clarion_opencl_device_get_queue(device, NULL, NULL, NULL), CLARION_ERR_UNSUPPORTED,
                 "no OpenCL device");
    ASSERT_FAILS(clarion_opencl_tensor_wrap(device, CLARION_F32, NULL, NULL, 0, 0, memory, &t),
                 CLARION_ERR_UNSUPPORTED, "no OpenCL device");
    ASSERT_FAILS(clarion_opencl_tensor_get_buffer(device, tensor_of(device, "f32 1"),
                                                  CLARION_ACCESS_READ, &memory),
                 CLARION_ERR_UNSUPPORTED, "no OpenCL device");
}
END_TEST

/* The caller's buffers. */

START_TEST(work_runs_in_place_and_in_order_with_the_callers)
{
    cl_mem memory = four_floats(0);
    clarion_tensor *x = wrap(memory, 2, 1);
    ASSERT_OK(clarion_neg(host.device, x, &x));
    ASSERT_FLOATS(memory, 1, -2, -3, 4);
    uint64_t requests = usage_of(host.device).requests;

    native_pause(host.queue);
    enqueue_fill(host.queue, memory, 7, 2);
    ASSERT_OK(clarion_neg(host.device, x, &x));
    ASSERT_FLOATS(memory, 7, -7, 3, 4);
    ck_assert_uint_eq(usage_of(host.device).requests, requests);
    ck_assert_ptr_eq(buffer_of(host.device, x, CLARION_ACCESS_READ), memory);
}
END_TEST

START_TEST(a_wrap_may_have_any_view_within_the_buffer)
{
    cl_mem memory = four_floats(0);
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_opencl_tensor_wrap(host.device, CLARION_F32, (int64_t[]){2, 2}, SHAPE(-1, 2),
                                         1, memory, &t));
    ASSERT_TENSOR(host.device, keep(t), "f32[2,2] 2 4 1 3", 0);
    ASSERT_FAILS(try_wrap(memory, 4, 1, &t), CLARION_ERR_SHAPE, "buffer of 4 elements");
    ASSERT_FAILS(try_wrap(memory, 1, -1, &t), CLARION_ERR_SHAPE, "outside");
    ASSERT_FAILS(try_wrap(NULL, 1, 0, &t), CLARION_ERR_VALUE, "NULL");
    ck_assert_ptr_null(buffer_of(host.device, wrap(NULL, 0, 0), CLARION_ACCESS_READ));
}
END_TEST

static void CL_CALLBACK note_destruction(cl_mem memory, void *is_destroyed)
{
    (void)memory;
    *(atomic_bool *)is_destroyed = true;
}

START_TEST(a_wrap_holds_one_reference)
{
    static atomic_bool is_destroyed;
    cl_mem memory = clCreateBuffer(host.context, CL_MEM_COPY_HOST_PTR, 4, &(float){3}, NULL);
    ASSERT_CL(clSetMemObjectDestructorCallback(memory, note_destruction, &is_destroyed));
    clarion_tensor *t = NULL;
    ASSERT_FAILS(try_wrap(memory, 2, 0, &t), CLARION_ERR_SHAPE, NULL);
    ASSERT_OK(try_wrap(memory, 1, 0, &t));
    ASSERT_CL(clReleaseMemObject(memory));
    ck_assert(!is_destroyed);
    ASSERT_TENSOR(host.device, t, "f32 3", 0);

    clarion_tensor_release(t);
    for (int tries = 0; !is_destroyed && tries < 10000; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    ck_assert(is_destroyed);
}
END_TEST

START_TEST(a_read_only_buffer_is_never_written)
{
    cl_mem memory = four_floats(CL_MEM_READ_ONLY);
    clarion_tensor *x = wrap(memory, 2, 0), *y = NULL;
    void *data;
    ASSERT_OK(clarion_neg(host.device, x, &y));
    ASSERT_TENSOR(host.device, keep(y), "f32 -1 -2", 0);
    ASSERT_FAILS(clarion_neg(host.device, y, &x), CLARION_ERR_VALUE, "read-only");
    ASSERT_FAILS(clarion_tensor_write(host.device, x, (float[]){0, 0}, 8), CLARION_ERR_VALUE,
                 "read-only");
    ASSERT_FAILS(clarion_tensor_map(host.device, x, CLARION_ACCESS_WRITE, &data), CLARION_ERR_VALUE,
                 "read-only");
    ASSERT_FLOATS(memory, 1, 2, 3, 4);
}
END_TEST

START_TEST(a_buffer_that_the_host_cannot_access_serves_ops)
{
    clarion_tensor *x = wrap(four_floats(CL_MEM_HOST_NO_ACCESS), 2, 0), *y = NULL;
    float values[2];
    ASSERT_FAILS(clarion_tensor_read(host.device, x, values, sizeof values), CLARION_ERR_DEVICE,
                 "CL_INVALID_OPERATION");
    ASSERT_OK(clarion_neg(host.device, x, &x));
    ASSERT_OK(clarion_neg(host.device, x, &y));
    ASSERT_TENSOR(host.device, keep(y), "f32 1 2", 0);
}
END_TEST

START_TEST(an_unfit_buffer_is_refused)
{
    clarion_tensor *t = NULL;
    ASSERT_FAILS(try_wrap(four_floats(CL_MEM_WRITE_ONLY), 4, 0, &t), CLARION_ERR_UNSUPPORTED,
                 "CL_MEM_WRITE_ONLY");

    static float floats[4];
    ASSERT_FAILS(try_wrap(native_buffer(CL_MEM_USE_HOST_PTR, (char *)floats + 1, 8), 2, 0, &t),
                 CLARION_ERR_VALUE, "multiple of 4");

    clarion_device *own = test_device(ON_CPU_SCHEDULE);
    ASSERT_FAILS(try_wrap(buffer_of(own, tensor_of(own, "f32 1"), CLARION_ACCESS_READ), 1, 0, &t),
                 CLARION_ERR_VALUE, "another OpenCL context");

    cl_image_desc size = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_mem image =
        clCreateImage(host.context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &size, NULL, NULL);
    if (image) {
        ASSERT_FAILS(try_wrap(image, 1, 0, &t), CLARION_ERR_VALUE, "image");
        clReleaseMemObject(image);
    }
    ck_assert_ptr_null(t);
}
END_TEST

/* Shifting a long row onto itself smears its first element, unless all of it is read first. */
enum { ROW_LENGTH = 1 << 14, SUB_BUFFER_START = 1024 };
static const char *const aliases[] = {"a second wrap", "a sub-buffer", "our own buffer, wrapped"};

START_TEST(overlapping_wraps_are_read_before_they_are_written)
{
    static float values[SUB_BUFFER_START + ROW_LENGTH];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)i;
    cl_mem whole = native_buffer(0, values, sizeof values);
    clarion_tensor *all = wrap(whole, COUNT_OF(values), 0);
    if (_i == 2) {
        clarion_tensor *ours = NULL;
        ASSERT_OK(clarion_clone(host.device, all, &ours));
        all = keep(ours);
        whole = buffer_of(host.device, all, CLARION_ACCESS_READ_WRITE);
    }
    clarion_tensor *x = NULL;
    ASSERT_OK(clarion_slice_axis(host.device, all, 0, 0, ROW_LENGTH, &x));
    size_t start = SUB_BUFFER_START * sizeof(float);
    size_t bytes = ROW_LENGTH * sizeof(float);
    clarion_tensor *y = _i == 1 ? wrap(native_sub_buffer(whole, start, bytes), ROW_LENGTH, 0)
                                : wrap(whole, ROW_LENGTH, SUB_BUFFER_START);
    ASSERT_OK(clarion_neg(host.device, keep(x), &y));

    const float *got = (const float *)read_tensor(host.device, y).data;
    for (int i = 0; i < ROW_LENGTH; i++)
        if (got[i] != (float)-i)
            ck_abort_msg("%s: element %d is %g", aliases[_i], i, got[i]);
}
END_TEST

START_TEST(disjoint_wraps_of_one_buffer_need_no_temporary)
{
    cl_mem memory = four_floats(0);
    clarion_tensor *y = wrap(memory, 2, 2);
    uint64_t requests = usage_of(host.device).requests;
    ASSERT_OK(clarion_neg(host.device, wrap(memory, 2, 0), &y));
    ASSERT_FLOATS(memory, 1, 2, -1, -2);
    ck_assert_uint_eq(usage_of(host.device).requests, requests);
}
END_TEST

/* Our buffers. */

START_TEST(a_buffer_that_was_handed_out_is_never_reused)
{
    clarion_tensor *x = NULL;
    ASSERT_OK(clarion_device_trim(host.device));
    ASSERT_OK(clarion_tensor_from_host(host.device, CLARION_F32, SHAPE(2), (float[]){1, 2}, 8, &x));
    cl_mem memory = buffer_of(host.device, x, CLARION_ACCESS_READ);
    ASSERT_CL(clRetainMemObject(memory));
    clarion_tensor_release(x);
    ck_assert_uint_eq(usage_of(host.device).live_bytes + usage_of(host.device).pooled_bytes, 0);

    tensor_of(host.device, "f32 8 9");
    ASSERT_FLOATS(memory, 1, 2);
    ASSERT_CL(clReleaseMemObject(memory));
}
END_TEST

START_TEST(asking_for_a_buffer_orders_the_callers_work_among_handles)
{
    cl_command_queue queue = native_queue(host.context, 0);
    clarion_device *other = native_handle(queue);
    clarion_tensor *x = tensor_of(other, "f32 1 2");
    cl_mem copy = four_floats(0);

    /* The caller reads after another handle has written. */
    native_pause(queue);
    static const float written[] = {5, 6};
    ASSERT_OK(clarion_tensor_write_async(other, x, written, sizeof written));
    ASSERT_CL(clEnqueueCopyBuffer(host.queue, buffer_of(host.device, x, CLARION_ACCESS_READ), copy,
                                  0, 0, sizeof written, 0, NULL, NULL));
    ASSERT_FLOATS(copy, 5, 6, 3, 4);

    /* Another handle reads after the caller has written. */
    static float read[2];
    native_pause(host.queue);
    enqueue_fill(host.queue, buffer_of(host.device, x, CLARION_ACCESS_WRITE), 9, 2);
    ASSERT_OK(clarion_tensor_read_async(other, x, read, sizeof read));
    ASSERT_OK(clarion_device_sync(other));
    ck_assert(read[0] == 9 && read[1] == 9);
}
END_TEST

START_TEST(a_buffer_that_cannot_be_used_is_withheld)
{
    clarion_tensor *x = tensor_of(host.device, "f32 1");
    cl_mem memory = NULL;
    void *data;
    ASSERT_FAILS(clarion_opencl_tensor_get_buffer(host.device, x, 0, &memory), CLARION_ERR_VALUE,
                 "clarion_access");
    ASSERT_FAILS(clarion_opencl_tensor_get_buffer(host.device, tensor_of(host.device, "2.5"),
                                                  CLARION_ACCESS_READ, &memory),
                 CLARION_ERR_VALUE, "host scalar");
    ASSERT_OK(clarion_tensor_map(host.device, x, CLARION_ACCESS_READ, &data));
    ASSERT_FAILS(clarion_opencl_tensor_get_buffer(host.device, x, CLARION_ACCESS_READ, &memory),
                 CLARION_ERR_VALUE, "mapped");
    ck_assert_ptr_null(memory);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("opencl interop");
    TCase *handles = native_case_add(suite, "handles");
    tcase_add_test(handles, a_handle_has_the_callers_objects);
    tcase_add_test(handles, a_handle_keeps_its_queue_and_context_alive);
    tcase_add_test(handles, a_refused_handle_leaves_the_queue_to_the_caller);
    tcase_add_test(handles, handles_share_tensors_within_a_context_alone);
    tcase_add_test(handles, a_queue_on_clarions_own_context_joins_its_handles);
    /* Oclgrind runs a queue within clFlush(), which ordering two handles calls. */
    bool blocks_in_flush =
        strstr(clarion_device_get_info(test_device(ON_CPU_SCHEDULE))->name, "Oclgrind");
    tcase_add_loop_test(handles, a_full_queue_behind_a_user_event_does_not_deadlock, 0,
                        blocks_in_flush ? 1 : 2);
    if (!blocks_in_flush)
        tcase_add_test(handles, the_callers_queue_is_bounded_too);
    tcase_add_test(handles, an_out_of_order_queue_is_refused);
    tcase_add_test(handles, a_sub_device_is_refused);
    tcase_add_test(handles, another_backend_has_no_opencl_objects);

    TCase *buffers = native_case_add(suite, "buffers");
    tcase_add_test(buffers, work_runs_in_place_and_in_order_with_the_callers);
    tcase_add_test(buffers, a_wrap_may_have_any_view_within_the_buffer);
    tcase_add_test(buffers, a_wrap_holds_one_reference);
    tcase_add_test(buffers, a_read_only_buffer_is_never_written);
    tcase_add_test(buffers, a_buffer_that_the_host_cannot_access_serves_ops);
    tcase_add_test(buffers, an_unfit_buffer_is_refused);
    ADD_TABLE_TEST(buffers, overlapping_wraps_are_read_before_they_are_written, aliases);
    tcase_add_test(buffers, disjoint_wraps_of_one_buffer_need_no_temporary);
    tcase_add_test(buffers, a_buffer_that_was_handed_out_is_never_reused);
    tcase_add_test(buffers, asking_for_a_buffer_orders_the_callers_work_among_handles);
    tcase_add_test(buffers, a_buffer_that_cannot_be_used_is_withheld);
    return suite;
}
