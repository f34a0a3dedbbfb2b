/* Calls written as text, and table rows that are checked with them. */
#include <string.h>

#include "harness/harness.h"

static clarion_status parse_call(const char *text, clarion_call **call)
{
    clarion_message words;
    message_set(&words, "%s", text);
    char *rest;
    TRY(clarion_call_create(strtok_r(words.text, " ", &rest), call));
    for (char *name; (name = strtok_r(NULL, " ", &rest));) {
        char *value = name + strcspn(name, "=");
        if (*value)
            *value++ = '\0';
        TRY(clarion_call_set_text(*call, name, value));
    }
    return CLARION_OK;
}

clarion_status run_op(clarion_device *device, const char *call, clarion_tensor *const *inputs,
                      size_t input_count, clarion_tensor **outputs, size_t output_count)
{
    uint64_t is_new = 0;
    for (size_t i = 0; i < output_count; i++)
        is_new |= (uint64_t)!outputs[i] << i;

    clarion_call *parsed = NULL;
    clarion_status status = parse_call(call, &parsed);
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
