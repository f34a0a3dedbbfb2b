/* The vtable's slots that order work, and wait for it. */
#ifndef OPENCL_WAIT_H
#define OPENCL_WAIT_H

#include "opencl/runtime/cl_error.h"

clarion_status queue_sync(clarion_queue *queue, clarion_message *error);
clarion_status queue_follow(clarion_queue *queue, clarion_queue *other, clarion_message *error);

clarion_status event_record(clarion_queue *queue, clarion_event **event, clarion_message *error);
clarion_status event_poll(clarion_event *event, bool *done, clarion_message *error);
clarion_status event_wait(clarion_event *event, clarion_message *error);
void event_destroy(clarion_event *event);

#endif
