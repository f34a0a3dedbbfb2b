/* Eight threads on one device. scripts/sanitize runs this under ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>

#include "faults/cases.h"

enum { THREAD_COUNT = 8 };

static baseline baselines[MAX_CASES];
static clarion_device *shared[MAX_CASES];
static pthread_barrier_t start;

typedef struct worker {
    pthread_t thread;
    int number;
    clarion_tensor *weight;
    clarion_message failure;
} worker;

static void ignore_line(void *user, clarion_log_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

/* One tensor that all threads read, and the calls that act on the whole device. */
static clarion_status share_the_rest(const worker *w, clarion_device *device, bool *is_right)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    clarion_log_set(ignore_line, NULL, CLARION_LOG_DEBUG);
    TRY(clarion_device_memory_usage(device, &usage));
    if (w->number == 0)
        TRY(clarion_device_trim(device));

    float value = 0;
    clarion_tensor *y = NULL;
    TRY(clarion_apply_scalar(device, CLARION_OP_ADD, w->weight, clarion_scalar_int(w->number), &y));
    clarion_status status = clarion_tensor_read(device, y, &value, sizeof value);
    clarion_tensor_release(y);
    *is_right = value == (float)(100 + w->number);
    return status;
}

static bool runs_correctly(worker *w, int index, int schedule)
{
    clarion_device *device = NULL;
    clarion_message failure = {"the results are wrong"};
    clarion_status status = CLARION_OK;
    if (w->number % 2)
        status = fault_case_open(fault_case_at(index), schedule, &device);
    else
        device = clarion_device_retain(shared[index]);

    bool is_right = false;
    if (status == CLARION_OK && baseline_repeat(&baselines[index], device, &failure) == WAS_RIGHT)
        status = share_the_rest(w, device, &is_right);
    if (!is_right)
        message_set(&w->failure, "%s: %s", fault_case_at(index)->name,
                    status == CLARION_OK ? failure.text : clarion_last_error());
    clarion_device_release(device);
    return is_right;
}

static int schedule_of(int index)
{
    return index % SCHEDULE_COUNT;
}

/* Half of the threads share a handle. Groups of four race for the same kernel. */
static void *work(void *argument)
{
    worker *w = argument;
    pthread_barrier_wait(&start);
    for (int turn = 0; turn < 3 * fault_case_count(); turn++) {
        int index = (turn + w->number / 4 * fault_case_count() / 2) % fault_case_count();
        if (!runs_correctly(w, index, schedule_of(index)))
            break;
    }
    return NULL;
}

static void open_shared_handles(void)
{
    for (int i = 0; i < fault_case_count(); i++)
        ASSERT_OK(fault_case_open(fault_case_at(i), schedule_of(i), &shared[i]));
}

static void close_shared_handles(void)
{
    for (int i = 0; i < fault_case_count(); i++)
        clarion_device_release(shared[i]);
}

START_TEST(eight_threads_get_what_one_does)
{
    open_shared_handles();
    for (int i = 0; i < fault_case_count(); i++)
        baseline_record(&baselines[i], fault_case_at(i), shared[i]);
    close_shared_handles();

    /* A new context, without kernels. The shared handles write one trace. */
    setenv("CLARION_TRACE", scratch_path("trace.json").text, true);
    open_shared_handles();
    unsetenv("CLARION_TRACE");

    worker workers[THREAD_COUNT];
    clarion_tensor *weight = tensor_of(shared[0], "f32 100");
    pthread_barrier_init(&start, NULL, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (worker){.number = i, .weight = weight};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&start);

    close_shared_handles();
    for (int i = 0; i < fault_case_count(); i++)
        baseline_end(&baselines[i]);
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_msg(!workers[i].failure.text[0], "thread %d: %s", i, workers[i].failure.text);
}
END_TEST

static void *open_and_close(void *argument)
{
    worker *w = argument;
    pthread_barrier_wait(&start);
    for (int round = 0; round < 3; round++) {
        clarion_device *device = NULL;
        if (clarion_device_open(NULL, NULL, &device) != CLARION_OK)
            message_set(&w->failure, "%s", clarion_last_error());
        clarion_device_release(device);
    }
    return NULL;
}

/* It runs first, so the threads also race to load the plugins and to find the devices. */
START_TEST(eight_threads_start_the_library)
{
    worker workers[THREAD_COUNT] = {0};
    pthread_barrier_init(&start, NULL, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, open_and_close, &workers[i]), 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&start);
    for (int i = 0; i < THREAD_COUNT; i++)
        ck_assert_msg(!workers[i].failure.text[0], "thread %d: %s", i, workers[i].failure.text);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("threads");
    TCase *threads = test_case_add(suite, "threads");
    tcase_add_test(threads, eight_threads_start_the_library);
    tcase_add_test(threads, eight_threads_get_what_one_does);
    return suite;
}
