/* Arrays written out as text, such as "[[1, 2], [3, 4]]". */
#ifndef CLI_LITERAL_H
#define CLI_LITERAL_H

#include "cli/array.h"

/*
 * Parse nested lists of numbers, or one number for rank 0. Each is rounded to `dtype` once. An
 * integer dtype refuses a number that it cannot hold, and a real one a complex number.
 *
 * CLARION_DTYPE_NONE means `real_dtype`; but bool if all elements are true or false, and the
 * complex counterpart of `real_dtype` if any is complex.
 */
clarion_status literal_parse(const char *text, clarion_dtype dtype, clarion_dtype real_dtype,
                             host_array *array, clarion_message *error);

#endif
