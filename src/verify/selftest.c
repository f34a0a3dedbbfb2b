#include "verify/selftest.h"

#include "verify/check.h"

enum { DEFAULT_DRAWS = 12 };

/* The state of the run for one op. */
typedef struct op_run {
    verifier verifier;
    const selftest_options *options;
    const verify_family *family;
    clarion_message failure;
} op_run;

static bool plan_passes(op_run *run, const verify_plan *plan)
{
    unsigned draws = run->options->draws ? run->options->draws : DEFAULT_DRAWS;
    bool passed = true;
    for (unsigned draw = 0; passed && draw < draws; draw++) {
        verify_case c;
        case_begin(&c, run->verifier.device, plan, run->options->seed, draw);
        run->family->draw(&c);
        passed = verify_case_passes(&run->verifier, &c, &run->failure);
        case_end(&c);
    }
    return passed;
}

static bool dtype_passes(op_run *run, const clarion_op_info *op, clarion_dtype dtype, unsigned pass)
{
    const verify_family *family = run->family;
    for (unsigned variant = 0; variant == 0 || variant < family->variant_count; variant++) {
        for (int arrangement = 0; arrangement < LAYOUT_COUNT; arrangement++) {
            verify_plan plan = {op, dtype, variant, (verify_layout)arrangement};
            if (family_depth(&plan, pass) <= run->options->depth && !plan_passes(run, &plan))
                return false;
        }
    }
    return true;
}

static bool op_passes(op_run *run, const clarion_op_info *op, clarion_dtype_set dtypes)
{
    if (!run->family)
        return FAIL(&run->failure, false, "%s: no family of the verifier covers it", op->name);

    /* A pass may choose a dtype that the device lacks; then the next pass chooses again. */
    for (unsigned tries = 0; run->verifier.cases == 0 && tries < DTYPE_LAST; tries++)
        for (int dtype = DTYPE_FIRST; dtype <= DTYPE_LAST; dtype++)
            if (dtype_in((clarion_dtype)dtype, dtypes) &&
                !dtype_passes(run, op, (clarion_dtype)dtype, run->options->pass + tries))
                return false;
    if (run->verifier.cases == 0 && dtypes)
        return FAIL(&run->failure, false, "%s: its family draws no case for it", op->name);
    return true;
}

static void check_op(const verifier *devices, const selftest_options *options,
                     const clarion_op_info *op, selftest_result result, selftest_summary *summary)
{
    op_run run = {*devices, options, family_find(op), {""}};
    clarion_dtype_set dtypes = op->dtypes & clarion_device_get_info(devices->device)->dtypes;
    bool passed = op_passes(&run, op, dtypes);

    summary->failed += !passed;
    summary->passed += passed && dtypes;
    summary->skipped += passed && !dtypes;
    summary->cases += run.verifier.cases;
    summary->elements += run.verifier.elements;

    result.op_name = op->name;
    result.cases = run.verifier.cases;
    result.worst = run.verifier.worst;
    result.failure = passed ? NULL : run.failure.text;
    if (options->progress)
        options->progress(options->user, &result);
}

clarion_status selftest_run(clarion_device *device, const selftest_options *options,
                            selftest_summary *summary)
{
    const clarion_op_info *only = NULL;
    if (options->op_name)
        TRY(clarion_op_find(options->op_name, &only));
    verifier devices = {.device = device};
    TRY(verify_open_reference(&devices.reference));

    selftest_result result = {.op_count = 1};
    while (!only && clarion_op_at(result.op_count))
        result.op_count++;
    *summary = (selftest_summary){0};
    for (; result.position < result.op_count; result.position++)
        check_op(&devices, options, only ? only : clarion_op_at(result.position), result, summary);
    clarion_device_release(devices.reference);
    return CLARION_OK;
}
