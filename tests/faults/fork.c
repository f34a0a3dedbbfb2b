/* A forked child has none of the driver's threads, nor of its parent's. It must not wait for one.
 */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/support.h"

static void assert_child_passed(pid_t child)
{
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    ck_assert_msg(status == 0, "the child %s", WIFEXITED(status) ? "was not refused" : "hung");
}

static bool blames_the_fork(clarion_status status)
{
    return status == CLARION_ERR_DEVICE && strstr(clarion_last_error(), "fork");
}

#ifdef HAVE_CLBLAST
/* Its tensors exist and its kernel is built, so nothing on the way would fail by chance. */
START_TEST(a_product_by_clblast_is_refused)
{
    clarion_device *device = sibling_of(backend_device(0), OPTIONS("gemm=clblast"));
    clarion_tensor *x = tensor_of(device, "f32[8,8] 1"), *y = tensor_of(device, "f32[8,8] 0");
    clarion_device_release(device);
    ASSERT_OK(clarion_matmul(device, x, x, CLARION_DTYPE_NONE, &y));
    ASSERT_OK(clarion_device_sync(device));
    pid_t child = fork();
    if (child == 0) {
        die_if_hung();
        _exit(!blames_the_fork(clarion_matmul(device, x, x, CLARION_DTYPE_NONE, &y)));
    }
    assert_child_passed(child);
}
END_TEST
#endif

static sem_t is_inside, may_leave;

static void stall(void *user, clarion_log_level level, const char *text)
{
    (void)level;
    if (strstr(text, user)) {
        sem_post(&is_inside);
        sem_wait(&may_leave);
    }
}

/* It warns of this folder while it holds the device's lock, and the log's. */
static void *open_a_handle(void *unused)
{
    clarion_device *device = NULL;
    (void)clarion_device_open(NULL, OPTIONS("cache_dir=/dev/null/stall"), &device);
    clarion_device_release(device);
    return unused;
}

/* Following the tensor's owner takes the device's lock, while this holds the tensor's. */
static void *use_a_tensor(void *tensor)
{
    clarion_tensor *x = tensor;
    (void)clarion_add(test_device(ON_GPU_SCHEDULE), x, x, &x);
    return NULL;
}

static bool child_is_refused(clarion_device *device, clarion_tensor *x)
{
    float value;
    void *mapped;
    clarion_device *other = NULL;
    clarion_memory_usage usage = {.size = sizeof usage};
    die_if_hung();
    clarion_log_set(NULL, NULL, CLARION_LOG_OFF);
    return blames_the_fork(clarion_device_open(NULL, NULL, &other)) &&
           blames_the_fork(clarion_add(device, x, x, &x)) &&
           blames_the_fork(clarion_tensor_read(device, x, &value, sizeof value)) &&
           blames_the_fork(clarion_tensor_map(device, x, CLARION_ACCESS_READ, &mapped)) &&
           clarion_device_memory_usage(device, &usage) == CLARION_OK &&
           clarion_device_open("reference", NULL, &other) == CLARION_OK;
}

START_TEST(locks_that_other_threads_held_do_not_stop_the_child)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    clarion_tensor *x = tensor_of(device, "f32 1");
    pthread_t opener, user;
    test_device(ON_GPU_SCHEDULE);
    sem_init(&is_inside, 0, 0);
    sem_init(&may_leave, 0, 0);
    clarion_log_set(stall, "/stall", CLARION_LOG_WARNING);
    ck_assert_int_eq(pthread_create(&opener, NULL, open_a_handle, NULL), 0);
    sem_wait(&is_inside);
    ck_assert_int_eq(pthread_create(&user, NULL, use_a_tensor, x), 0);
    usleep(100000); /* Nothing shows that it has got there. If it has not, less is tested. */

    pid_t child = fork();
    if (child == 0)
        _exit(!child_is_refused(device, x));
    sem_post(&may_leave);
    pthread_join(opener, NULL);
    pthread_join(user, NULL);
    clarion_log_set(NULL, NULL, CLARION_LOG_OFF);
    assert_child_passed(child);
    ASSERT_TENSOR(device, x, "f32 2", 0);
}
END_TEST

/* It runs first. */
START_TEST(a_child_forked_before_the_first_use_has_the_device)
{
    pid_t child = fork();
    if (child == 0) {
        clarion_device *device;
        _exit(clarion_device_open(NULL, OPTIONS("math=builtin"), &device) != CLARION_OK ||
              clarion_device_sync(device) != CLARION_OK);
    }
    int status = -1;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fork");
    TCase *children = test_case_add(suite, "children");
    tcase_add_test(children, a_child_forked_before_the_first_use_has_the_device);
    tcase_add_test(children, locks_that_other_threads_held_do_not_stop_the_child);
#ifdef HAVE_CLBLAST
    tcase_add_test(children, a_product_by_clblast_is_refused);
#endif
    return suite;
}
