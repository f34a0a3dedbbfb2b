/* The names of a queue's knobs, and the values that each may take. */
#ifndef OPENCL_TUNING_KNOBS_H
#define OPENCL_TUNING_KNOBS_H

#include <clarion/opencl.h>

#include "opencl/runtime/queue.h"

/* The knobs of both schedules, and then NULL. */
const clarion_opencl_knob *knob_describe(size_t index);

/* Read "name:value,name:value". Anything but the schedule's knobs and listed values is refused. */
clarion_status knobs_parse(const char *schedule_name, const char *text, knobs *out,
                           clarion_message *error);

#endif
