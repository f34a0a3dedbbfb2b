/*
 * Words of device memory through which the work-groups of one launch hand each other values, by
 * atomic exchange. A kernel finds them all zero, and must leave them so.
 */
#ifndef OPENCL_RUNTIME_MEMORY_MAILBOXES_H
#define OPENCL_RUNTIME_MEMORY_MAILBOXES_H

#include <pthread.h>
#include <stdatomic.h>

#include "opencl/runtime/cl_error.h"

enum { MAILBOX_COUNT = 4096 };

typedef struct mailboxes {
    pthread_mutex_t lock;
    cl_mem memory;         /* Made on first use. */
    atomic_bool are_stale; /* Work on the queue has failed, and may have left values. */
} mailboxes;

void mailboxes_init(mailboxes *m);
void mailboxes_destroy(mailboxes *m);

/*
 * Call these around kernel_launch(), the second only after success. A grid may take several
 * launches: no other thread's come between them, and if one fails the words are made anew.
 */
clarion_status mailboxes_begin_launch(clarion_queue *queue, cl_mem *memory, clarion_message *error);
void mailboxes_end_launch(clarion_queue *queue, clarion_status launched);

#endif
