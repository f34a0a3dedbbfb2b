/*
 * Each OpenCL call, each queued command and each allocation fails in turn, in every case. A trial
 * starts on a newly opened device, so that it includes the building of its kernels.
 */
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

#include <clarion/opencl.h>

#include "core/options.h"
#include "faults/allocator.h"
#include "faults/cases.h"
#include "faults/imitate.h"

static const fault_controls *controls;

typedef struct hazard {
    const char *name;
    driver_fault fault; /* DRIVER_IS_SOUND if it is malloc() that fails. */
    int code;
    const char *status, *cause; /* What a failure must be, and what its message must hold. */
} hazard;

/* The first is an error after which Clarion never retries. */
static const hazard hazards[] = {
    {"a refusal", DRIVER_REFUSES, CL_INVALID_OPERATION, "CLARION_ERR_DEVICE", "INVALID_OPERATION"},
    {"a driver short of memory", DRIVER_REFUSES, CL_OUT_OF_HOST_MEMORY, "CLARION_ERR_MEMORY",
     "CL_OUT_OF_HOST_MEMORY"},
    {"a command short of memory", DRIVER_ABORTS, CL_MEM_OBJECT_ALLOCATION_FAILURE,
     "CLARION_ERR_MEMORY", "CL_MEM_OBJECT_ALLOCATION_FAILURE"},
    {"a command short of resources", DRIVER_ABORTS, CL_OUT_OF_RESOURCES, "CLARION_ERR_MEMORY",
     "CL_OUT_OF_RESOURCES"},
    {"a reset", DRIVER_RESETS, CL_OUT_OF_RESOURCES, "CLARION_ERR_DEVICE", "was lost"},
    {"a loss", DRIVER_IS_LOST, CL_OUT_OF_RESOURCES, "CLARION_ERR_DEVICE", "CL_OUT_OF_RESOURCES"},
    {"a failed malloc", DRIVER_IS_SOUND, 0, "CLARION_ERR_MEMORY", "out of host memory"},
};

typedef struct trial {
    const hazard *hazard;
    long spared;
    const char *victim;
    clarion_message label;
} trial;

static struct {
    long trials, failures;
} tally[COUNT_OF(hazards)];

static void arm(const trial *t)
{
    controls->arm(t->hazard->fault, t->spared, t->hazard->code);
    allocator_arm(t->hazard->fault == DRIVER_IS_SOUND ? t->spared : -1);
}

static void disarm(void)
{
    controls->arm(DRIVER_IS_SOUND, 0, 0);
    allocator_arm(-1);
}

static void note_victim(trial *t, const char *subject)
{
    t->victim = allocator_has_struck() ? "malloc" : controls->victim();
    message_set(&t->label, "%s, with %s at %s after %ld others", subject, t->hazard->name,
                t->victim ? t->victim : "nothing", t->spared);
    tally[t->hazard - hazards].trials += t->victim != NULL;
}

/* Clarion may get around a fault, but then its results must be right. */
static void assert_outcome(const trial *t, outcome result, const clarion_message *failure)
{
    if (result == WAS_WRONG)
        ck_abort_msg("%s: it succeeded, with wrong results", t->label.text);
    if (result != HAS_FAILED)
        return;
    tally[t->hazard - hazards].failures++;
    if (!t->victim || !strstr(failure->text, t->hazard->status) ||
        !strcasestr(failure->text, t->hazard->cause))
        ck_abort_msg("%s: %s", t->label.text, failure->text);
}

static void assert_nothing_is_held(const trial *t)
{
    size_t blocks = allocator_blocks_held();
    if (controls->references() != 0 || blocks != 0)
        ck_abort_msg("%s: %ld OpenCL references and %zu blocks are left", t->label.text,
                     controls->references(), blocks);
}

static bool is_fatal(const trial *t)
{
    return t->victim && (t->hazard->fault == DRIVER_RESETS || t->hazard->fault == DRIVER_IS_LOST);
}

/* The device stays lost even after the driver seems to work again. */
static void assert_stays_lost(const trial *t, const baseline *r, clarion_device *device)
{
    clarion_message failure = {""};
    assert_status_at(t->label.text, clarion_device_sync(device), CLARION_ERR_DEVICE, "was lost");
    disarm();
    if (baseline_repeat(r, device, &failure) != HAS_FAILED || !strstr(failure.text, "was lost"))
        ck_abort_msg("%s: the loss was forgotten: %s", t->label.text, failure.text);
}

static void try_case(trial *t, const baseline *r, int schedule)
{
    clarion_device *device;
    clarion_message failure;
    ASSERT_OK(fault_case_open(r->source, schedule, &device));
    arm(t);
    outcome result = baseline_repeat(r, device, &failure);
    note_victim(t, r->source->name);
    assert_outcome(t, result, &failure);
    bool aborts = t->hazard->fault == DRIVER_ABORTS || t->hazard->fault == DRIVER_RESETS;
    if (t->victim && aborts && result != HAS_FAILED)
        ck_abort_msg("%s: the failure was dropped", t->label.text);

    if (is_fatal(t)) {
        assert_stays_lost(t, r, device);
    } else {
        disarm();
        message_set(&failure, "its results are wrong");
        if (baseline_repeat(r, device, &failure) != WAS_RIGHT)
            ck_abort_msg("%s: the next try: %s", t->label.text, failure.text);
    }
    clarion_device_release(device);
    assert_nothing_is_held(t);
}

START_TEST(a_case)
{
    const fault_case *s = fault_case_at(_i / SCHEDULE_COUNT);
    int schedule = _i % SCHEDULE_COUNT;
    clarion_device *device;
    baseline r;
    ASSERT_OK(fault_case_open(s, schedule, &device));
    baseline_record(&r, s, device);
    ck_assert_msg(controls->references() > 0, "the ICD loader did not load the layer");
    clarion_device_release(device);

    for (size_t i = 0; i < COUNT_OF(hazards); i++) {
        trial t = {&hazards[i], .victim = ""};
        allocator_watch(true);
        for (; t.victim; t.spared++)
            try_case(&t, &r, schedule);
        allocator_watch(false);
        ck_assert_msg(t.spared > 1, "%s never met %s", s->name, hazards[i].name);
    }
    baseline_end(&r);
}
END_TEST

/* A handle's whole life, with the math probe, the disk cache or a trace. */

static clarion_status live_once(const char *const *options, float *root)
{
    clarion_device *device;
    clarion_tensor *x = NULL;
    TRY(clarion_device_open(NULL, options, &device));
    clarion_status status = clarion_tensor_from_host(device, CLARION_F32, SHAPE(1), root, 4, &x);
    if (status == CLARION_OK)
        status = clarion_sqrt(device, x, &x);
    if (status == CLARION_OK)
        status = clarion_tensor_read(device, x, root, sizeof *root);
    clarion_tensor_release(x);
    clarion_device_release(device);
    return status;
}

static outcome run_life(const char *const *options, clarion_message *failure)
{
    float root = 9;
    clarion_status status = live_once(options, &root);
    message_set(failure, "%s: %s", clarion_status_name(status), clarion_last_error());
    return status != CLARION_OK ? HAS_FAILED : root == 3 ? WAS_RIGHT : WAS_WRONG;
}

static void clear_cache(const char *const *options)
{
    const void *table;
    clarion_message error;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table));
    ck_assert(((const clarion_opencl_cache_table *)table)->clear(options, &error) == CLARION_OK);
}

static const struct life {
    const char *name;
    const char *math;
    bool is_cached, starts_cold, is_traced;
} lives[] = {
    {"probing the roots", "math=auto", false, false, false},
    {"filling the disk cache", "math=builtin", true, true, false},
    {"reading the disk cache", "math=builtin", true, false, false},
    {"tracing", "math=builtin", false, false, true},
};

START_TEST(a_life)
{
    const struct life *life = &lives[_i];
    clarion_message folder, trace, failure;
    message_set(&folder, "cache_dir=%s", life->is_cached ? scratch_path("cache").text : "off");
    message_set(&trace, "trace=%s", life->is_traced ? scratch_path("trace.json").text : "off");
    const char *const *options = OPTIONS(life->math, folder.text, trace.text);
    ck_assert_msg(run_life(options, &failure) == WAS_RIGHT, "%s", failure.text);

    allocator_watch(true);
    for (size_t i = 0; i < COUNT_OF(hazards); i++) {
        for (trial t = {&hazards[i], .victim = ""}; t.victim; t.spared++) {
            if (life->starts_cold)
                clear_cache(options);
            arm(&t);
            outcome result = run_life(options, &failure);
            note_victim(&t, life->name);
            disarm();
            assert_outcome(&t, result, &failure);
            assert_nothing_is_held(&t);
            if (run_life(options, &failure) != WAS_RIGHT)
                ck_abort_msg("%s: the next try: %s", t.label.text, failure.text);
        }
    }
}
END_TEST

static void stand_down(void)
{
    disarm();
    allocator_watch(false);
}

static void print_tally(void)
{
    for (size_t i = 0; i < COUNT_OF(hazards); i++)
        printf("%s: %ld trials, of which %ld gave an error\n", hazards[i].name, tally[i].trials,
               tally[i].failures);
    memset(tally, 0, sizeof tally);
}

static TCase *add_sweep(Suite *suite, const char *name)
{
    TCase *test_case = test_case_add(suite, name);
    tcase_add_checked_fixture(test_case, stand_down, stand_down);
    tcase_add_unchecked_fixture(test_case, NULL, print_tally);
    return test_case;
}

Suite *test_suite(void)
{
    controls = imitate_faulty();
    Suite *suite = suite_create("fault sweep");
    TCase *cases = add_sweep(suite, "cases");
    const char *only = environment_get("TEST_CASE");
    for (int i = 0; i < fault_case_count(); i++)
        if (!only || strstr(fault_case_at(i)->name, only))
            tcase_add_loop_test(cases, a_case, i * SCHEDULE_COUNT, (i + 1) * SCHEDULE_COUNT);
    ADD_TABLE_TEST(add_sweep(suite, "lives"), a_life, lives);
    return suite;
}
