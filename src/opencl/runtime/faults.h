/*
 * Errors that depend on the data. A kernel writes the first one into its queue's fault record
 * (cl/lib/fault.cl). A wait reads the record back, but only if such a kernel has been launched.
 *
 * That reading costs a CPU device as much as a short kernel does. Its record therefore lies in host
 * memory, where a sync can see that there is nothing to read.
 */
#ifndef OPENCL_RUNTIME_FAULTS_H
#define OPENCL_RUNTIME_FAULTS_H

#include <pthread.h>

#include "opencl/runtime/cl_error.h"

typedef struct fault_report fault_report;
typedef struct shared_record shared_record;

typedef struct fault_channel {
    pthread_mutex_t lock;
    cl_mem record;         /* Made on first use. */
    shared_record *shared; /* The host memory behind it, or NULL. */
    bool is_armed;         /* A kernel has had the record since it was last read. */
    fault_report *reports; /* Queued readings, the oldest first. */
    uint64_t readback_count, launch_count;
} fault_channel;

void faults_init(fault_channel *faults);

/* The queue must have finished. */
void faults_destroy(fault_channel *faults);

/* Bracket the launch of a kernel that gets `*record`. Call the second only if the first succeeds.
 */
clarion_status faults_begin_launch(clarion_queue *queue, cl_mem *record, clarion_message *error);
void faults_end_launch(clarion_queue *queue);

/* Before a wait: queue a reading if one is due. `*ticket` covers all readings so far. */
clarion_status faults_collect(clarion_queue *queue, uint64_t *ticket, clarion_message *error);

typedef struct fault_watch {
    uint64_t ticket, launch_count;
} fault_watch;

/*
 * For a wait that finishes the queue, in place of faults_collect(): if the host may see the record,
 * give the ticket without a reading. After the wait, faults_are_unchanged() says if it will do.
 */
bool faults_watch(clarion_queue *queue, fault_watch *watch);
bool faults_are_unchanged(clarion_queue *queue, const fault_watch *watch);

/* After a wait: report the first fault that the ticket covers, and forget them all. */
clarion_status faults_report(clarion_queue *queue, uint64_t ticket, clarion_message *error);

#endif
