/* Making and destroying contexts and queues, with the state of every layer. */
#ifndef OPENCL_SETUP_H
#define OPENCL_SETUP_H

#include "opencl/runtime/cl_error.h"

/* The names of the options that queue_create() reads, and then NULL. */
extern const char *const queue_option_names[];

/* In these two, `given` is a caller's object to retain and use, or NULL for a new one. */
clarion_status context_create(const clarion_host *host, size_t index, cl_context given,
                              clarion_context **context, clarion_message *error);
clarion_status queue_create(clarion_context *context, cl_command_queue given,
                            const char *const *options, clarion_queue **queue,
                            clarion_message *error);

void context_destroy(clarion_context *context);
void queue_destroy(clarion_queue *queue);

#endif
