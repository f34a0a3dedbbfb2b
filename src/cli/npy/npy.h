/* NumPy's .npy files. */
#ifndef CLI_NPY_NPY_H
#define CLI_NPY_NPY_H

#include <stdio.h>

#include "cli/array.h"

/*
 * Read one array, and leave the stream at its end. The stream need not be seekable, and memory
 * grows only with the bytes that it really holds.
 *
 * uint16 becomes i32. uint32 and uint64 become i64, and a value that i64 cannot hold is refused.
 */
clarion_status npy_read(FILE *stream, host_array *array, clarion_message *error);

/* Write one array. NumPy has no bf16, so that is widened to f32. Does not flush. */
clarion_status npy_write(FILE *stream, const host_array *array, clarion_message *error);

#endif
