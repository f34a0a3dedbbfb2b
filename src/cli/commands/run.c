/* clarion run: one op, by name. */
#include <string.h>

#include "cli/job.h"
#include "cli/signature.h"
#include "verify/calls/spec.h"

/* A literal is f32, but not for these inputs, which are never floats in any op. */
static clarion_dtype literal_dtype_for(const char *input_name)
{
    static const struct {
        const char *name;
        clarion_dtype dtype;
    } exceptions[] = {{"index", CLARION_I64},
                      {"positions", CLARION_I64},
                      {"step", CLARION_I32},
                      {"condition", CLARION_BOOL},
                      {"mask", CLARION_U8}};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (strcmp(input_name, exceptions[i].name) == 0)
            return exceptions[i].dtype;
    return CLARION_DTYPE_NONE;
}

static bool ends_variadic(const clarion_parameter_info *(*list)(clarion_op, size_t), clarion_op op)
{
    size_t count = parameter_count(list, op);
    return count > 0 && (list(op, count - 1)->flags & CLARION_PARAMETER_VARIADIC);
}

static clarion_status fail_input(const job *j, const char *problem, const char *detail,
                                 clarion_message *error)
{
    return FAIL(error, CLARION_ERR_VALUE, "%s '%.200s': the op is %s", problem, detail,
                format_signature(j->op).text);
}

static clarion_status add_input(job *j, const char *word, clarion_message *error)
{
    const clarion_parameter_info *input = clarion_op_input(j->op->id, j->input_count);
    if (!input && ends_variadic(clarion_op_input, j->op->id))
        input = clarion_op_input(j->op->id, parameter_count(clarion_op_input, j->op->id) - 1);
    if (!input)
        return fail_input(j, "no input is left for", word, error);
    if (strcmp(word, "none") == 0 && !(input->flags & CLARION_PARAMETER_OPTIONAL))
        return fail_input(j, "none cannot stand for the input", input->name, error);

    return job_add_input(j, j->input_count, input->name, word, literal_dtype_for(input->name),
                         error);
}

static clarion_status check_inputs_given(const job *j, clarion_message *error)
{
    const clarion_parameter_info *input;
    for (size_t i = j->input_count; (input = clarion_op_input(j->op->id, i)); i++)
        if (!(input->flags & CLARION_PARAMETER_OPTIONAL))
            return fail_input(j, "missing the input", input->name, error);
    return CLARION_OK;
}

static clarion_status prepare(job *j, clarion_message *error)
{
    const char *const *words = j->args->words.items;
    TRY(checked(clarion_op_find(words[0], &j->op), error));
    TRY(checked(clarion_call_create(words[0], &j->call), error));

    clarion_op op = j->op->id;
    size_t declared_inputs = parameter_count(clarion_op_input, op);
    if (j->args->dtype && declared_inputs == 0 && op_attribute_named(op, "dtype"))
        TRY(checked(clarion_call_set_text(j->call, "dtype", dtype_name(j->args->dtype)), error));

    for (const char *const *word = words + 1; *word; word++) {
        assignment attribute;
        if (assignment_split(*word, &attribute))
            TRY(checked(clarion_call_set_text(j->call, attribute.name, attribute.value), error));
        else
            TRY(add_input(j, *word, error));
    }
    TRY(check_inputs_given(j, error));

    j->output_count = parameter_count(clarion_op_output, op);
    if (ends_variadic(clarion_op_output, op))
        j->output_count += j->input_count - declared_inputs;
    return CLARION_OK;
}

static exit_status run(const arguments *args, clarion_message *error)
{
    return job_execute(args, prepare, error);
}

const command run_command = {
    .name = "run",
    .synopsis = "OP INPUT... [ATTR=VALUE]... [-o OUT.npy]... [FLAG]...",
    .summary = "Run one op, and save or print its results",
    .details =
        "An INPUT is a .npy file (- is standard input), a literal such as '[[1,2],[3,4]]'\n"
        "(f32), a number, or none for an optional input. A prefix such as i64: sets the\n"
        "dtype of one input, and --dtype that of all float inputs. A VALUE is like 1e-5,\n"
        "true, 0,2, f16 or NHWC. Each -o takes the next output; with none, all are printed.\n"
        "'clarion ops OP' lists an op's inputs, attributes and outputs.\n\n"
        "  clarion run gelu x.npy approximate=true -o y.npy\n"
        "  clarion run reduce_sum 'i32:[[1,2],[3,4]]' axes=0\n",
    .flags = FLAG_OUTPUT | FLAG_DEVICE | FLAG_OPTION | FLAG_DTYPE,
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
