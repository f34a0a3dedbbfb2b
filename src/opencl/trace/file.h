/*
 * A file in the Chrome trace format, which a process's queues share. It is whole JSON after every
 * append, so nothing has to happen when the process ends.
 */
#ifndef OPENCL_TRACE_FILE_H
#define OPENCL_TRACE_FILE_H

#include "core/message.h"

typedef struct trace_file trace_file;

/*
 * "%p" in `path` stands for the process id. A file that this process has traced to is continued,
 * and any other is emptied.
 */
clarion_status trace_file_open(const char *path, trace_file **file, clarion_message *error);
void trace_file_close(trace_file *file);

/* The name under which it was first opened. It lasts until the file is closed. */
const char *trace_file_name(const trace_file *file);

/* Add events, each of which starts with a comma: all or none. Returns 0 or an errno. */
int trace_file_append(trace_file *file, const char *events, size_t size);

#endif
