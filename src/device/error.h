/* The message behind clarion_last_error(). */
#ifndef DEVICE_ERROR_H
#define DEVICE_ERROR_H

#include "core/message.h"

/* This thread's message. Slots and core helpers write straight into it. */
clarion_message *last_error(void);

/* Set this thread's message, and yield `status`. */
#define REFUSE(status, ...) FAIL(last_error(), (status), __VA_ARGS__)
#define REFUSE_MEMORY() FAIL_MEMORY(last_error())

/* In a public function: return an error if the argument is NULL. */
#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return REFUSE(CLARION_ERR_VALUE, "%s: %s is NULL", __func__, #argument);               \
    } while (0)

/* Yield `status`, and if it is a failure start its message with "name: ". */
static inline clarion_status failing_as(const char *name, clarion_status status)
{
    if (status != CLARION_OK)
        message_prepend(last_error(), "%s: ", name);
    return status;
}

#endif
