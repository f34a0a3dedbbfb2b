/*
 * Putting a program's source together from the files of cl/ and a few generated lines.
 * cl/lib/prelude.cl states the conventions of those files. Only the project's own text gets in
 * here.
 */
#ifndef OPENCL_JIT_SOURCE_H
#define OPENCL_JIT_SOURCE_H

#include <stdio.h>

#include "core/dtype.h"
#include "opencl/jit/embedded.h"
#include "opencl/runtime/queue.h"

/* After a failure, the functions below do nothing, and source_finish() reports it. */
typedef struct source {
    const clarion_queue *queue;
    FILE *stream;
    char *text;
    size_t length;
    clarion_status status;
    clarion_message failure;
    size_t emitted_count;
    struct {
        const embedded_file *file;
        clarion_dtype type;
    } emitted[256];
} source;

void source_open(source *s, const clarion_queue *queue);

/* Afterwards free `s->text`, whatever the status. */
clarion_status source_finish(source *s, clarion_message *error);

/* Whether the queue's kernels have cl/lib/idle_launch.cl. Those with barriers are spared its early
 * return. */
static inline bool source_allows_idle_launch(const clarion_queue *queue)
{
    return queue->device->needs[WORKAROUND_IDLE_LAUNCH] && queue->schedule == SCHEDULE_CPU;
}

/* The first thing to write: the prelude, for vectors of `width` lanes and 32- or 64-bit index_t. */
void source_start(source *s, int width, int index_bits);

void source_printf(source *s, const char *format, ...) PRINTF_LIKE(2, 3);
void source_define(source *s, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void source_define_int(source *s, const char *name, int64_t value);

/* A file and those that it includes, with T as `type`. That may be NONE for a file without types.
 */
void source_include(source *s, const char *path, clarion_dtype type);

/* Whatever file defines FN(op_<name>) for `type`. */
void source_include_op(source *s, const char *name, clarion_dtype type);

/* A dtype's name as a suffix of device functions, and as T. */
const char *source_type_name(clarion_dtype type);

#endif
