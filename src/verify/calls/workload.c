#include "verify/calls/workload.h"

#include <stdlib.h>

#include "verify/checked.h"

/* All but the tensors. */
static clarion_status begin(const call_spec *spec, workload *w)
{
    *w = (workload){.input_count = spec->input_count};
    if (!spec->op) {
        TRY(clarion_expression_parse(spec->expression.text, &w->expression));
        w->output_count = clarion_expression_output_count(w->expression);
        return CLARION_OK;
    }
    const clarion_parameter_info *output;
    for (size_t i = 0; (output = clarion_op_output(spec->op->id, i)); i++)
        w->output_count += output->flags & CLARION_PARAMETER_VARIADIC ? w->input_count : 1;
    return call_spec_create_call(spec, &w->call);
}

static clarion_status infer(const call_spec *spec, workload *w)
{
    TRY(begin(spec, w));
    for (size_t i = 0; i < w->input_count; i++) {
        shape s = spec->inputs[i].shape;
        if (spec->inputs[i].is_transposed && s.rank > 1) {
            s.sizes[s.rank - 2] = spec->inputs[i].shape.sizes[s.rank - 1];
            s.sizes[s.rank - 1] = spec->inputs[i].shape.sizes[s.rank - 2];
        }
        if (spec->inputs[i].dtype != CLARION_DTYPE_NONE)
            TRY(clarion_tensor_placeholder(spec->inputs[i].dtype, s.sizes, s.rank, &w->inputs[i]));
    }
    return clarion_call_infer(w->call, w->inputs, w->input_count, w->outputs, w->output_count);
}

clarion_status workload_check(const call_spec *spec, clarion_message *error)
{
    workload w;
    clarion_status status = checked(infer(spec, &w), error);
    workload_free(&w);
    return status;
}

static clarion_scalar random_value(const input_spec *input, rng *source)
{
    if (input->dtype == CLARION_BOOL)
        return clarion_scalar_bool(random_one_in(source, 2));
    if (!dtype_in(input->dtype, DTYPES_INT))
        return clarion_scalar_float(random_real(source, 0.01, 0.99));
    return clarion_scalar_int(input->limit ? random_between(source, 0, input->limit - 1)
                                           : random_between(source, 1, 7));
}

static clarion_status fill(clarion_device *device, const input_spec *input, uint64_t seed,
                           clarion_tensor *tensor, clarion_message *error)
{
    host_tensor t = {.dtype = input->dtype, .count = shape_count(&input->shape)};
    t.data = malloc(host_bytes(&t));
    if (!t.data)
        return FAIL_MEMORY(error);
    rng source = {seed};
    for (int64_t i = 0; i < t.count; i++)
        host_set(&t, i, random_value(input, &source));
    clarion_status status = clarion_tensor_write(device, tensor, t.data, host_bytes(&t));
    free(t.data);
    return checked(status, error);
}

static clarion_status transpose(clarion_device *device, clarion_tensor **tensor)
{
    clarion_tensor *view = NULL;
    TRY(clarion_matrix_transpose(device, *tensor, &view));
    clarion_tensor_release(*tensor);
    *tensor = view;
    return CLARION_OK;
}

clarion_status workload_create(clarion_device *device, const call_spec *spec,
                               workload_values values, workload *w, clarion_message *error)
{
    TRY(checked(begin(spec, w), error));
    for (size_t i = 0; i < w->input_count; i++) {
        const input_spec *input = &spec->inputs[i];
        if (input->dtype == CLARION_DTYPE_NONE)
            continue;
        /* The tensor first: the device refuses a size that malloc() would overcommit. */
        TRY(checked(clarion_tensor_create(device, input->dtype, input->shape.sizes,
                                          input->shape.rank, &w->inputs[i]),
                    error));
        if (values == VALUES_RANDOM)
            TRY(fill(device, input, i, w->inputs[i], error));
        if (input->is_transposed)
            TRY(checked(transpose(device, &w->inputs[i]), error));
    }
    return quantized_call_create(device, spec, w->inputs, &w->quantized, error);
}

clarion_status workload_run(clarion_device *device, workload *w, clarion_message *error)
{
    if (w->quantized.weight)
        return checked(quantized_call_run(device, &w->quantized, w->inputs, w->outputs), error);
    return checked(w->call ? clarion_call_run(device, w->call, w->inputs, w->input_count,
                                              w->outputs, w->output_count)
                           : clarion_expression_run(device, w->expression, w->inputs,
                                                    w->input_count, w->outputs, w->output_count),
                   error);
}

void workload_free(workload *w)
{
    for (size_t i = 0; i < MAX_CASE_INPUTS; i++) {
        clarion_tensor_release(w->inputs[i]);
        clarion_tensor_release(w->outputs[i]);
    }
    clarion_packed_weight_release(w->quantized.weight);
    clarion_call_release(w->call);
    clarion_expression_release(w->expression);
    *w = (workload){0};
}
