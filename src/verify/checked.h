/* For callers of libclarion that report through a clarion_message. */
#ifndef VERIFY_CHECKED_H
#define VERIFY_CHECKED_H

#include <clarion/clarion.h>

#include "core/message.h"

/* Pass on the status of a call to libclarion, with its message if it failed. */
static inline clarion_status checked(clarion_status status, clarion_message *error)
{
    return status == CLARION_OK ? status : FAIL(error, status, "%s", clarion_last_error());
}

#endif
