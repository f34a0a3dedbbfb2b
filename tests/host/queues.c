/* Fences, deferred errors, and work that crosses handles and threads. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "harness/support.h"

/* Long enough that queued work is still running when the next call is made. */
enum { LONG = 1 << 18, ROUNDS = 20, THREAD_COUNT = 4 };

static clarion_tensor *divide_by_zero(clarion_device *device)
{
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_floor_divide(device, tensor_of(device, "i32 7 7"),
                                   tensor_of(device, "i32 2 0"), &y));
    return keep(y);
}

static clarion_tensor *long_zeros(clarion_device *device)
{
    static const int32_t zeros[LONG];
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_I32, SHAPE(LONG), zeros, sizeof zeros, &t));
    return t;
}

static clarion_status add_one(clarion_device *device, clarion_tensor *x, clarion_tensor **y)
{
    return clarion_apply_scalar(device, CLARION_OP_ADD, x, clarion_scalar_int(1), y);
}

static void assert_all(clarion_device *device, clarion_tensor *t, int32_t wanted)
{
    const int32_t *values = (const int32_t *)read_tensor(device, t).data;
    for (int i = 0; i < LONG; i++)
        if (values[i] != wanted)
            ck_abort_msg("element %d is %d, not %d", i, values[i], wanted);
}

START_TEST(polling_alone_reaches_a_fence)
{
    static int32_t values[LONG];
    clarion_device *device = backend_device(_i);
    clarion_tensor *x = keep(long_zeros(device));
    clarion_fence *fence = NULL;
    values[LONG - 1] = -1;
    ASSERT_OK(add_one(device, x, &x));
    ASSERT_OK(clarion_tensor_read_async(device, x, values, sizeof values));
    ASSERT_OK(clarion_fence_create(device, &fence));
    for (bool done = false; !done; sched_yield())
        ASSERT_OK(clarion_fence_poll(fence, &done));
    ASSERT_OK(clarion_fence_wait(fence));
    ASSERT_OK(clarion_fence_wait(fence));
    clarion_fence_release(fence);
    ck_assert_int_eq(values[LONG - 1], 1);
}
END_TEST

START_TEST(a_wait_outlasts_work_that_was_flushed)
{
    static int32_t values[LONG];
    clarion_device *device = backend_device(_i);
    clarion_tensor *x = keep(long_zeros(device));
    values[LONG - 1] = -1;
    ASSERT_OK(add_one(device, x, &x));
    ASSERT_OK(clarion_tensor_read_async(device, x, values, sizeof values));
    clarion_fence *fence = NULL;
    ASSERT_OK(clarion_fence_create(device, &fence)); /* It flushes, and leaves nothing to queue. */
    clarion_fence_release(fence);
    ASSERT_OK(clarion_device_sync(device));
    ck_assert_int_eq(values[LONG - 1], 1);
}
END_TEST

START_TEST(each_kind_of_wait_reports_a_deferred_error_once)
{
    clarion_device *device = backend_device(_i);
    divide_by_zero(device);
    divide_by_zero(device);
    ASSERT_OK(clarion_device_flush(device));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");
    ASSERT_OK(clarion_device_sync(device));

    int32_t values[2] = {-1, -1};
    ASSERT_FAILS(clarion_tensor_read(device, divide_by_zero(device), values, sizeof values),
                 CLARION_ERR_DIVZERO, "zero");
    ck_assert(values[0] == 3 && values[1] == 0);
    ASSERT_OK(clarion_device_sync(device));

    void *data;
    clarion_tensor *y = divide_by_zero(device);
    ASSERT_FAILS(clarion_tensor_map(device, y, CLARION_ACCESS_READ, &data), CLARION_ERR_DIVZERO,
                 "zero");
    ASSERT_TENSOR(device, y, "i32 3 0", 0);

    clarion_fence *fence = NULL;
    divide_by_zero(device);
    ASSERT_OK(clarion_fence_create(device, &fence));
    for (bool done = false; !done; sched_yield())
        ASSERT_OK(clarion_fence_poll(fence, &done));
    ASSERT_FAILS(clarion_fence_wait(fence), CLARION_ERR_DIVZERO, "zero");
    ASSERT_OK(clarion_fence_wait(fence));
    ASSERT_OK(clarion_device_sync(device));
    clarion_fence_release(fence);
}
END_TEST

START_TEST(an_error_is_neither_lost_nor_repeated_around_fences)
{
    clarion_device *device = backend_device(_i);
    clarion_fence *fence = NULL;
    divide_by_zero(device);
    ASSERT_OK(clarion_fence_create(device, &fence));
    clarion_fence_release(fence);
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");

    divide_by_zero(device);
    ASSERT_OK(clarion_fence_create(device, &fence));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");
    ASSERT_OK(clarion_fence_wait(fence));
    clarion_fence_release(fence);

    ASSERT_OK(clarion_fence_create(device, &fence));
    divide_by_zero(device);
    int reports = clarion_fence_wait(fence) == CLARION_ERR_DIVZERO;
    reports += clarion_device_sync(device) == CLARION_ERR_DIVZERO;
    clarion_fence_release(fence);
    ck_assert_int_eq(reports, 1);
}
END_TEST

static void index_out_of_range(clarion_device *device)
{
    clarion_tensor *inputs[] = {tensor_of(device, "i32 1 2"), tensor_of(device, "i64 2")};
    clarion_tensor *y = NULL;
    ASSERT_OK(run_op(device, "index_select", inputs, 2, &y, 1));
}

START_TEST(of_several_errors_the_first_is_reported)
{
    clarion_device *device = backend_device(_i);
    index_out_of_range(device);
    divide_by_zero(device);
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_INDEX, "index");
    divide_by_zero(device);
    index_out_of_range(device);
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");
    ASSERT_OK(clarion_device_sync(device));
}
END_TEST

START_TEST(a_deferred_error_stays_on_its_handle)
{
    clarion_device *device = backend_device(_i);
    clarion_device *other = sibling_of(device, NULL);
    ASSERT_TENSOR(other, divide_by_zero(device), "i32 3 0", 0);
    ASSERT_OK(clarion_device_sync(other));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");
    clarion_device_release(other);
}
END_TEST

START_TEST(a_handle_orders_after_another_handles_reads_and_writes)
{
    clarion_device *handles[] = {backend_device(_i), sibling_of(backend_device(_i), NULL)};
    clarion_tensor *x = keep(long_zeros(handles[0]));
    clarion_tensor *seen[ROUNDS] = {NULL};
    for (int round = 0; round < ROUNDS; round++) {
        clarion_device *reader = handles[round % 3 == 0];
        ASSERT_OK(add_one(reader, x, &seen[round]));
        ASSERT_OK(add_one(handles[round % 2], x, &x));
        keep(seen[round]);
    }
    for (int round = 0; round < ROUNDS; round++)
        assert_all(handles[0], seen[round], round + 1);
    assert_all(handles[1], x, ROUNDS);
    clarion_device_release(handles[1]);
}
END_TEST

START_TEST(memory_released_with_work_in_flight_is_not_reused_too_soon)
{
    clarion_device *device = backend_device(_i);
    clarion_device *other = sibling_of(device, NULL);
    clarion_tensor *y = long_zeros(device);
    for (int round = 0; round < ROUNDS; round++) {
        clarion_tensor *next = NULL;
        ASSERT_OK(add_one(round % 3 ? other : device, y, &next));
        clarion_tensor_release(y);
        y = next;
        clarion_tensor_release(long_zeros(round % 2 ? other : device));
    }
    clarion_device_release(other);
    assert_all(device, keep(y), ROUNDS);
}
END_TEST

typedef struct worker {
    pthread_t thread;
    clarion_device *shared; /* Used as it is, or else to open a handle beside it. */
    clarion_tensor *weight;
    int mistakes;
    bool has_own_handle;
    bool divides_by_zero;
} worker;

static bool round_is_right(const worker *w, clarion_device *device, int32_t round)
{
    int32_t divisor = w->divides_by_zero ? 0 : round + 1;
    int32_t got = -1;
    clarion_tensor *x = NULL;
    clarion_status status =
        clarion_tensor_from_host(device, CLARION_I32, SHAPE(1), &divisor, sizeof divisor, &x);
    if (status == CLARION_OK)
        status = clarion_floor_divide(device, w->weight, x, &x);
    if (status == CLARION_OK)
        status = clarion_tensor_read(device, x, &got, sizeof got);
    clarion_tensor_release(x);
    return divisor ? status == CLARION_OK && got == 1000 / divisor : status == CLARION_ERR_DIVZERO;
}

/* Check's assertions are not for other threads. */
static void *work(void *argument)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    worker *w = argument;
    /* Oclgrind aborts if two threads run kernels at once. */
    bool takes_turns = strstr(clarion_device_get_info(w->shared)->name, "Oclgrind");
    for (int32_t round = 0; round < 5 * ROUNDS; round++) {
        clarion_device *device = NULL;
        if (takes_turns)
            pthread_mutex_lock(&turn);
        if (w->has_own_handle)
            (void)clarion_device_open(clarion_device_get_info(w->shared)->id, NULL, &device);
        else
            device = clarion_device_retain(w->shared);
        w->mistakes += !round_is_right(w, device, round);
        clarion_device_release(device);
        if (takes_turns)
            pthread_mutex_unlock(&turn);
    }
    return NULL;
}

START_TEST(threads_share_a_weight_but_not_their_errors)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *weight = tensor_of(device, "i32 1000");
    worker workers[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (worker){
            .shared = device, .has_own_handle = i < 2, .divides_by_zero = i == 0, .weight = weight};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_msg(workers[i].mistakes == 0, "thread %d: %d mistakes", i, workers[i].mistakes);
}
END_TEST

/* A fence behind work that takes far longer to run than the calls below take to queue. */
static clarion_fence *fence_after_slow_work(clarion_device *device)
{
    clarion_tensor *x = test_is_small() ? tensor_of(device, "i32 0") : keep(long_zeros(device));
    clarion_fence *fence = NULL;
    for (int i = 0; i < (test_is_small() ? 1 : 2000); i++)
        ASSERT_OK(add_one(device, x, &x));
    ASSERT_OK(clarion_fence_create(device, &fence));
    /* A wait for the work before a fence may end just before the fence is passed. */
    ASSERT_OK(add_one(device, x, &x));
    return fence;
}

static void assert_passed(clarion_fence *fence)
{
    bool done = false;
    ASSERT_OK(clarion_fence_poll(fence, &done));
    clarion_fence_release(fence);
    ck_assert(done);
}

START_TEST(the_host_runs_at_most_4096_commands_ahead)
{
    static const int32_t zero;
    clarion_device *device = backend_device(0);
    clarion_tensor *x = tensor_of(device, "i32 0");
    clarion_fence *fence = fence_after_slow_work(device);
    for (int i = 0; i <= 4096; i++)
        ASSERT_OK(_i ? clarion_tensor_write_async(device, x, &zero, sizeof zero)
                     : add_one(device, x, &x));
    assert_passed(fence);
    ASSERT_TENSOR(device, x, _i ? "i32 0" : "i32 4097", 0);
}
END_TEST

START_TEST(freed_buffers_do_not_pile_up_behind_queued_work)
{
    clarion_device *device = sibling_of(backend_device(0), OPTIONS("pool_limit=0"));
    clarion_fence *fence = fence_after_slow_work(device);
    for (int i = 0; i < 3; i++) {
        clarion_tensor *t = NULL;
        ASSERT_OK(clarion_tensor_create(device, CLARION_U8, SHAPE(16 << 20), &t));
        clarion_tensor_release(t);
    }
    clarion_device_release(device);
    assert_passed(fence);
}
END_TEST

Suite *test_suite(void)
{
    const TTest *const tests[] = {
        polling_alone_reaches_a_fence,
        a_wait_outlasts_work_that_was_flushed,
        each_kind_of_wait_reports_a_deferred_error_once,
        an_error_is_neither_lost_nor_repeated_around_fences,
        of_several_errors_the_first_is_reported,
        a_deferred_error_stays_on_its_handle,
        a_handle_orders_after_another_handles_reads_and_writes,
        memory_released_with_work_in_flight_is_not_reused_too_soon,
        threads_share_a_weight_but_not_their_errors,
    };
    Suite *suite = suite_create("queues");
    TCase *queues = test_case_add(suite, "queues");
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tcase_add_loop_test(queues, tests[i], 0, BACKEND_COUNT);
    TCase *backlog = test_case_add(suite, "backlog");
    /* An interpreter takes the writes alone, since so many launches would take it minutes. */
    tcase_add_loop_test(backlog, the_host_runs_at_most_4096_commands_ahead, test_is_small(), 2);
    tcase_add_test(backlog, freed_buffers_do_not_pile_up_behind_queued_work);
    return suite;
}
