/* clarion eval: a fused expression, from its text. */
#include <string.h>

#include "cli/job.h"

static bool is_bound(const job *j, size_t operand)
{
    for (size_t i = 0; i < j->input_count; i++)
        if (j->inputs[i].operand == operand)
            return true;
    return false;
}

static clarion_status fail_unbound(const char *name, clarion_message *error)
{
    return FAIL(error, CLARION_ERR_VALUE, "the expression uses %s; give it as %s=INPUT", name,
                name);
}

static clarion_status bind_input(job *j, const char *word, clarion_message *error)
{
    assignment binding;
    if (!assignment_split(word, &binding))
        return FAIL(error, CLARION_ERR_VALUE,
                    "'%.200s' is not NAME=INPUT; if it is part of the expression, quote the whole",
                    word);

    const char *name;
    size_t operand = 0;
    while ((name = clarion_expression_input_name(j->expression, operand)) &&
           strcmp(name, binding.name) != 0)
        operand++;
    if (!name)
        return FAIL(error, CLARION_ERR_VALUE, "the expression has no input named %s", binding.name);
    if (is_bound(j, operand))
        return FAIL(error, CLARION_ERR_VALUE, "the input %s is given twice", name);
    if (strcmp(binding.value, "none") == 0)
        return fail_unbound(name, error);
    return job_add_input(j, operand, name, binding.value, CLARION_DTYPE_NONE, error);
}

static clarion_status prepare(job *j, clarion_message *error)
{
    const char *const *words = j->args->words.items;
    TRY(checked(clarion_expression_parse(words[0], &j->expression), error));
    for (const char *const *word = words + 1; *word; word++)
        TRY(bind_input(j, *word, error));

    const char *name;
    for (size_t i = 0; (name = clarion_expression_input_name(j->expression, i)); i++)
        if (!is_bound(j, i))
            return fail_unbound(name, error);
    j->output_count = clarion_expression_output_count(j->expression);
    return CLARION_OK;
}

static exit_status run(const arguments *args, clarion_message *error)
{
    return job_execute(args, prepare, error);
}

const command eval_command = {
    .name = "eval",
    .synopsis = "EXPRESSION [NAME=INPUT]... [-o OUT.npy]... [FLAG]...",
    .summary = "Run an expression as one fused pass",
    .details =
        "An EXPRESSION has infix arithmetic and comparisons, and elementwise ops by name. It\n"
        "may name values, have several outputs, and end in a reduction. Inputs broadcast.\n"
        "INPUT, -o and --dtype are as in 'clarion run --help'.\n\n"
        "  clarion eval 'silu(a) * b + 0.5' a=a.npy b=b.npy -o y.npy\n"
        "  clarion eval 'd = x - y; d, reduce_mean(d * d)' x='[1,2,3]' y=2\n",
    .flags = FLAG_OUTPUT | FLAG_DEVICE | FLAG_OPTION | FLAG_DTYPE,
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
