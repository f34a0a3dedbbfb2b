/* Arrays as text for a person to read. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include <stdio.h>

#include "cli/array.h"

/*
 * Print nested lists in aligned columns, and a newline. Each number has the fewest digits that
 * identify it in its dtype. Past 1,000 elements, "..." stands for the middle of each long axis.
 */
void array_print(FILE *stream, const host_array *array);

#endif
