/* The program's commands, and what they share. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <clarion/clarion.h>

#include "cli/arguments.h"
#include "cli/json.h"
#include "verify/checked.h"

typedef enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2 /* The command line is wrong, whatever the files and the device hold. */
} exit_status;

typedef struct command {
    const char *name;
    const char *synopsis; /* What follows the name. */
    const char *summary;
    const char *details;
    unsigned flags;
    size_t min_words;
    size_t max_words;
    /* Unless it returns EXIT_OK, it says why in `error`. */
    exit_status (*run)(const arguments *args, clarion_message *error);
} command;

extern const command bench_command;
extern const command cache_command;
extern const command devices_command;
extern const command eval_command;
extern const command ops_command;
extern const command run_command;
extern const command selftest_command;
extern const command tune_command;

static inline exit_status exit_status_of(clarion_status status)
{
    return status == CLARION_OK ? EXIT_OK : EXIT_FAILED;
}

/* Open the device that --device and --option ask for. */
clarion_status device_open(const arguments *args, clarion_device **device, clarion_message *error);

/* Print a line for each capability, and for each setting of `handle`, which may be NULL. */
void device_print(const clarion_device_info *info, const clarion_device *handle);

/* Whether `pattern`, which may hold wildcards, matches the op's name or family. */
bool op_matches(const clarion_op_info *op, const char *pattern);

/* The patterns end with NULL. */
bool op_matches_any(const clarion_op_info *op, const char *const *patterns);

/* Refuse a pattern that matches no op, and suggest the nearest name. */
clarion_status op_pattern_check(const char *pattern, clarion_message *error);

/* How many parameters `list`, such as clarion_op_input(), gives. */
size_t parameter_count(const clarion_parameter_info *(*list)(clarion_op, size_t), clarion_op op);

/* "1.5 GiB" */
short_text format_bytes(uint64_t bytes);

/* "f16 bf16 f32" */
short_text format_dtype_list(clarion_dtype_set dtypes);

/* An array of the dtypes' names. */
void json_dtypes(json *out, const char *key, clarion_dtype_set dtypes);

#endif
