/* Calls written as text, and table rows that are checked with them. */
#include "harness/harness.h"
#include "verify/draw.h"

call_spec call_of(const char *line)
{
    call_spec spec;
    clarion_message error;
    if (call_spec_parse(line, NULL, &spec, &error) != CLARION_OK)
        ck_abort_msg("%s: %s", line, error.text);
    return spec;
}

void begin_row_case(verify_case *c, const clarion_device *device, const call_row *row,
                    void (*fill)(verify_case *c, const host_tensor *t))
{
    call_spec spec = call_of(row->line);
    verify_plan plan = {.op = spec.op,
                        .dtype = spec.input_count ? spec.inputs[0].dtype : CLARION_F32,
                        .layout = row->is_strided ? LAYOUT_STRIDED : LAYOUT_DENSE};
    case_begin(c, device, &plan, test_seed(), 0);
    for (size_t i = 0; i < spec.attribute_count; i++)
        case_set_text(c, op_attribute_named(spec.op->id, spec.attributes[i].name.text)->name,
                      spec.attributes[i].value.text);
    for (const input_spec *input = spec.inputs; input < spec.inputs + spec.input_count; input++) {
        ck_assert_msg(!input->is_transposed, "%s: the verifier chooses the strides", row->line);
        if (input->dtype == CLARION_DTYPE_NONE)
            case_add_absent(c);
        else if (input->limit)
            fill_uniform(c, case_add_input(c, input->dtype, &input->shape), 0,
                         (double)(input->limit - dtype_in(input->dtype, DTYPES_BITS)));
        else
            fill(c, case_add_input(c, input->dtype, &input->shape));
    }
}

clarion_status run_op(clarion_device *device, const char *call, clarion_tensor *const *inputs,
                      size_t input_count, clarion_tensor **outputs, size_t output_count)
{
    uint64_t is_new = 0;
    for (size_t i = 0; i < output_count; i++)
        is_new |= (uint64_t)!outputs[i] << i;

    clarion_call *parsed = NULL;
    call_spec spec = call_of(call);
    clarion_status status = call_spec_create_call(&spec, &parsed);
    if (status == CLARION_OK)
        status = clarion_call_run(device, parsed, inputs, input_count, outputs, output_count);
    clarion_call_release(parsed);

    for (size_t i = 0; i < output_count; i++)
        if (is_new >> i & 1)
            keep(outputs[i]);
    return status;
}

void assert_example(test_target target, const example *e)
{
    if (e->wanted && !harness_literal_fits(target, e->wanted))
        return;
    clarion_device *device = test_device(target);
    clarion_tensor *inputs[COUNT_OF(e->inputs)];
    size_t count = 0;
    for (; count < COUNT_OF(e->inputs) && e->inputs[count]; count++) {
        if (!harness_literal_fits(target, e->inputs[count]))
            return;
        inputs[count] = tensor_of(device, e->inputs[count]);
    }

    clarion_message what;
    message_set(&what, "%s (%s) on %s", e->call, e->why, test_target_name(target));
    clarion_tensor *output = NULL;
    clarion_status status = run_op(device, e->call, inputs, count, &output, 1);
    if (!e->wanted) {
        ck_assert_msg(e->status != CLARION_OK && !output, "%s was not refused", what.text);
        assert_status_at(what.text, status, e->status, NULL);
        return;
    }
    assert_status_at(what.text, status, CLARION_OK, NULL);
    assert_status_at(what.text, clarion_device_sync(device), e->status, NULL);
    assert_tensor_at(what.text, device, output, e->wanted, e->ulps);
}
