#include "opencl/runtime/memory/mailboxes.h"

#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

void mailboxes_init(mailboxes *m)
{
    *m = (mailboxes){.memory = NULL};
    pthread_mutex_init(&m->lock, NULL);
}

static void discard(mailboxes *m)
{
    if (m->memory)
        clReleaseMemObject(m->memory);
    m->memory = NULL;
}

void mailboxes_destroy(mailboxes *m)
{
    discard(m);
    pthread_mutex_destroy(&m->lock);
}

static clarion_status create(clarion_queue *queue, mailboxes *m, clarion_message *error)
{
    static cl_uint zeros[MAILBOX_COUNT];
    for (int tries = 1; !m->memory; tries++) {
        cl_int code;
        m->memory =
            clCreateBuffer(queue->context->cl, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &code);
        if (!m->memory && (tries > 1 || !queue_reclaim_memory(queue, code)))
            return queue_fail(queue, code, "allocating the mailboxes", error);
    }
    return CLARION_OK;
}

clarion_status mailboxes_begin_launch(clarion_queue *queue, cl_mem *memory, clarion_message *error)
{
    mailboxes *m = &queue->runtime->mailboxes;
    pthread_mutex_lock(&m->lock);
    if (atomic_exchange(&m->are_stale, false))
        discard(m);
    clarion_status status = create(queue, m, error);
    *memory = m->memory;
    if (status != CLARION_OK)
        pthread_mutex_unlock(&m->lock);
    return status;
}

void mailboxes_end_launch(clarion_queue *queue, clarion_status launched)
{
    mailboxes *m = &queue->runtime->mailboxes;
    if (launched != CLARION_OK)
        discard(m);
    pthread_mutex_unlock(&m->lock);
}
