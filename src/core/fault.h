/* The messages of errors that depend on the data. */
#ifndef CORE_FAULT_H
#define CORE_FAULT_H

#include "core/message.h"

/* `status` is CLARION_ERR_DIVZERO, or CLARION_ERR_INDEX with the index and its axis's size. */
void fault_describe(clarion_message *message, clarion_status status, clarion_op op, int64_t index,
                    int64_t size);

#endif
