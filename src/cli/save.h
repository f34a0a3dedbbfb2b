/* Saving results, so that files appear whole or not at all. */
#ifndef CLI_SAVE_H
#define CLI_SAVE_H

#include "cli/array.h"

/*
 * Save each array at its path, as .npy. No file is created or replaced until every array has been
 * written in full. A replaced file keeps its permissions, and a symbolic link is followed.
 *
 * "-" is standard output. That, a pipe or a device is written directly, and may be named twice.
 * Not for several threads: it handles the signals that end a process, to remove its temporaries.
 */
clarion_status arrays_save(const host_array *arrays, const char *const *paths, size_t count,
                           clarion_message *error);

#endif
