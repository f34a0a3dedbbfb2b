#include "verify/family.h"

#include <math.h>

#include "core/elementwise.h"
#include "core/op_list.h"

const verify_family *family_find(const clarion_op_info *op)
{
    static const verify_family *const *const families[OP_LIST_COUNT] = {
#define CLARION_OP(symbol, name, ...) &verifier_of_##name,
#include <clarion/ops.def>
    };
    const op_list_row *row = op_list_find(op->id);
    if (row)
        return *families[row - op_list];
    return elementwise_find(op->id) ? &verify_elementwise : NULL;
}

clarion_dtype quick_dtype(const clarion_op_info *op, clarion_dtype_set set, unsigned pass)
{
    if (pass == 0 && dtype_in(CLARION_F32, set))
        return CLARION_F32;
    clarion_dtype others[DTYPE_LAST];
    size_t count = 0;
    for (int dtype = DTYPE_FIRST; dtype <= DTYPE_LAST; dtype++)
        if (dtype != CLARION_F32 && dtype_in((clarion_dtype)dtype, set))
            others[count++] = (clarion_dtype)dtype;
    return count ? others[(op->id + pass) % count] : CLARION_F32;
}

bool is_quick_dtype(const verify_plan *plan, unsigned pass)
{
    return plan->dtype == quick_dtype(plan->op, plan->op->dtypes, pass);
}

verify_depth standard_depth(const verify_plan *plan, unsigned pass)
{
    bool is_chosen = is_quick_dtype(plan, pass);
    if (plan->variant == 0 && plan->layout == LAYOUT_DENSE)
        return is_chosen ? VERIFY_QUICK : VERIFY_WIDE;
    bool is_one_step_away =
        plan->layout == LAYOUT_DENSE || (plan->layout == LAYOUT_STRIDED && plan->variant == 0);
    return is_chosen && is_one_step_away ? VERIFY_WIDE : VERIFY_EXHAUSTIVE;
}

verify_depth family_depth(const verify_plan *plan, unsigned pass)
{
    const verify_family *family = family_find(plan->op);
    return (family->depth ? family->depth : standard_depth)(plan, pass);
}

static bool is_inexact_tensor(const host_tensor *t)
{
    return !t->is_scalar && dtype_in(t->dtype, DTYPES_FLOAT | DTYPES_COMPLEX);
}

void widen_floats(verify_case *c, const host_tensor *outputs)
{
    (void)outputs;
    for (size_t i = 0; i < c->input_count; i++) {
        host_tensor *t = &c->inputs[i];
        if (is_inexact_tensor(t))
            *t = case_convert(c, t, dtype_promote(t->dtype, CLARION_F64));
    }
}

void widen_with_out_dtype(verify_case *c, const host_tensor *outputs)
{
    widen_floats(c, outputs);
    if (*case_get_text(c, "out_dtype"))
        case_set_text(c, "out_dtype", "f64");
}

/* One part of a complex sum still needs its bound when the other is not finite. */
static double finite_magnitude(clarion_scalar value)
{
    return hypot(isfinite(value.real) ? value.real : 0, isfinite(value.imag) ? value.imag : 0);
}

host_tensor result_on_magnitudes(const bound_query *query, uint32_t negated)
{
    verify_case *c = query->c;
    host_tensor saved[MAX_CASE_INPUTS];
    for (size_t k = 0; k < MAX_CASE_INPUTS; k++) {
        saved[k] = c->inputs[k];
        if (!is_inexact_tensor(&saved[k]))
            continue;
        double sign = negated >> k & 1 ? -1 : 1;
        c->inputs[k] = case_tensor(c, saved[k].dtype, &saved[k].shape);
        for (int64_t i = 0; i < c->inputs[k].count; i++)
            host_set_real(&c->inputs[k], i, sign * finite_magnitude(host_get(&saved[k], i)));
    }

    case_results results;
    clarion_message unused;
    bool ran = case_run_on_reference(c, query->reference, &results, &unused);
    for (size_t k = 0; k < MAX_CASE_INPUTS; k++)
        c->inputs[k] = saved[k];
    return ran ? results.outputs[query->output] : (host_tensor){0};
}

void bound_same_bits(const bound_query *query, verify_bound *bounds)
{
    for (int64_t i = 0; i < query->exact->outputs[query->output].count; i++)
        bounds[i].same_bits = true;
}
