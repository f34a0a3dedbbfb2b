/* From a word of the command line to a tensor. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/array.h"

typedef struct input_rules {
    bool takes_scalar;           /* A number is a host scalar, not a literal of rank 0. */
    clarion_dtype literal_dtype; /* Of a literal; none to go by its elements. */
    clarion_dtype float_dtype;   /* From --dtype, or none. */
} input_rules;

/* `none` has no path, number or array. */
typedef struct input_source {
    const char *name; /* For messages. */
    const char *path;
    clarion_dtype dtype; /* From a prefix such as "i64:". It overrides the rules. */
    clarion_scalar number;
    host_array array; /* The caller frees it. */
} input_source;

/* Also true of a number that is out of range, so that it is not mistaken for a file. */
bool input_is_number(const char *word);

/* Parse a file name, a literal, a number or "none". No file is opened yet. */
clarion_status input_parse(const char *name, const char *word, const input_rules *rules,
                           input_source *input, clarion_message *error);

/* Read the file, if there is one. Floats are converted to `float_dtype`, unless that is none. */
clarion_status input_load(input_source *input, clarion_dtype float_dtype, clarion_message *error);

/* Make the tensor, and free the array. `none` leaves `*tensor` alone. */
clarion_status input_upload(input_source *input, clarion_device *device, clarion_tensor **tensor,
                            clarion_message *error);

#endif
