/*
 * A driver's threads do not survive fork(), so a child that used it would hang. In a child, every
 * slot that can fail does fail, and the slots that free something do nothing.
 */
#ifndef OPENCL_RUNTIME_FORK_H
#define OPENCL_RUNTIME_FORK_H

#include "core/message.h"

/* Call before the first use of a driver. */
clarion_status fork_watch(clarion_message *error);

bool fork_has_happened(void);
clarion_status fork_check(clarion_message *error);

#endif
