/*
 * Each OpenCL call and each allocation fails in turn while the plugins are loaded and the devices
 * found. That happens once in a process, so each trial is a fork.
 */
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/allocator.h"
#include "faults/imitate.h"
#include "harness/support.h"

static const fault_controls *controls;

enum { CHILD_PASSED, CHILD_FAILED, CHILD_MET_NO_FAULT };

static int count_usable_devices(void)
{
    size_t count = 0;
    int usable = 0;
    const clarion_device_info *info;
    if (clarion_device_count(&count) != CLARION_OK)
        return -1;
    for (size_t i = 0; i < count; i++)
        usable += clarion_device_describe(i, &info) == CLARION_OK && !info->unusable;
    return usable;
}

/* A code of 0 fails malloc(). */
static int run_child(int code, long spared, int wanted)
{
    size_t count;
    controls->arm(code ? DRIVER_REFUSES : DRIVER_IS_SOUND, spared, code);
    allocator_arm(code ? -1 : spared);
    allocator_watch(true);
    clarion_status status = clarion_device_count(&count);
    allocator_watch(false);
    const char *victim = allocator_has_struck() ? "malloc" : controls->victim();
    controls->arm(DRIVER_IS_SOUND, 0, 0);

    bool is_explained = status == CLARION_OK ||
                        (status == CLARION_ERR_MEMORY && strstr(clarion_last_error(), "memory"));
    int usable = count_usable_devices();
    if (is_explained && usable == wanted)
        return victim ? CHILD_PASSED : CHILD_MET_NO_FAULT;
    printf("after %s failed: %s, and then %d usable devices of %d\n", victim ? victim : "nothing",
           clarion_status_name(status), usable, wanted);
    return CHILD_FAILED;
}

static int exit_status_of(pid_t child)
{
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

/* The children inherit started drivers, which can still answer queries. */
static void start_drivers(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0, devices;
    ck_assert_int_eq(clGetPlatformIDs(COUNT_OF(platforms), platforms, &count), CL_SUCCESS);
    for (cl_uint i = 0; i < count && i < COUNT_OF(platforms); i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &devices);
}

static const int codes[] = {0, CL_OUT_OF_HOST_MEMORY, CL_INVALID_OPERATION};

START_TEST(no_single_failure_hides_a_device)
{
    start_drivers();
    pid_t child = fork();
    if (child == 0)
        _exit(count_usable_devices());
    int wanted = exit_status_of(child);
    ck_assert_int_ge(wanted, 2);

    long spared = 0;
    for (int status = CHILD_PASSED; status == CHILD_PASSED; spared++) {
        child = fork();
        if (child == 0)
            _exit(run_child(codes[_i], spared, wanted));
        status = exit_status_of(child);
        ck_assert_msg(status != CHILD_FAILED, "code %d, after %ld others", codes[_i], spared);
    }
    printf("code %d: %ld trials\n", codes[_i], spared - 1);
    ck_assert_int_gt(spared, 10);
}
END_TEST

Suite *test_suite(void)
{
    controls = imitate_faulty();
    Suite *suite = suite_create("discovery");
    ADD_TABLE_TEST(test_case_add(suite, "discovery"), no_single_failure_hides_a_device, codes);
    return suite;
}
