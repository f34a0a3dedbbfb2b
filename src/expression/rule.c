#include "expression/rule.h"

#include <stdlib.h>

#include "expression/expression.h"

clarion_status rule_end(rule *r)
{
    for (size_t i = 0; i < r->count; i++)
        clarion_tensor_release(r->temporaries[i]);
    r->count = 0;
    return r->status;
}

clarion_tensor **rule_output(rule *r)
{
    /* The last entry is never filled: it is what a rule that has failed gets. */
    if (r->status == CLARION_OK && r->count == COUNT_OF(r->temporaries) - 1)
        r->status = REFUSE(CLARION_ERR_MEMORY, "its rule has too many temporaries");
    return &r->temporaries[r->status == CLARION_OK ? r->count++ : COUNT_OF(r->temporaries) - 1];
}

static clarion_expression *parse_formula(rule *r, rule_formula formula)
{
    clarion_expression *e = NULL;
    RULE_STEP(r, expression_parse(formula.text, formula.names, &e));
    if (e)
        e->graph.widens_inputs = true;
    return e;
}

static void run_and_release(rule *r, clarion_expression *e, rule_formula formula,
                            clarion_tensor **outputs, size_t count)
{
    if (e)
        RULE_STEP(r, clarion_expression_run(r->device, e, formula.tensors, e->input_count, outputs,
                                            count));
    clarion_expression_release(e);
}

clarion_tensor *rule_eval(rule *r, rule_formula formula)
{
    clarion_tensor **out = rule_output(r);
    run_and_release(r, parse_formula(r, formula), formula, out, 1);
    return *out;
}

clarion_tensor *rule_reduce(rule *r, clarion_op op, uint64_t axes, rule_formula formula)
{
    clarion_tensor **out = rule_output(r);
    clarion_expression *e = parse_formula(r, formula);
    if (!e)
        return NULL;

    graph_reduction *reduction = &e->graph.reduction;
    *reduction = (graph_reduction){op, e->graph.outputs[0], .keepdim = true};
    e->graph.output_count = 0;
    for (int64_t axis = 0; axis < MAX_RANK; axis++)
        if (axes >> axis & 1)
            reduction->axes[reduction->axis_count++] = axis;
    run_and_release(r, e, formula, out, 1);
    return *out;
}

void rule_store(rule *r, clarion_tensor **outputs, size_t count, rule_formula formula)
{
    clarion_expression *e = parse_formula(r, formula);
    for (size_t i = 0; e && i < e->graph.output_count && i < count; i++) {
        clarion_value *value = &e->graph.outputs[i];
        RULE_STEP(r, clarion_expression_add_cast(e, *value, outputs[i]->dtype, value));
    }
    run_and_release(r, e, formula, outputs, count);
}

static clarion_tensor *rule_scalar(rule *r, clarion_scalar value)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, clarion_tensor_from_scalar(value, out));
    return *out;
}

clarion_tensor *rule_int(rule *r, int64_t value)
{
    return rule_scalar(r, clarion_scalar_int(value));
}

clarion_tensor *rule_float(rule *r, double value)
{
    return rule_scalar(r, clarion_scalar_float(value));
}

clarion_tensor *rule_create(rule *r, clarion_dtype dtype, const shape *s)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, shape_check(s, last_error()));
    RULE_STEP(r, tensor_create(r->device, dtype, s, out));
    return *out;
}

static clarion_status write_iota(clarion_device *device, clarion_tensor *out)
{
    size_t count = (size_t)shape_count(tensor_shape(out));
    int64_t *values = malloc((count + 1) * sizeof *values);
    if (!values)
        return REFUSE_MEMORY();
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)i;
    clarion_status status = clarion_tensor_write(device, out, values, count * sizeof *values);
    free(values);
    return status;
}

clarion_tensor *rule_iota(rule *r, const shape *s)
{
    clarion_tensor *out = rule_create(r, CLARION_I64, s);
    RULE_STEP(r, write_iota(r->device, out));
    return r->status == CLARION_OK ? out : NULL;
}

clarion_tensor *rule_cast(rule *r, clarion_tensor *t, clarion_dtype dtype)
{
    if (r->status == CLARION_OK && t->dtype == dtype)
        return t;
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, clarion_cast(r->device, t, dtype, out));
    return *out;
}

clarion_tensor *rule_view(rule *r, clarion_tensor *t, const layout *l)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, tensor_create_view(t, l, out));
    return *out;
}

clarion_tensor *rule_broadcast(rule *r, clarion_tensor *t, const shape *s)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout spread = layout_broadcast(&t->layout, s);
    return rule_view(r, t, &spread);
}

clarion_tensor *rule_reshape(rule *r, clarion_tensor *t, const shape *s)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout reshaped = layout_row_major(s);
    if (layout_reshape(&t->layout, s, &reshaped))
        return rule_view(r, t, &reshaped);

    clarion_tensor *dense = rule_create(r, t->dtype, tensor_shape(t));
    RULE_STEP(r, tensor_copy(r->device, dense, t));
    return rule_view(r, dense, &reshaped);
}

clarion_status tensor_fill(clarion_device *device, clarion_tensor *out, clarion_scalar value)
{
    if (tensor_is_empty(out))
        return CLARION_OK;
    graph_value values[] = {graph_constant(value), graph_cast(0, out->dtype)};
    graph g = {values, COUNT_OF(values), .outputs = {1}, .output_count = 1};
    return graph_execute(&g, device, tensor_shape(out), NULL, &out);
}
