/* What `run` and `eval` share: inputs from the command line, and results to files or the screen. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/command.h"
#include "cli/input.h"

typedef struct job_input {
    input_source source;
    size_t operand; /* Its position among the inputs of the op or the expression. */
} job_input;

typedef struct job {
    const arguments *args;
    job_input *inputs; /* In the order of the command line, which is that in which they are read. */
    size_t input_count;
    size_t output_count;

    /* Either a call of an op, or an expression. */
    const clarion_op_info *op;
    clarion_call *call;
    clarion_expression *expression;
} job;

/* Parse the next input of the command line. `literal_dtype` is as in input_rules. */
clarion_status job_add_input(job *j, size_t operand, const char *name, const char *word,
                             clarion_dtype literal_dtype, clarion_message *error);

/*
 * Run a command. `prepare` fills in the job from the arguments, and its failure is wrong usage.
 * Then the inputs are loaded, the job is run, and its results are saved or printed.
 */
exit_status job_execute(const arguments *args,
                        clarion_status (*prepare)(job *j, clarion_message *error),
                        clarion_message *error);

#endif
