#include "faults/cases.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static fault_case cases[MAX_CASES];
static int case_count;

static void list_cases(void)
{
    if (call_row_count(USE_FAULTS) + api_case_count > MAX_CASES)
        abort();
    for (const call_row *row; (row = call_row_at(USE_FAULTS, case_count));)
        cases[case_count++] = (fault_case){.name = row->line, .row = row, .option = row->option};
    for (int i = 0; i < api_case_count; i++)
        cases[case_count++] = api_cases[i];
}

int fault_case_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_cases);
    return case_count;
}

const fault_case *fault_case_at(int index)
{
    return index < fault_case_count() ? &cases[index] : NULL;
}

/* The math mode is fixed, so that results repeat even if its probe would have failed. */
clarion_status fault_case_open(const fault_case *s, int index, clarion_device **device)
{
    const char *schedule = index == ON_CPU_SCHEDULE ? "schedule=cpu" : "schedule=gpu";
    return clarion_device_open(NULL, OPTIONS(schedule, "math=builtin", "gemm=own", s->option),
                               device);
}

/* Their sums are exact, so results repeat even where a fault makes another kernel take over. */
static void fill_small_integers(verify_case *c, const host_tensor *t)
{
    for (int64_t i = 0; i < t->count; i++) {
        double real = (double)random_between(&c->random, -3, 3);
        host_set(t, i, clarion_scalar_complex(real, (double)random_between(&c->random, -3, 3)));
    }
}

void baseline_record(baseline *r, const fault_case *s, clarion_device *device)
{
    *r = (baseline){.source = s};
    clarion_message failure = {"its results are wrong"};
    if (s->api) {
        ck_assert_msg(baseline_repeat(r, device, &failure) == WAS_RIGHT, "%s: %s", s->name,
                      failure.text);
        return;
    }
    begin_row_case(&r->c, device, s->row, fill_small_integers);
    verifier v = {.device = device, .reference = test_device(ON_REFERENCE)};
    bool passed = case_run(&r->c, device, &r->wanted, &failure) &&
                  verify_results_pass(&v, &r->c, &r->wanted, &failure);
    ck_assert_msg(passed, "%s: %s", s->name, failure.text);
}

void baseline_end(baseline *r)
{
    case_end(&r->c);
}

static bool results_repeat(const case_results *got, const case_results *wanted)
{
    for (size_t i = 0; i < MAX_CASE_OUTPUTS; i++) {
        const host_tensor *a = &got->outputs[i], *b = &wanted->outputs[i];
        if (a->count != b->count || (a->count && memcmp(a->data, b->data, host_bytes(a)) != 0))
            return false;
    }
    return got->deferred == wanted->deferred;
}

static outcome run_op_case(const baseline *r, clarion_device *device, clarion_message *failure)
{
    verify_case c = r->c;
    c.allocations = NULL;
    case_results got;
    outcome result = HAS_FAILED;
    if (case_run(&c, device, &got, failure))
        result = results_repeat(&got, &r->wanted) ? WAS_RIGHT : WAS_WRONG;
    case_end(&c);
    return result;
}

static outcome run_api_case(const fault_case *s, clarion_device *device, clarion_message *failure)
{
    api_state e = {.device = device};
    clarion_status status = s->api(&e);
    if (status != CLARION_OK)
        message_set(failure, "%s: %s", clarion_status_name(status), clarion_last_error());

    clarion_fence_release(e.fence);
    clarion_expression_release(e.expression);
    clarion_packed_weight_release(e.weight);
    for (size_t i = 0; i < COUNT_OF(e.tensors); i++)
        clarion_tensor_release(e.tensors[i]);
    clarion_device_release(e.sibling);
    if (status == CLARION_OK)
        return e.is_wrong ? WAS_WRONG : WAS_RIGHT;
    (void)clarion_device_sync(device); /* Queued work may still use e.host. */
    return HAS_FAILED;
}

outcome baseline_repeat(const baseline *r, clarion_device *device, clarion_message *failure)
{
    return r->source->api ? run_api_case(r->source, device, failure)
                          : run_op_case(r, device, failure);
}
