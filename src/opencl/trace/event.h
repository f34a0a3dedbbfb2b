/* Events in the Chrome trace format. docs/tracing.md describes them. */
#ifndef OPENCL_TRACE_EVENT_H
#define OPENCL_TRACE_EVENT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Each thread has one row of each kind in each handle that it uses, and one in the host's. */
typedef enum trace_row { ROW_REGIONS, ROW_OPS, ROW_COMMANDS, ROW_COUNT } trace_row;

typedef struct trace_track {
    unsigned handle; /* From 1; 0 is the host. */
    unsigned thread;
    trace_row row;
} trace_track;

/* Arguments that are zero or NULL are left out. */
typedef struct trace_event {
    trace_track track;
    const char *category;
    const char *op; /* If set, the event is named "op: name". */
    const char *name;
    int64_t start, end; /* Nanoseconds on the host's monotonic clock. */
    bool is_untimed;
    const char *step;
    const char *tensors;
    uint64_t bytes;
    uint64_t items, group_size;
} trace_event;

/* Each writes a comma first. */
void trace_write_event(FILE *stream, const trace_event *event);
void trace_write_handle_name(FILE *stream, unsigned handle, const char *name);
void trace_write_track_name(FILE *stream, trace_track track, const char *what);

#endif
