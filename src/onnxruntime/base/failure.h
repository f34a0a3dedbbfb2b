/* Why the provider's latest call on this thread failed. */
#ifndef ONNXRUNTIME_BASE_FAILURE_H
#define ONNXRUNTIME_BASE_FAILURE_H

#include <clarion/clarion.h>

#include "core/message.h"

clarion_message *failure(void);

#define REFUSE(status, ...) FAIL(failure(), status, __VA_ARGS__)
#define OUT_OF_MEMORY() FAIL_MEMORY(failure())

/* Pass on the status of a call to libclarion, and keep its message if it failed. */
static inline clarion_status checked(clarion_status status)
{
    if (status != CLARION_OK)
        message_set(failure(), "%s", clarion_last_error());
    return status;
}

#endif
