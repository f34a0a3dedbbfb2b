/* What happens when device memory runs out, when queued work fails, and when the device is lost. */
#include <CL/cl.h>
#include <string.h>

#include "faults/allocator.h"
#include "faults/imitate.h"
#include "harness/support.h"

#define MIB ((int64_t)1 << 20)

static const fault_controls *controls;
static clarion_device *device, *sibling;

static void open_handles(void)
{
    ASSERT_OK(clarion_device_open(NULL, OPTIONS("math=builtin"), &device));
    sibling = sibling_of(device, OPTIONS("math=builtin"));
}

static void close_handles(void)
{
    controls->arm(DRIVER_IS_SOUND, 0, 0);
    controls->limit_memory(0, false);
    allocator_watch(false);
    harness_release_tensors();
    clarion_device_release(sibling);
    clarion_device_release(device);
    device = sibling = NULL;
}

/* A test that fails skips its teardown. */
static void set_up(void)
{
    close_handles();
    open_handles();
}

static void tear_down(void)
{
    close_handles();
    ck_assert_int_eq(controls->references(), 0);
}

static clarion_status double_in_place(clarion_device *handle, clarion_tensor *x)
{
    return clarion_add(handle, x, x, &x);
}

/* Device memory. */

typedef enum first_use { BY_A_KERNEL, BY_A_WRITE, BY_A_READ, BY_A_MAP, USE_COUNT } first_use;

static clarion_status use(clarion_tensor *t, first_use how)
{
    static char bytes[4 * MIB];
    size_t size = (size_t)clarion_tensor_numel(t);
    void *mapped;
    if (how == BY_A_KERNEL)
        return double_in_place(clarion_tensor_device(t), t);
    if (how == BY_A_WRITE)
        return clarion_tensor_write(device, t, bytes, size);
    if (how == BY_A_READ)
        return clarion_tensor_read(device, t, bytes, size);
    TRY(clarion_tensor_map(device, t, CLARION_ACCESS_READ, &mapped));
    return clarion_tensor_unmap(device, t);
}

static clarion_status use_and_release(clarion_device *handle, int64_t bytes, first_use how)
{
    clarion_tensor *t;
    TRY(clarion_tensor_create(handle, CLARION_U8, &bytes, 1, &t));
    clarion_status status = use(t, how);
    clarion_tensor_release(t);
    return status;
}

/* The pooled buffer still has work in flight, so releasing it is not enough. */
START_TEST(the_pool_gives_way)
{
    controls->limit_memory(4 * MIB, _i / USE_COUNT % 2);
    ASSERT_OK(use_and_release(_i / USE_COUNT / 2 ? sibling : device, 3 * MIB, BY_A_KERNEL));
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 3 * MIB);
    ASSERT_OK(use_and_release(device, 2 * MIB, _i % USE_COUNT));
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 2 * MIB);
    ASSERT_OK(clarion_device_sync(device));
}
END_TEST

START_TEST(memory_that_is_really_full_is_an_error_until_some_is_freed)
{
    controls->limit_memory(4 * MIB, _i / USE_COUNT);
    clarion_tensor *held = NULL;
    ASSERT_OK(clarion_tensor_create(device, CLARION_U8, SHAPE(3 * MIB), &held));
    ASSERT_OK(use(held, BY_A_KERNEL));
    clarion_status status = use_and_release(device, 2 * MIB, _i % USE_COUNT);
    clarion_tensor_release(held);
    ASSERT_FAILS(status, CLARION_ERR_MEMORY, "CL_MEM_OBJECT_ALLOCATION_FAILURE");
    ASSERT_OK(use_and_release(device, 2 * MIB, _i % USE_COUNT));
    ASSERT_OK(clarion_device_sync(device));
}
END_TEST

/* Queued work. */

enum { WAIT_COUNT = 4 };

static clarion_status wait_by(int kind, clarion_tensor *x)
{
    float value;
    void *mapped;
    clarion_fence *fence;
    if (kind == 0)
        return clarion_device_sync(device);
    if (kind == 1)
        return clarion_tensor_read(device, x, &value, sizeof value);
    if (kind == 2) {
        TRY(clarion_tensor_map(device, x, CLARION_ACCESS_READ, &mapped));
        return clarion_tensor_unmap(device, x);
    }
    TRY(clarion_fence_create(device, &fence));
    clarion_status status = clarion_fence_wait(fence);
    clarion_fence_release(fence);
    return status;
}

START_TEST(each_wait_reports_one_failed_launch_among_many_once)
{
    clarion_tensor *x = tensor_of(device, "f32 0");
    controls->arm(DRIVER_ABORTS, 70, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    for (int i = 0; i < 500; i++)
        ASSERT_OK(double_in_place(device, x));
    ASSERT_OK(clarion_device_sync(sibling));
    ASSERT_FAILS(wait_by(_i, x), CLARION_ERR_MEMORY, "for elementwise");
    ASSERT_OK(wait_by(_i, x));
}
END_TEST

START_TEST(queued_work_that_runs_out_of_resources_spares_a_device_that_still_works)
{
    clarion_tensor *x = tensor_of(device, "f32 0"), *kept = tensor_of(device, "f32 3");
    ASSERT_OK(use_and_release(device, MIB, BY_A_KERNEL));
    controls->arm(DRIVER_ABORTS, 0, CL_OUT_OF_RESOURCES);
    ASSERT_OK(double_in_place(device, x));
    ASSERT_FAILS(wait_by(_i, x), CLARION_ERR_MEMORY, "CL_OUT_OF_RESOURCES");
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 0);
    ASSERT_OK(double_in_place(sibling, kept));
    ASSERT_TENSOR(device, kept, "f32 6", 0);
}
END_TEST

/* Whichever call is refused, it is tried again or reported as a lack of memory. */
START_TEST(a_call_that_runs_out_of_resources_spares_the_device)
{
    clarion_tensor *x = tensor_of(device, "f32 0");
    ASSERT_OK(use_and_release(device, 1, BY_A_KERNEL));
    const char *victim = "";
    for (long spared = 0; victim; spared++) {
        ASSERT_OK(clarion_device_trim(device));
        controls->arm(DRIVER_REFUSES, spared, CL_OUT_OF_RESOURCES);
        clarion_status status = use_and_release(device, 1, BY_A_KERNEL);
        status = status == CLARION_OK ? wait_by(_i, x) : status;
        victim = controls->victim();
        controls->arm(DRIVER_IS_SOUND, 0, 0);
        ck_assert_msg(status == CLARION_OK || status == CLARION_ERR_MEMORY, "%s: %s", victim,
                      clarion_last_error());
        ASSERT_OK(clarion_device_sync(device));
    }
}
END_TEST

START_TEST(a_failure_is_kept_without_memory_to_keep_its_event)
{
    static const float zero;
    clarion_tensor *y = tensor_sized(device, CLARION_F32, SHAPE(1));
    controls->arm(DRIVER_ABORTS, 0, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    allocator_watch(true);
    allocator_arm(0);
    ASSERT_OK(clarion_tensor_write_async(device, y, &zero, sizeof zero));
    ck_assert(allocator_has_struck());
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_MEMORY, "for a write");
}
END_TEST

START_TEST(a_failure_that_no_wait_reports_is_logged)
{
    log_capture(CLARION_LOG_WARNING);
    controls->arm(DRIVER_ABORTS, 0, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ASSERT_OK(use_and_release(sibling, 1, BY_A_KERNEL));
    close_handles();
    ck_assert_ptr_nonnull(log_find("CL_MEM_OBJECT_ALLOCATION_FAILURE"));
}
END_TEST

START_TEST(a_wait_that_fails_leaves_a_deferred_error_to_the_next)
{
    clarion_tensor *zero = tensor_of(device, "i32 0");
    const char *victim = "";
    for (long spared = 0; victim; spared++) {
        ASSERT_OK(clarion_floor_divide(device, zero, zero, &zero));
        controls->arm(DRIVER_REFUSES, spared, CL_INVALID_OPERATION);
        int reports = wait_by(_i ? WAIT_COUNT - 1 : 0, NULL) == CLARION_ERR_DIVZERO;
        victim = controls->victim();
        controls->arm(DRIVER_IS_SOUND, 0, 0);
        for (int i = 0; i < 2; i++)
            reports += clarion_device_sync(device) == CLARION_ERR_DIVZERO;
        ck_assert_msg(reports == 1, "%d reports after %s failed", reports, victim);
    }
}
END_TEST

START_TEST(events_do_not_pile_up_without_a_wait)
{
    clarion_tensor *x = tensor_of(device, "f32 0");
    for (int i = 0; i < 1000; i++)
        ASSERT_OK(clarion_tensor_write(device, x, &(float){0}, sizeof(float)));
    ck_assert_int_lt(controls->references(), 100);
}
END_TEST

/* By OpenCL's memory model, asking for an event's state does not make its results visible. */
START_TEST(a_poll_says_done_only_after_a_wait)
{
    clarion_fence *fence;
    bool done = false;
    ASSERT_OK(clarion_fence_create(device, &fence));
    ASSERT_OK(clarion_device_sync(device));
    controls->arm(DRIVER_REFUSES, 1, CL_INVALID_OPERATION);
    ASSERT_FAILS(clarion_fence_poll(fence, &done), CLARION_ERR_DEVICE, "polling a fence");
    ck_assert_str_eq(controls->victim(), "clWaitForEvents");
    ck_assert(!done);
    ASSERT_OK(clarion_fence_poll(fence, &done));
    ck_assert(done);
    clarion_fence_release(fence);
}
END_TEST

/* A lost device. */

#define ASSERT_LOST(call) ASSERT_FAILS(call, CLARION_ERR_DEVICE, "the device was lost")

static void assert_all_calls_fail(clarion_device *handle, clarion_tensor *x, clarion_fence *fence)
{
    static float values[4];
    clarion_tensor *y = NULL;
    clarion_device *another;
    void *mapped;
    bool done;
    ASSERT_LOST(clarion_tensor_create(handle, CLARION_F32, SHAPE(1), &y));
    ASSERT_LOST(clarion_tensor_wrap(handle, CLARION_F32, SHAPE(4), values, 16, NULL, NULL, &y));
    ASSERT_LOST(double_in_place(handle, x));
    ASSERT_LOST(clarion_matmul(handle, x, x, CLARION_DTYPE_NONE, &y));
    ASSERT_LOST(clarion_tensor_write(handle, x, values, sizeof values));
    ASSERT_LOST(clarion_tensor_read(handle, x, values, sizeof values));
    ASSERT_LOST(clarion_tensor_map(handle, x, CLARION_ACCESS_READ, &mapped));
    ASSERT_LOST(clarion_device_flush(handle));
    ASSERT_LOST(clarion_device_sync(handle));
    ASSERT_LOST(clarion_fence_poll(fence, &done));
    ASSERT_LOST(clarion_fence_wait(fence));
    ASSERT_LOST(clarion_fence_create(handle, &fence));
    ASSERT_LOST(clarion_device_open(clarion_device_get_info(handle)->id, NULL, &another));
    ck_assert_ptr_null(y);
}

/* The handle that finds out need not be the one whose work failed. */
START_TEST(a_lost_device_refuses_everything_until_it_is_opened_anew)
{
    float values[4];
    clarion_fence *fence = NULL;
    clarion_tensor *x = tensor_of(device, "f32[2,2] 1");
    ASSERT_OK(use_and_release(device, 1, BY_A_KERNEL));
    ASSERT_OK(clarion_fence_create(device, &fence));

    controls->arm(_i ? DRIVER_IS_LOST : DRIVER_RESETS, 0, CL_OUT_OF_RESOURCES);
    ck_assert_int_eq(double_in_place(device, x), _i ? CLARION_ERR_DEVICE : CLARION_OK);
    ASSERT_LOST(clarion_tensor_read(sibling, x, values, sizeof values));
    controls->arm(DRIVER_IS_SOUND, 0, 0);
    assert_all_calls_fail(device, x, fence);
    assert_all_calls_fail(sibling, x, fence);
    clarion_fence_release(fence);

    tear_down();
    open_handles();
    x = tensor_of(device, "f32 1");
    ASSERT_OK(double_in_place(device, x));
    ASSERT_TENSOR(device, x, "f32 2", 0);
}
END_TEST

START_TEST(a_failure_that_spreads_to_another_handle_is_judged_by_its_cause)
{
    float value;
    bool is_reset = _i;
    clarion_tensor *x = tensor_of(device, "f32 1");
    controls->arm(DRIVER_SPREADS, 0,
                  is_reset ? CL_DEVICE_NOT_AVAILABLE : CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ASSERT_OK(double_in_place(device, x));
    ASSERT_FAILS(clarion_tensor_read(sibling, x, &value, sizeof value), CLARION_ERR_DEVICE,
                 is_reset ? "CL_DEVICE_NOT_AVAILABLE" : "for a barrier");
    controls->arm(DRIVER_IS_SOUND, 0, 0);
    if (is_reset) {
        ASSERT_LOST(clarion_device_sync(sibling));
        return;
    }
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_MEMORY, "for elementwise");
    ASSERT_OK(double_in_place(sibling, x));
    ASSERT_TENSOR(sibling, x, "f32 2", 0);
}
END_TEST

/* As when one of CLBlast's earlier kernels fails, whose events Clarion never sees. */
START_TEST(a_failure_with_no_known_cause_loses_the_device)
{
    clarion_tensor *x = tensor_of(device, "f32 1");
    controls->arm(DRIVER_ABORTS, 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    ASSERT_OK(double_in_place(device, x));
    ASSERT_LOST(clarion_device_sync(device));
}
END_TEST

/* The probe has compiled a program by then, which is waiting to go into the disk cache. */
START_TEST(a_loss_while_opening_leaves_nothing_held)
{
    clarion_message folder;
    message_set(&folder, "cache_dir=%s", scratch_path("cache").text);
    close_handles();
    controls->arm(DRIVER_RESETS, 0, CL_OUT_OF_RESOURCES);
    ASSERT_LOST(clarion_device_open(NULL, OPTIONS("math=auto", folder.text), &device));
    ck_assert_int_eq(controls->references(), 0);
}
END_TEST

Suite *test_suite(void)
{
    controls = imitate_faulty();
    Suite *suite = suite_create("recovery");
    TCase *c = test_case_add(suite, "recovery");
    tcase_add_checked_fixture(c, set_up, tear_down);
    tcase_add_loop_test(c, the_pool_gives_way, 0, 4 * USE_COUNT);
    tcase_add_loop_test(c, memory_that_is_really_full_is_an_error_until_some_is_freed, 0,
                        2 * USE_COUNT);
    tcase_add_loop_test(c, each_wait_reports_one_failed_launch_among_many_once, 0, WAIT_COUNT);
    tcase_add_loop_test(c, queued_work_that_runs_out_of_resources_spares_a_device_that_still_works,
                        0, WAIT_COUNT);
    tcase_add_loop_test(c, a_call_that_runs_out_of_resources_spares_the_device, 0, WAIT_COUNT);
    tcase_add_test(c, a_failure_is_kept_without_memory_to_keep_its_event);
    tcase_add_test(c, a_failure_that_no_wait_reports_is_logged);
    tcase_add_loop_test(c, a_wait_that_fails_leaves_a_deferred_error_to_the_next, 0, 2);
    tcase_add_test(c, events_do_not_pile_up_without_a_wait);
    tcase_add_test(c, a_poll_says_done_only_after_a_wait);
    tcase_add_loop_test(c, a_lost_device_refuses_everything_until_it_is_opened_anew, 0, 2);
    tcase_add_loop_test(c, a_failure_that_spreads_to_another_handle_is_judged_by_its_cause, 0, 2);
    tcase_add_test(c, a_failure_with_no_known_cause_loses_the_device);
    tcase_add_test(c, a_loss_while_opening_leaves_nothing_held);
    return suite;
}
