/*
 * Errors that depend on the data. A kernel writes the first one into its queue's fault record
 * (cl/lib/fault.cl). A wait reads the record back, but only if such a kernel has been launched.
 *
 * On a CPU device that readback costs as much as a short kernel. So there the record is in host
 * memory, where a sync can check it directly.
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
    fault_report *reports; /* Queued readbacks, the oldest first. */
    uint64_t readback_count, launch_count;
} fault_channel;

void faults_init(fault_channel *faults);

/* The queue must have finished. */
void faults_destroy(fault_channel *faults);

/* Call these around the launch of a kernel that gets `*record`; the second only after success. */
clarion_status faults_begin_launch(clarion_queue *queue, cl_mem *record, clarion_message *error);
void faults_end_launch(clarion_queue *queue);

/* Before a wait: queue a readback if one is due. `*ticket` covers all readbacks so far. */
clarion_status faults_collect(clarion_queue *queue, uint64_t *ticket, clarion_message *error);

typedef struct fault_watch {
    uint64_t ticket, launch_count;
} fault_watch;

/*
 * A shortcut for a wait that finishes the queue. If the record is in host memory, faults_watch()
 * gives the ticket without a readback. After the wait, faults_are_unchanged() says whether no fault
 * was recorded; if it is false, fall back on faults_collect().
 */
bool faults_watch(clarion_queue *queue, fault_watch *watch);
bool faults_are_unchanged(clarion_queue *queue, const fault_watch *watch);

/* After a wait: report the first fault that the ticket covers, and forget them all. */
clarion_status faults_report(clarion_queue *queue, uint64_t ticket, clarion_message *error);

#endif
