/* The slots of the norm table. */
#ifndef REFERENCE_NORM_SLOTS_H
#define REFERENCE_NORM_SLOTS_H

#include "reference/backend.h"

clarion_status reference_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                   clarion_message *error);
clarion_status reference_step(clarion_queue *queue, const clarion_step_args *args,
                              clarion_message *error);

#endif
