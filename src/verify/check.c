#include "verify/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

clarion_status verify_open_reference(clarion_device **reference)
{
    static const char *const options[] = {"primitives_only=false", NULL};
    return clarion_device_open("reference", options, reference);
}

static void append_tensor(clarion_message *text, const host_tensor *t, const placed_tensor *place)
{
    if (!host_is_present(t)) {
        message_append(text, " none");
        return;
    }
    if (t->is_scalar) {
        message_append(text, " %s", format_scalar(host_get(t, 0)).text);
        return;
    }
    message_append(text, " %s%s", dtype_name(t->dtype), format_shape(&t->shape).text);
    if (place->buffer != NO_BUFFER)
        message_append(text, "(strides %s at %" PRId64 " of buffer %d)",
                       format_list(place->layout.strides, t->shape.rank).text, place->layout.offset,
                       place->buffer);
}

static void append_call(clarion_message *text, const verify_case *c, const host_tensor *outputs,
                        const placement *p)
{
    message_append(text, "; call:");
    for (size_t i = 0; i < c->attribute_count; i++)
        message_append(text, " %s=%s", c->attributes[i].name, c->attributes[i].value.text);
    for (size_t i = 0; i < c->input_count; i++)
        append_tensor(text, &c->inputs[i], &p->inputs[i]);
    message_append(text, " ->");
    for (size_t i = 0; i < MAX_CASE_OUTPUTS; i++)
        if (host_is_present(&outputs[i]))
            append_tensor(text, &outputs[i], &p->outputs[i]);
}

/* For the inputs that have an element at the same index. */
static void append_input_values(clarion_message *text, const verify_case *c, const shape *s,
                                int64_t index)
{
    for (size_t i = 0; i < c->input_count; i++) {
        const host_tensor *t = &c->inputs[i];
        if (t->count > 0 && shape_broadcasts_to(&t->shape, s))
            message_append(text, ", input %zu is %s", i,
                           format_scalar(host_get_broadcast(t, s, index)).text);
    }
}

static double share_of_bound(const host_tensor *got, const host_tensor *exact, int64_t index,
                             const verify_bound *bound, bool denormals)
{
    /* A bool of 2 would load as true. */
    if (got->dtype == CLARION_BOOL && (got->data[index] & ~1) && !bound->unspecified)
        return INFINITY;
    if (bound->same_bits && got->dtype == exact->dtype) {
        size_t size = (size_t)dtype_size(got->dtype);
        return memcmp(host_element(got, index), host_element(exact, index), size) ? INFINITY : 0;
    }
    return judge_element(host_get(got, index), host_get(exact, index), got->dtype, bound,
                         denormals);
}

static bool output_passes(verifier *v, const verify_case *original, const bound_query *query,
                          const host_tensor *got, clarion_message *failure)
{
    const host_tensor *exact = &query->exact->outputs[query->output];
    const verify_family *family = family_find(original->plan.op);
    verify_bound *bounds = case_allocate(query->c, got->count, sizeof *bounds);
    if (bounds && family->bound && got->count > 0)
        family->bound(query, bounds);
    if (!bounds || query->c->overflowed)
        return FAIL(failure, false, "the bounds do not fit in the verifier's memory");

    for (int64_t i = 0; i < got->count; i++) {
        double share = share_of_bound(got, exact, i, &bounds[i], original->denormals);
        if (!(share <= 1)) {
            message_set(failure, "output %zu, element %" PRId64 ": got %s, wanted %s",
                        query->output, i, format_scalar(host_get(got, i)).text,
                        format_scalar(host_get(exact, i)).text);
            if (isfinite(share))
                message_append(failure, " (%.3g times the bound)", share);
            append_input_values(failure, original, &got->shape, i);
            return false;
        }
        v->worst = fmax(v->worst, share);
    }
    v->elements += (uint64_t)got->count;
    return true;
}

static bool same_outline(const host_tensor *a, const host_tensor *b)
{
    return host_is_present(a) == host_is_present(b) && shape_equal(&a->shape, &b->shape);
}

/* `widened` starts as a copy of the case, and owns what is allocated here. */
static bool compare(verifier *v, const verify_case *c, verify_case *widened,
                    const case_results *got, clarion_message *failure)
{
    const verify_family *family = family_find(c->plan.op);
    if (!family)
        return FAIL(failure, false, "no family of the verifier covers this op");
    case_results inferred;
    case_results exact = {0};
    if (!case_infer(widened, &inferred, failure))
        return false;
    if (family->widen)
        family->widen(widened, inferred.outputs);
    bool is_defined = family->define && family->define(widened, &exact);
    if (!is_defined && !case_run_on_reference(widened, v->reference, &exact, failure)) {
        message_prepend(failure, "on the reference: ");
        return false;
    }
    if (got->deferred != exact.deferred)
        return FAIL(failure, false, "the next wait gave %s, wanted %s",
                    clarion_status_name(got->deferred), clarion_status_name(exact.deferred));

    for (size_t k = 0; k < MAX_CASE_OUTPUTS; k++) {
        const host_tensor *output = &got->outputs[k];
        if (!same_outline(output, &exact.outputs[k]) ||
            !same_outline(output, &inferred.outputs[k]) ||
            output->dtype != inferred.outputs[k].dtype)
            return FAIL(failure, false, "output %zu has the wrong dtype or shape", k);
        bound_query query = {widened, &exact, k, output->dtype, v->reference};
        if (host_is_present(output) && !output_passes(v, c, &query, output, failure))
            return false;
    }
    return true;
}

bool verify_results_pass(verifier *v, verify_case *c, const case_results *got,
                         clarion_message *failure)
{
    verify_case widened = *c;
    widened.allocations = NULL;
    bool passed = compare(v, c, &widened, got, failure);
    case_end(&widened);
    v->cases++;
    return passed;
}

bool verify_case_passes(verifier *v, verify_case *c, clarion_message *failure)
{
    case_results inferred = {0};
    case_results got;
    placement p;
    bool is_valid = case_infer(c, &inferred, failure);
    placement_draw(&p, c, inferred.outputs);
    if (is_valid && case_run_placed(c, v->device, &p, &got, failure) &&
        verify_results_pass(v, c, &got, failure))
        return true;

    static const char *const layouts[LAYOUT_COUNT] = {"dense", "strided", "mixed"};
    message_prepend(
        failure, "%s in %s (variant %u, %s, seed %" PRIu64 ", draw %u): ", c->plan.op->name,
        dtype_name(c->plan.dtype), c->plan.variant, layouts[c->plan.layout], c->seed, c->draw);
    if (!c->overflowed)
        append_call(failure, c, inferred.outputs, &p);
    return false;
}
