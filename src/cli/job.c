#include "cli/job.h"

#include <stdlib.h>

#include "cli/print.h"
#include "cli/save.h"

/* What a job holds while it runs. */
typedef struct execution {
    clarion_device *device;
    clarion_tensor **inputs;
    clarion_tensor **outputs;
    host_array *results; /* Empty for an output that the op did not produce. */
    size_t wanted;       /* The leading outputs that are saved or printed. */
} execution;

/* Whether numbers are host scalars. If all inputs are numbers, --dtype makes them tensors. */
static bool takes_scalars(const job *j)
{
    if (j->op && !(j->op->flags & CLARION_OP_IS_ELEMENTWISE))
        return false;
    for (size_t i = 1; i < j->args->words.count; i++) {
        const char *word = j->args->words.items[i];
        assignment named;
        if (!input_is_number(assignment_split(word, &named) ? named.value : word))
            return true;
    }
    return j->args->dtype == CLARION_DTYPE_NONE;
}

clarion_status job_add_input(job *j, size_t operand, const char *name, const char *word,
                             clarion_dtype literal_dtype, clarion_message *error)
{
    input_rules rules = {takes_scalars(j), literal_dtype, j->args->dtype};
    job_input *input = &j->inputs[j->input_count++];
    input->operand = operand;
    return input_parse(name, word, &rules, &input->source, error);
}

/* An expression's only output needs no name. */
static short_text output_name(const job *j, size_t index)
{
    short_text name = {"out"};
    size_t declared = j->op ? parameter_count(clarion_op_output, j->op->id) : 0;
    if (declared == 0) {
        if (j->output_count > 1)
            snprintf(name.text, sizeof name.text, "out[%zu]", index);
        return name;
    }

    size_t position = index < declared ? index : declared - 1;
    const clarion_parameter_info *output = clarion_op_output(j->op->id, position);
    if (output->flags & CLARION_PARAMETER_VARIADIC)
        snprintf(name.text, sizeof name.text, "%s[%zu]", output->name, index - position);
    else
        snprintf(name.text, sizeof name.text, "%s", output->name);
    return name;
}

static clarion_status download(clarion_device *device, clarion_tensor *tensor, host_array *array,
                               clarion_message *error)
{
    shape s;
    TRY(shape_make(clarion_tensor_shape(tensor), clarion_tensor_ndim(tensor), &s, error));
    TRY(array_create(clarion_tensor_dtype(tensor), &s, array, error));
    return checked(clarion_tensor_read(device, tensor, array->data, array_bytes(array)), error);
}

static clarion_status launch(const job *j, execution *e)
{
    if (j->call)
        return clarion_call_run(e->device, j->call, e->inputs, j->input_count, e->outputs,
                                e->wanted);
    return clarion_expression_run(e->device, j->expression, e->inputs, j->input_count, e->outputs,
                                  j->output_count);
}

static clarion_status compute(job *j, execution *e, clarion_message *error)
{
    /* Files first: a bad one is then reported at once, and without a device too. */
    for (size_t i = 0; i < j->input_count; i++)
        TRY(input_load(&j->inputs[i].source, j->args->dtype, error));
    TRY(device_open(j->args, &e->device, error));
    for (size_t i = 0; i < j->input_count; i++)
        TRY(input_upload(&j->inputs[i].source, e->device, &e->inputs[j->inputs[i].operand], error));

    TRY(checked(launch(j, e), error));
    TRY(checked(clarion_device_sync(e->device), error));
    for (size_t i = 0; i < e->wanted; i++)
        if (e->outputs[i])
            TRY(download(e->device, e->outputs[i], &e->results[i], error));
    return CLARION_OK;
}

static void print_results(const job *j, const execution *e)
{
    for (size_t i = 0; i < e->wanted; i++) {
        const host_array *result = &e->results[i];
        if (!result->data)
            continue;
        printf("%s%s: %s %s\n", i ? "\n" : "", output_name(j, i).text, dtype_name(result->dtype),
               format_shape(&result->shape).text);
        array_print(stdout, result);
    }
}

static clarion_status save_results(const job *j, const execution *e, clarion_message *error)
{
    for (size_t i = 0; i < e->wanted; i++)
        if (!e->results[i].data)
            return FAIL(error, CLARION_ERR_VALUE,
                        "nothing to save in '%s': with these attributes there is no output %s",
                        j->args->outputs.items[i], output_name(j, i).text);
    return arrays_save(e->results, j->args->outputs.items, e->wanted, error);
}

static void execution_free(const job *j, execution *e)
{
    for (size_t i = 0; e->inputs && i < j->input_count; i++)
        clarion_tensor_release(e->inputs[i]);
    for (size_t i = 0; e->outputs && i < j->output_count; i++)
        clarion_tensor_release(e->outputs[i]);
    for (size_t i = 0; e->results && i < e->wanted; i++)
        array_free(&e->results[i]);
    free(e->inputs);
    free(e->outputs);
    free(e->results);
    clarion_device_release(e->device);
}

static clarion_status job_run(job *j, clarion_message *error)
{
    size_t saved = j->args->outputs.count;
    execution e = {
        .inputs = calloc(j->input_count + 1, sizeof(clarion_tensor *)),
        .outputs = calloc(j->output_count + 1, sizeof(clarion_tensor *)),
        .results = calloc(j->output_count + 1, sizeof(host_array)),
        .wanted = saved ? saved : j->output_count,
    };
    clarion_status status =
        e.inputs && e.outputs && e.results ? compute(j, &e, error) : FAIL_MEMORY(error);
    if (status == CLARION_OK && saved)
        status = save_results(j, &e, error);
    else if (status == CLARION_OK)
        print_results(j, &e);
    execution_free(j, &e);
    return status;
}

exit_status job_execute(const arguments *args,
                        clarion_status (*prepare)(job *j, clarion_message *error),
                        clarion_message *error)
{
    job j = {.args = args, .inputs = calloc(args->words.count, sizeof(job_input))};
    if (!j.inputs)
        return exit_status_of(FAIL_MEMORY(error));

    exit_status status;
    if (prepare(&j, error) != CLARION_OK)
        status = EXIT_USAGE;
    else if (args->outputs.count > j.output_count)
        status = FAIL(error, EXIT_USAGE, "-o is given %zu times, but %s has %zu output%s",
                      args->outputs.count, j.op ? j.op->name : "the expression", j.output_count,
                      j.output_count == 1 ? "" : "s");
    else
        status = exit_status_of(job_run(&j, error));

    for (size_t i = 0; i < j.input_count; i++)
        array_free(&j.inputs[i].source.array);
    free(j.inputs);
    clarion_call_release(j.call);
    clarion_expression_release(j.expression);
    return status;
}
