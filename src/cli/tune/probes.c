#include "cli/tune/probes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/timing.h"
#include "verify/calls/table.h"
#include "verify/checked.h"
#include "verify/selftest.h"

clarion_status probe_time(probe *p, clarion_device *device, double *seconds, clarion_message *error)
{
    double start = seconds_now();
    TRY(workload_run(device, &p->workload, error));
    TRY(checked(clarion_device_sync(device), error));
    *seconds = seconds_now() - start;
    return CLARION_OK;
}

/* Inputs are positive, so that sums do not cancel and their relative error stays small. */
static clarion_status make_workload(clarion_device *device, const call_row *row, int64_t size,
                                    probe *p, clarion_message *error)
{
    call_spec spec;
    workload *w = &p->workload;
    workload_free(w);
    TRY(call_spec_parse(row->line, &(call_variables){CLARION_F32, {1, {size}}, NULL}, &spec,
                        error));
    TRY(workload_create(device, &spec, VALUES_UNSET, w, error));
    p->op = spec.op;
    w->output_count = 1;
    for (size_t i = 0; i < spec.input_count; i++) {
        const input_spec *input = &spec.inputs[i];
        TRY(checked(clarion_uniform(device, input->shape.sizes, input->shape.rank, input->dtype,
                                    0.125, 1, i, 0, &w->inputs[i]),
                    error));
    }
    return CLARION_OK;
}

/* The minimum of a few runs: the first compiles, and noise may slow any. */
static clarion_status least_time(probe *p, clarion_device *device, double *least,
                                 clarion_message *error)
{
    *least = INFINITY;
    for (int run = 0; run < 3; run++) {
        double seconds;
        TRY(probe_time(p, device, &seconds, error));
        *least = fmin(*least, seconds);
    }
    return CLARION_OK;
}

static clarion_status make_probe(clarion_device *device, const call_row *row, probe *p,
                                 clarion_message *error)
{
    /* An input may outgrow any cache, but all probes together use under half of the memory. */
    enum { FIRST_SIZE = 64, MOST_BYTES = 128 << 20, MEMORY_SHARES = 64 };
    static const double enough_seconds = 0.002;
    const clarion_device_info *info = clarion_device_get_info(device);
    int64_t most_bytes = min_i64(min_i64(MOST_BYTES, (int64_t)info->max_buffer_bytes),
                                 (int64_t)info->memory_bytes / MEMORY_SHARES);
    for (int64_t size = FIRST_SIZE;; size *= 2) {
        double seconds;
        TRY(make_workload(device, row, size, p, error));
        TRY(least_time(p, device, &seconds, error));
        const clarion_tensor *x = p->workload.inputs[0];
        if (seconds >= enough_seconds ||
            2 * clarion_tensor_numel(x) * (int64_t)clarion_tensor_itemsize(x) > most_bytes)
            break;
    }
    TRY(checked(clarion_clone(device, p->workload.outputs[0], &p->expected), error));
    return checked(clarion_device_trim(device), error);
}

clarion_status probes_make(probe_set *set, const char *work, double deadline,
                           clarion_message *error)
{
    unsigned use = strcmp(work, "vectors") == 0    ? USE_TUNE_VECTORS
                   : strcmp(work, "products") == 0 ? USE_TUNE_GEMM
                                                   : 0;
    const call_row *row;
    for (int i = 0; (row = call_row_at(use, i)) && set->count < MAX_PROBES; i++) {
        if (seconds_now() >= deadline)
            return CLARION_OK;
        TRY(make_probe(set->untuned, row, &set->probes[set->count++], error));
    }
    if (set->count == 0)
        return FAIL(error, CLARION_ERR_UNSUPPORTED, "this program cannot time %s", work);
    set->work = work;
    return CLARION_OK;
}

void probes_free(probe_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        workload_free(&set->probes[i].workload);
        clarion_tensor_release(set->probes[i].expected);
    }
    *set = (probe_set){.untuned = set->untuned};
}

static clarion_status compare(clarion_device *device, const probe *p, uint8_t *agrees,
                              clarion_message *error)
{
    /* 2 ULP of f16. In f32, far more than the error of another summation order. */
    const char *tolerance = clarion_tensor_dtype(p->expected) == CLARION_F16 ? "0.002" : "0.00003";
    /* A norm subtracts values near 1, so its error is absolute and not only relative. */
    bool cancels = strcmp(p->op->family, "norm") == 0;
    short_text formula;
    snprintf(formula.text, sizeof formula.text,
             "reduce_all(abs(got - expected) <= %s * (abs(expected) + %d))", tolerance, cancels);
    clarion_expression *expression;
    TRY(checked(clarion_expression_parse(formula.text, &expression), error));
    clarion_tensor *inputs[] = {p->workload.outputs[0], p->expected};
    clarion_tensor *result = NULL;
    clarion_status status = clarion_expression_run(device, expression, inputs, 2, &result, 1);
    if (status == CLARION_OK)
        status = clarion_tensor_read(device, result, agrees, sizeof *agrees);
    clarion_tensor_release(result);
    clarion_expression_release(expression);
    return checked(status, error);
}

clarion_status probe_check(const probe_set *set, probe *p, clarion_device *device,
                           clarion_message *error)
{
    /* An element that is not written must not pass for what an earlier run left there. */
    TRY(checked(clarion_full_like(set->untuned, p->expected, clarion_scalar_float(NAN),
                                  clarion_tensor_dtype(p->expected), &p->workload.outputs[0]),
                error));
    double seconds;
    uint8_t agrees = 0;
    TRY(probe_time(p, device, &seconds, error));
    TRY(compare(set->untuned, p, &agrees, error));
    if (agrees != 1) /* A kernel that did not run leaves any byte. */
        return FAIL(error, CLARION_ERR_DEVICE, "%s in %s differs from what the defaults give",
                    p->op->name, dtype_name(clarion_tensor_dtype(p->expected)));
    return CLARION_OK;
}

static void keep_failure(void *error, const selftest_result *result)
{
    if (result->failure)
        message_set(error, "%s", result->failure);
}

clarion_status probe_verify(const probe *p, clarion_device *device, clarion_message *error)
{
    selftest_options options = {.op_name = p->op->name, .progress = keep_failure, .user = error};
    selftest_summary summary;
    TRY(checked(selftest_run(device, &options, &summary), error));
    return summary.failed ? CLARION_ERR_DEVICE : CLARION_OK;
}
