#include "verify/definition.h"

#include <string.h>

#include "verify/check.h"

case_results run_instead(verify_case *c, const char *op, const host_tensor *inputs, size_t count,
                         const char *activation)
{
    verify_case other = *c;
    other.attribute_count = 0;
    other.input_count = count;
    memcpy(other.inputs, inputs, count * sizeof *inputs);
    if (activation)
        case_set_text(&other, "activation", activation);

    case_results results = {0};
    clarion_device *reference = NULL;
    clarion_message unused;
    if (clarion_op_find(op, &other.plan.op) != CLARION_OK ||
        verify_open_reference(&reference) != CLARION_OK ||
        !case_run_on_reference(&other, reference, &results, &unused))
        results = (case_results){0};
    clarion_device_release(reference);
    c->allocations = other.allocations;
    c->overflowed = other.overflowed;
    return results;
}

host_tensor activated(verify_case *c, host_tensor sums)
{
    double unit = 1;
    host_tensor inputs[4] = {sums, {CLARION_F64, .shape = {2, {1, 1}}, 1, (char *)&unit}};
    inputs[0].shape = (shape){2, {sums.count, 1}};
    host_tensor y =
        run_instead(c, "linear", inputs, COUNT_OF(inputs), case_get_text(c, "activation"))
            .outputs[0];
    y.shape = sums.shape;
    return y;
}
