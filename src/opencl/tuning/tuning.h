/* Where a queue's knobs come from: the option `tuning`, or the file that `clarion tune` saved. */
#ifndef OPENCL_TUNING_TUNING_H
#define OPENCL_TUNING_TUNING_H

#include "opencl/tuning/knobs.h"

/*
 * While the queue is being made, and once it has a schedule and a disk cache. Only a bad option is
 * a failure: a file that cannot be used leaves the defaults, and the setting says why.
 */
clarion_status tuning_choose(clarion_queue *queue, const char *const *options,
                             clarion_message *error);

extern const clarion_opencl_tuning_table tuning_extension;

#endif
