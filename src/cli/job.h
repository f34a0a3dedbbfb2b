/* What `run` and `eval` share: inputs from the command line, and results to files or the screen. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/command.h"
#include "cli/input.h"

typedef struct job {
    const arguments *args;
    input_source *inputs; /* Has room for one for each word. */
    size_t input_count;
    size_t output_count;

    /* Either a call of an op, or an expression. */
    const clarion_op_info *op;
    clarion_call *call;
    clarion_expression *expression;
} job;

/* Whether numbers are host scalars. If all inputs are numbers, --dtype makes them tensors. */
bool job_takes_scalars(const job *j);

/*
 * Run a command. `prepare` fills in the job from the arguments, and its failure is wrong usage.
 * Then the inputs are loaded, the job is run, and its results are saved or printed.
 */
exit_status job_execute(const arguments *args,
                        clarion_status (*prepare)(job *j, clarion_message *error),
                        clarion_message *error);

#endif
