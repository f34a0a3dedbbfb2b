/* The reference backend's buffers and queues, as its op slots see them. */
#ifndef REFERENCE_BACKEND_H
#define REFERENCE_BACKEND_H

#include "core/message.h"

struct clarion_buffer {
    char *data;
    uint64_t owned_bytes; /* 0 if the memory is wrapped. */
    clarion_release_fn release;
    void *user;
};

/* Keep a fault that depends on data for the queue's next wait, unless it has one already. */
void queue_defer(clarion_queue *queue, clarion_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A plugin may link with undefined symbols, but not with hidden ones. */
#define MUST_BE_DEFINED __attribute__((visibility("hidden")))

/* What every slot starts with: decline arguments that are newer than this plugin. */
#define DECLINE_UNKNOWN(args)                                                                      \
    do {                                                                                           \
        if (!CLARION_ARGS_KNOWN(args))                                                             \
            return CLARION_DECLINED;                                                               \
    } while (0)

extern const clarion_activation_table reference_activation_table;
extern const clarion_norm_table reference_norm_table;
extern const clarion_math_table reference_math_table;

#endif
