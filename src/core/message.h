/* Error messages and log lines. */
#ifndef CORE_MESSAGE_H
#define CORE_MESSAGE_H

#include <clarion/backend.h>

#include "core/util.h"

/* All three cut off what does not fit. */
void message_set(clarion_message *message, const char *format, ...) PRINTF_LIKE(2, 3);
void message_append(clarion_message *message, const char *format, ...) PRINTF_LIKE(2, 3);
void message_prepend(clarion_message *message, const char *format, ...) PRINTF_LIKE(2, 3);

/* Set the message and yield `status`. A macro, so that static analysis sees the value. */
#define FAIL(message, status, ...) (message_set((message), __VA_ARGS__), (status))
#define FAIL_MEMORY(message) FAIL((message), CLARION_ERR_MEMORY, "out of host memory")

/* Pass a line of any length to the host's log, if it has one. */
void host_log(const clarion_host *host, clarion_log_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A short string by value, so that a formatter can be called within a printf's arguments. */
typedef struct short_text {
    char text[288];
} short_text;

/* "[2, 3]" */
short_text format_list(const int64_t *values, size_t count);

#endif
